"""Harbor's trials: an ATIF trajectory, and the `result.json` that holds its reward."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from rollscope.errors import BadInputError, LimitError
from rollscope.model import POLICY_ROLE, Episode, Json, Message
from rollscope.reading import Entry, File, ImportOptions, Problem, Reader, Record
from rollscope_backend.readers import chat, fields, paths
from rollscope_backend.readers.pictures import Pictures, convert_with_pictures, named_files
from rollscope_backend.readers.token_traces import add_trace, trace_of

_MAIN = "trajectory.json"
_ENDINGS = tuple(
    suffix + packing
    for suffix in (".json", "", ".txt")
    for packing in ("", ".gz", ".zst", ".bz2", ".xz")
)
"""What may have become of `.json` when a job's folder was compressed or copied."""
_GROUPING = "by `task_name`, within each job, agent and model"
_TOTALS = {
    "completion_tokens": "response_tokens",
    "prompt_tokens": "prompt_tokens",
    "cached_tokens": "cached_tokens",
    "cost_usd": "cost_usd",
}


@dataclass
class _Trial:
    """What the other files of the import add to a trajectory."""

    continuations: list[Record] = field(default_factory=list)
    subagents: list[Record] = field(default_factory=list)
    result: Record | None = None
    files: list[File] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    lost_its_end: bool = False

    def load(self, file: File) -> Record | None:
        self.files.append(file)
        try:
            first = next(file.records(), Problem("it is empty", 1))
        except (BadInputError, LimitError) as error:
            first = Problem(str(error))
        if isinstance(first, Record):
            return first
        self.problems.append(Problem(first.cause, first.line, file.name))
        return None


class AtifReader(Reader):
    name = "atif"
    title = "Harbor ATIF"
    when_empty = f"it is a part of the {_MAIN} beside it, which does not refer to it yet"

    def recognises(self, file: File) -> bool:
        if any(map(_is_trajectory, file.sample)):
            return True
        # A trial that failed early, or whose agent writes no ATIF, still counts in its group.
        return any(map(_is_result, file.sample[:1])) and not _find(file, f"agent/{_MAIN}")

    def scope(self, file: File) -> str:
        return str(paths.named_step_of(file.name))

    def companions(self, file: File) -> Iterable[File]:
        return [*_trial(file).files, *named_files(file, _picture_paths)]

    def marks(self, file: File) -> Sequence[bytes] | None:
        """A running agent writes the whole document anew after each step."""
        if not _is_document(file) or not _is_trajectory(document := file.sample[0]):
            return None
        trial, folders = _trial(file), file.name.split("/")[:-1]
        folder = folders[-2:-1] if folders[-1:] == ["agent"] else []
        session = document.get("session_id")
        name = [session, folder, self.scope(file), None if session or folder else file.name]
        documents = [document, *(one.fields for one in trial.continuations)]
        said = [step.get("message") for one in documents for step in _steps(one)]
        end = [{"result": trial.result.fields.get("id")}] if trial.result else []
        return [fields.as_source(mark) for mark in (name, *said, *end)]

    def read(self, file: File, options: ImportOptions) -> Iterator[Entry | Problem]:
        base = posixpath.basename(file.name)
        main = _find(file, _MAIN) if base.startswith("trajectory.") else None
        if main and main.name != file.name:
            return
        trial = _trial(file)
        step, split = paths.named_step_of(file.name), paths.split_of(file.name)
        is_marked = self.marks(file) is not None

        def convert(record: Record, pictures: Pictures) -> Entry:
            if _is_result(record.fields):
                episode = Episode(info={"transcript": f"no agent/{_MAIN} is in the import"})
                _add_result(episode, record.fields, options)
            else:
                episode = _episode([record, *trial.continuations], pictures)
                _finish(episode, file, trial, options)
            if step is not None:
                episode.train_step, episode.inferred["train_step"] = step, paths.STEP_RULE
            if split == "eval":
                episode.split, episode.inferred["split"] = split, paths.SPLIT_RULE
            return Entry(episode, record.raw, grouping=episode.inferred.get("group"))

        others = [*trial.continuations, *trial.subagents, *filter(None, [trial.result])]
        for item in convert_with_pictures(file, convert):
            if isinstance(item, Entry):
                item.source = b"\n".join([item.source, *(one.raw for one in others)])
                item.identity = b"trajectory" if is_marked else item.identity
                if item.episode.group is None:
                    item.notes = ["ATIF holds no rewards. They come from each trial's result.json."]
            yield item
        yield from trial.problems


