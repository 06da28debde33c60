"""From a reader's entry to what the store keeps: a summary row and a body."""

import math

import msgspec
import xxhash

from rollscope import wire
from rollscope.errors import BadInputError
from rollscope.model import (
    POLICY_ROLE,
    Episode,
    FrameStream,
    Reasoning,
    Text,
    ToolCall,
    ToolResult,
    blobs_of,
)
from rollscope.reading import Entry, ImportOptions
from rollscope.text import text_of_message, text_of_part
from rollscope_backend.analysis.token_metrics import token_metrics
from rollscope_backend.arrays import take_arrays
from rollscope_backend.ids import key_of, task_key
from rollscope_backend.ingest.endings import name_ending
from rollscope_backend.ingest.fingerprints import context_key, output_key
from rollscope_backend.ingest.moves import count_moves
from rollscope_db.episodes import Summary, Task
from rollscope_db.writing import Prepared

_ENDING_CHARS = 100
_TASK_TEXT_CHARS = 400
_TOOL_ROLES = frozenset(("tool", "environment", "opponent"))
# Past this a square overflows, and one value would wipe out every statistic of the run.
_LARGEST = 1e100
_LARGEST_COUNT = 2**53


def prepare(entry: Entry, stream: int, options: ImportOptions) -> Prepared:
    """Its `identity` is only a hash so far: equal records are told apart by `Occurrences`."""
    episode, restored = entry.episode, entry.restored
    if options.split:
        episode.split = options.split
        episode.inferred = {k: rule for k, rule in episode.inferred.items() if k != "split"}
    try:
        if episode.traces:
            episode.metrics = token_metrics(episode.traces) | episode.metrics
        if not restored:
            count_moves(episode)
        invalid_reward = _drop_invalid_numbers(episode)
        if not restored:
            name_ending(episode, invalid_reward)
        arrays = take_arrays(episode)
        encoded = wire.encode(episode)
        # Readers build episodes unchecked. Nothing is stored that could not be opened again.
        episode = wire.decode(encoded, Episode)
    except (TypeError, ValueError, AttributeError, msgspec.EncodeError) as error:
        raise BadInputError(f"it does not make a valid episode ({error})") from None
    turns = episode.turns
    if turns is None:
        turns = sum(message.role == POLICY_ROLE for message in episode.messages)
    if max(abs(episode.train_step or 0), abs(turns)) >= _LARGEST_COUNT:
        raise BadInputError("its training step or its number of turns is too large")
    policy, prompts, tools = _texts(episode)
    texts = (_searchable(policy), _searchable(prompts), _searchable(tools))
    blobs = tuple(blobs_of(episode))
    task = _task(episode)
    exported_group = restored.group if restored else None
    digest = xxhash.xxh3_64(encoded)
    digest.update(entry.source)
    digest.update(arrays)
    summary = Summary(
        identity=key_of(entry.identity or entry.source),
        digest=digest.intdigest() >> 1,
        line=entry.line,
        train_step=episode.train_step,
        split=episode.split,
        task_key=task_key(task.name) if task else None,
        group_key=_group_key(episode, stream if entry.local_group else exported_group),
        reward=episode.reward,
        invalid_reward=invalid_reward,
        logged_advantage=episode.logged_advantage,
        turns=turns,
        frames=max(map(_frames_shown, episode.frames), default=0),
        chars=_chars(episode),
        outcome=episode.outcome,
        stop_reason=episode.stop_reason and wire.printable(episode.stop_reason),
        success=episode.success,
        partial=episode.partial or episode.outcome == "unfinished",
        metrics=wire.encode(episode.metrics).decode(),
        ending=_ending(policy),
        output_key=output_key(episode, texts[0]),
        context_key=context_key(texts[1], texts[2], blobs),
    )
    body = (*texts, encoded, entry.source, arrays)
    item = Prepared(summary, body, task, episode.components, blobs)
    if restored:
        item.notes = tuple(restored.notes)
        item.may_revise = not restored.lacks_media
    return item


def _frames_shown(stream: FrameStream) -> int:
    return stream.length - stream.images.count(None)


def _drop_invalid_numbers(episode: Episode) -> str | None:
    """Returns what was wrong with the reward, if anything."""
    if episode.metrics:
        episode.metrics = _valid(episode.metrics)
        episode.components = list(map(wire.printable, episode.components))
    for message in episode.messages:
        if message.metrics:
            message.metrics = _valid(message.metrics)
    if not abs(episode.logged_advantage or 0) < _LARGEST:
        episode.logged_advantage = None
    reward = episode.reward
    if reward is None or abs(reward) < _LARGEST:
        return None
    episode.reward = None
    return "too_large" if abs(reward) < math.inf else str(reward)


def _valid(metrics: dict[str, float]) -> dict[str, float]:
    return {
        wire.printable(name): float(value)
        for name, value in metrics.items()
        if abs(value) < _LARGEST
    }


def _texts(episode: Episode) -> tuple[str, str, str]:
    """What the policy wrote, what it was asked, and what tools and environments answered."""
    policy: list[str] = []
    prompts: list[str] = []
    tools: list[str] = []
    for message in episode.messages:
        if message.role == POLICY_ROLE:
            policy.append(text_of_message(message))
        elif message.role in _TOOL_ROLES:
            tools.append(text_of_message(message))
        else:
            for part in message.parts:
                (tools if isinstance(part, ToolResult) else prompts).append(text_of_part(part))
    if not prompts and episode.task_text:
        prompts.append(episode.task_text)
    return "\n".join(policy), "\n".join(prompts), "\n".join(tools)


def _searchable(text: str) -> bytes:
    """The newline keeps `^`, `$` and word boundaries right when a block is scanned in one go."""
    return text.encode("utf-8", "surrogatepass") + b"\n" if text else b""


def _chars(episode: Episode) -> int | None:
    """None where the policy wrote no words, or some of its words were not saved."""
    total = None
    for message in episode.messages:
        if message.role == POLICY_ROLE:
            if not message.parts:
                return None
            for part in message.parts:
                if isinstance(part, Text | Reasoning | ToolCall):
                    total = (total or 0) + len(text_of_part(part))
    return total


def _ending(text: str) -> str:
    tail = " ".join(text[-_ENDING_CHARS:].split())
    return wire.printable(f"…{tail}" if len(text) > _ENDING_CHARS else tail)


def _task(episode: Episode) -> Task | None:
    text = episode.task_text
    if episode.task is None and not text:
        return None
    name = f"{key_of(text or ''):016x}" if episode.task is None else wire.printable(episode.task)
    if text and len(text) > _TASK_TEXT_CHARS:
        text = f"{text[:_TASK_TEXT_CHARS]}…"
    return Task(name, text and wire.printable(text))


def _group_key(episode: Episode, scope: int | str | None) -> int | None:
    if episode.group is None:
        return None
    return key_of(f"{episode.split}/{episode.train_step}/{scope}/{episode.group}")
