"""A source: streams that follow each other, as a file does that is overwritten at one path."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby

from rollscope_backend.ingest.versions.redone import Facts, Step, may_have_resumed
from rollscope_backend.ingest.versions.replay import Replay
from rollscope_db.prepared_rows import Prepared
from rollscope_db.queries import streams, versions
from rollscope_db.queries.runs import lock_run, save_run
from rollscope_db.queries.superseded import move_episodes, stored_in
from rollscope_db.store import Connection
from rollscope_db.version import Version


def sources_of(connection: Connection, run_id: int, numbers: Iterable[int]) -> Iterator[set[int]]:
    """Yield the streams of each source that one of these streams belongs to."""
    linked = defaultdict(set)
    for stream, earlier in versions.links_of(connection, run_id):
        linked[stream].add(earlier)
        linked[earlier].add(stream)
    seen: set[int] = set()
    for number in numbers:
        source, pending = set(), [] if number in seen else [number]
        while pending:
            if (stream := pending.pop()) not in source:
                source.add(stream)
                pending += linked[stream]
        if source:
            seen |= source
            yield source


class Source:
    """A source's versions and episodes, as they are stored."""

    def __init__(self, connection: Connection, run_id: int, numbers: set[int]) -> None:
        self.streams = numbers
        self.versions = versions.versions_with(connection, run_id, stream=numbers)
        self.facts: dict[int, Facts] = {}
        self.superseded: set[int] = set()
        steps: dict[Step, Step] = {}  # So that equal steps share one object.
        for one in stored_in(connection, run_id, numbers):
            step = one.split, one.train_step
            self.facts[one.number] = Facts(steps.setdefault(step, step), one.digest, one.partial)
            if one.is_superseded:
                self.superseded.add(one.number)


def settle(connection: Connection, run_id: int, numbers: set[int]) -> tuple[list[int], list[int]]:
    """Bring a source's episodes in line with its versions. Return the hidden and the revived."""
    source = Source(connection, run_id, numbers)
    replay = Replay(source.versions, source.facts)
    hidden = sorted(replay.superseded - source.superseded)
    revived = sorted(source.superseded - replay.superseded)
    if hidden or revived:
        run = lock_run(connection, run_id)
        move_episodes(connection, run_id, hidden, supersede=True)
        move_episodes(connection, run_id, revived, supersede=False)
        streams.count_write(connection, run_id, numbers)
        save_run(connection, replace(run, version=run.version + 1, updated_at=time.time()))
    streams.clear_last_steps(connection, run_id, numbers)
    if replay.last and (steps := replay.last_steps()) is not None:
        _keep_last_steps(connection, replay.last, steps)
    return hidden, revived


@dataclass
class Trend:
    """The steps of the episodes that a version adds, by split."""

    steps: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    """In file order, without immediate repeats."""

    def add(self, items: Iterable[Prepared]) -> None:
        places = ((one.summary.split, one.summary.train_step) for one in items)
        for (split, step), _ in groupby(places):
            if step is not None and self.steps[split][-1:] != [step]:
                self.steps[split].append(step)

    @property
    def is_sorted(self) -> bool:
        return all(steps == sorted(steps) for steps in self.steps.values())


def settle_version(
    connection: Connection, version: Version, earlier: Version | None, trend: Trend
) -> list[int]:
    """Apply a finished version, and return the episodes that it supersedes."""
    run_id = version.run_id
    is_alone = version.stream == version.number and not version.follows
    if is_alone and not trend.is_sorted and not any(map(may_have_resumed, trend.steps.values())):
        return []
    if (last_steps := only_adds(connection, version, earlier, trend)) is None:
        (source,) = sources_of(connection, run_id, [version.stream])
        return settle(connection, run_id, source)[0]
    if earlier and earlier.stream != version.stream:
        streams.clear_last_steps(connection, run_id, [earlier.stream])
    _keep_last_steps(connection, version, last_steps)
    return []


def only_adds(
    connection: Connection, version: Version, earlier: Version | None, trend: Trend
) -> dict[str, int] | None:
    """Return the source's new last steps, if the version only adds later ones, as most do.

    `earlier` is the source's version before it, and `trend` covers the episodes beyond its base.
    """
    is_new = version.stream == version.number
    is_append = bool(earlier and version.extends(earlier) and version.follows == earlier.follows)
    is_all_new = version.added == version.size - version.shared and not version.revised
    if not ((is_new or is_append) and is_all_new and trend.is_sorted) or version.kind == "replaces":
        return None
    last = {split: steps[-1] for split, steps in trend.steps.items()}
    if earlier is None:
        return None if version.follows else last
    stream = streams.get_stream(connection, version.run_id, earlier.stream)
    if not (saved := stream and stream.last_steps) or saved["version"] != earlier.number:
        return None
    known: dict[str, int] = saved["steps"]
    for split in last.keys() & known.keys():
        if trend.steps[split][0] < known[split] + is_new:
            return None
    return known | last


def _keep_last_steps(connection: Connection, version: Version, steps: dict[str, int]) -> None:
    if stream := streams.get_stream(connection, version.run_id, version.stream):
        last_steps = {"version": version.number, "steps": steps}
        streams.update_stream(connection, stream, last_steps=last_steps)