def _is_trajectory(row: dict[str, Any]) -> bool:
    return str(row.get("schema_version")).startswith("ATIF-")


def _is_result(row: dict[str, Any]) -> bool:
    return {"task_name", "trial_name", "agent_info"} <= row.keys()


def _find(file: File, path: str) -> File | None:
    """The file of that name, else a JSON file whose name differs only in its ending."""
    if (exact := file.sibling(path)) or not path.endswith(".json"):
        return exact
    for ending in _ENDINGS:
        other = file.sibling(path.removesuffix(".json") + ending)
        if other and (ending.startswith(".json") or _holds_a_part(other)):
            return other
    return None


def _holds_a_part(file: File) -> bool:
    """Agents keep logs of their own under similar names."""
    try:
        return any(_is_trajectory(row) or _is_result(row) for row in file.sample[:1])
    except (BadInputError, LimitError):
        return False


def _is_in_a_trial(file: File) -> bool:
    return f"/{file.name}".endswith(tuple(f"/agent/trajectory{ending}" for ending in _ENDINGS))


def _is_document(file: File) -> bool:
    return len(file.sample) == 1 and ".jsonl" not in posixpath.basename(file.name)


def _mappings(value: Any) -> list[dict[str, Any]]:
    return list(map(fields.as_mapping, value)) if isinstance(value, list) else []


def _steps(document: dict[str, Any]) -> list[dict[str, Any]]:
    return _mappings(document.get("steps"))


def _results(document: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for step in _steps(document):
        yield from _mappings(fields.as_mapping(step.get("observation")).get("results"))


def _picture_paths(document: dict[str, Any]) -> Iterator[Any]:
    said = [{"content": step.get("message")} for step in _steps(document)]
    return chat.picture_paths([*said, *_results(document)])


def _trial(file: File) -> _Trial:
    """A reference is looked up among the import's own files, and nowhere else."""
    trial = _Trial()
    if not _is_document(file) or not _is_trajectory(file.sample[0]):
        return trial
    seen = {file.name}

    def follow(path: Any) -> Record | None:
        other = _find(file, path) if isinstance(path, str) else None
        if other is None or other.name in seen:
            return None
        seen.add(other.name)
        return trial.load(other)

    documents = [file.sample[0]]
    while path := documents[-1].get("continued_trajectory_ref"):
        if (record := follow(path)) is None:
            trial.lost_its_end = True
            break
        trial.continuations.append(record)
        documents.append(record.fields)
    for result in (result for document in documents for result in _results(document)):
        for reference in _mappings(result.get("subagent_trajectory_ref")):
            if record := follow(reference.get("trajectory_path")):
                trial.subagents.append(record)
    if _is_in_a_trial(file):
        trial.result = follow("../result.json")
    return trial


def _finish(episode: Episode, file: File, trial: _Trial, options: ImportOptions) -> None:
    if trial.lost_its_end:
        episode.info["transcript"] = "it continues in a file that could not be read"
    if trial.result:
        try:
            _add_result(episode, trial.result.fields, options)
        except BadInputError as error:
            trial.problems.append(Problem(str(error), trial.result.line, trial.files[-1].name))
    elif _is_in_a_trial(file) and _find(file, "../config.json"):
        episode.outcome = "unfinished"
        episode.inferred["outcome"] = "its trial has a config.json, but no result yet"


def _add_result(episode: Episode, result: dict[str, Any], options: ImportOptions) -> None:
    agent = fields.as_mapping(result.get("agent_info"))
    model = fields.as_mapping(agent.get("model_info")).get("name")
    job = fields.as_mapping(result.get("config")).get("job_id")
    facts = {"trial": result.get("trial_name"), "agent": agent.get("name"), "model": model}
    episode.info = fields.texts(facts) | episode.info
    episode.task = fields.label(result, "task_name")
    if episode.task is not None:
        labels = (episode.task, agent.get("name"), model, job)
        episode.group = " / ".join(str(one) for one in labels if one)
        episode.inferred["group"] = _GROUPING
    episode.outcome = "completed"
    if failure := fields.mapping(result, "exception_info"):
        episode.outcome = "error"
        words = (failure.get("exception_type"), failure.get("exception_message"))
        episode.info["error"] = ": ".join(str(one) for one in words if one)
    verdict = fields.mapping(result, "verifier_result")
    rewards = fields.as_mapping(verdict.get("rewards"))
    key = options.reward_key or ("reward" if "reward" in rewards else None)
    episode.reward, components = fields.reward(verdict, "rewards", key)
    episode.metrics |= components
    episode.components = list(components)


def _episode(records: list[Record], pictures: Pictures) -> Episode:
    first = records[0].fields
    agent = fields.as_mapping(first.get("agent"))
    facts = {"agent": agent.get("name"), "model": agent.get("model_name")}
    episode = Episode(info=fields.texts(facts | {"session": first.get("session_id")}), inferred={})
    usages = []
    for number, record in enumerate(records):
        for index, step in enumerate(fields.objects(record.fields, "steps")):
            try:
                is_copied = fields.flag(step, "is_copied_context")
                messages = _messages(step, pictures)
                if messages[0].role == POLICY_ROLE and is_copied:
                    messages[0] = Message("context", messages[0].parts)
                elif messages[0].role == POLICY_ROLE:
                    usages.append(fields.mapping(step, "metrics"))
                    if (
                        tokens := fields.as_number(usages[-1].get("completion_tokens"))
                    ) is not None:
                        messages[0].metrics = {"tokens": tokens}
            except BadInputError as error:
                part = f"continuation {number}, " if number else ""
                raise BadInputError(f"{part}steps[{index}]: {error}") from None
            episode.messages += messages
    episode.task_text = chat.question(episode.messages)
    for turn, usage in enumerate(usages):
        ids, log_probs = usage.get("completion_token_ids"), usage.get("logprobs")
        add_trace(episode, trace_of(ids, log_probs=log_probs, turn=turn))
    # `final_metrics` may count copied context and subagents. A sum with gaps would be too low.
    for theirs, ours in _TOTALS.items():
        values = [fields.as_number(usage.get(theirs)) for usage in usages]
        if None not in values and (total := fields.total(values)) is not None:
            episode.metrics[ours] = total
    return episode


def _messages(step: dict[str, Any], pictures: Pictures) -> list[Message]:
    """What the step's source said, then what it observed."""
    calls = [
        {
            "id": call.get("tool_call_id"),
            "name": call.get("function_name"),
            "arguments": call.get("arguments"),
        }
        for call in (fields.objects(step, "tool_calls") if step.get("tool_calls") else ())
    ]
    said = {"role": fields.text(step, "source"), "content": step.get("message")}
    items = [said | {"reasoning_content": step.get("reasoning_content"), "tool_calls": calls}]
    observation = fields.mapping(step, "observation")
    results = fields.objects(observation, "results") if observation.get("results") else []
    for result in results:
        if result.get("content") is not None:
            call_id = result.get("source_call_id")
            name = next((call["name"] for call in calls if call_id and call["id"] == call_id), None)
            answer = {"content": result["content"], "tool_call_id": call_id, "name": name}
            items.append(answer | {"role": "tool"})
    messages = chat.messages({"message": items}, "message", pictures)
    for result in results:
        if subagents := fields.as_text(result.get("subagent_trajectory_ref") or None):
            messages.append(Message("environment", [Json(subagents, "subagents")]))
    return messages
