"""Applying a source's versions in order, to find which of its episodes are superseded."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from rollscope_backend.ingest.dedup import file_names
from rollscope_backend.ingest.versions.redone import (
    Comparison,
    FactsOf,
    Step,
    abandoned_in_file,
    steps_written_anew,
)
from rollscope_db.version import Version, episodes_of


class Replay:
    """`facts` holds the episodes of the source's own streams. Borrowed ones play no part."""

    def __init__(self, versions: Mapping[int, Version], facts: FactsOf) -> None:
        self.superseded: set[int] = set()
        self.last: Version | None = None
        """The version that was applied last, unless an older copy came after it."""
        self._versions, self._facts = versions, facts
        self._order: dict[int, list[int]] = defaultdict(list)
        """Each stream's episodes that count, in file order."""
        self._applied: dict[int, list[tuple[Version, set[int]]]] = defaultdict(list)
        self._damaged: set[int] = set()
        self._streams_at: dict[Step, set[int]] = defaultdict(set)
        for version in _in_order(versions):
            self._apply(version)

    def last_steps(self) -> dict[str, int] | None:
        """Return each split's last step, if appending at it or later can supersede nothing."""
        if self.last is None:
            return None
        own = self._episodes(self.last)
        if own[-1:] != self._order[self.last.stream][-1:]:
            return None
        # For each split: the steps of the file's sorted end, and the highest step elsewhere.
        ends: dict[str, list[int]] = defaultdict(list)
        highest: dict[str, int] = {}
        for split, step in {self._facts[one].step for one in self._facts.keys() - set(own)}:
            if step is not None:
                highest[split] = max(step, highest.get(split, step))
        for split, step in (self._facts[episode].step for episode in own):
            if step is None or (steps := ends[split])[-1:] == [step]:
                continue
            if steps and step < steps[-1]:
                highest[split] = max(steps[-1], highest.get(split, step))
                steps.clear()
            steps.append(step)
        last = {split: step + 1 for split, step in highest.items()}
        for split, steps in ends.items():
            # Until a whole step lies beyond the others, the latest may turn out to redo one.
            if split in highest and steps[-2:][0] <= highest[split]:
                return None
            last[split] = steps[-1]
        return last

    def _apply(self, version: Version) -> None:
        episodes, stream = self._episodes(version), version.stream
        whole, applied = set(episodes), self._applied[stream]
        before = applied[-1][0] if applied else None
        is_reread = bool(before and before.details.content_key == version.details.content_key)
        fragments = self._fragments(version, before, episodes)
        self.superseded |= fragments
        self._order[stream] = [one for one in self._order[stream] if one not in fragments]
        whole -= fragments
        if version.kind == "revises" and not is_reread and any(whole <= one for _, one in applied):
            self.last = None  # An older copy, or one that only lacks some records.
            return
        abandoned = set() if version.kind == "adds" else abandoned_in_file(episodes, self._facts)
        left_out = abandoned | fragments
        items = [item for item in self._items(version) if item not in left_out]
        comparison = Comparison(self._order[stream], items, self._facts)
        redone = set[int]()
        if version.kind == "replaces" or (version.kind == "revises" and comparison.missing):
            is_total = version.kind == "replaces" or (is_reread and not version.details.damaged)
            in_place = bool(before and before.origin_key == version.origin_key)
            redone = comparison.missing if is_total else comparison.redone(in_place=in_place)
            if version.details.damaged:
                self._damaged = self._damaged & comparison.missing | comparison.damaged()
                redone = redone - self._damaged
        self._order[stream] = comparison.merged(comparison.missing - redone - abandoned)
        self.superseded |= redone | abandoned
        self.superseded -= comparison.present
        self._supersede_other_streams(version, comparison.present)
        applied.append((version, whole))
        self.last = version

    def _fragments(self, version: Version, before: Version | None, episodes: list[int]) -> set[int]:
        """Find the pieces into which a bad record has cut an episode that is stored whole."""
        order, damaged = self._order[version.stream], version.details.damaged
        if before is None or version.kind != "revises" or not (damaged or before.details.damaged):
            return set()
        known, present = set(order), set(episodes)
        if len(damaged) < len(before.details.damaged):  # It was repaired.
            last = max((n for n, one in enumerate(order) if one in present), default=-1)
            is_as_long = version.details.records >= before.details.records
            pieces = [
                one for one in order[: None if is_as_long else last + 1] if one not in present
            ]
        else:
            last = max((n for n, one in enumerate(episodes) if one in known), default=-1)
            has_grown = version.details.records > before.details.records
            pieces = [
                one for one in episodes[: last + 1 if has_grown else None] if one not in known
            ]
            pieces = pieces if len(pieces) <= len(damaged) else []
        return {one for one in pieces if self._facts[one].is_partial}

    def _supersede_other_streams(self, version: Version, present: set[int]) -> None:
        steps = Counter(self._facts[episode].step for episode in present)
        others = set().union(*(self._streams_at[step] for step in steps)) - {version.stream}
        for step in steps:
            self._streams_at[step].add(version.stream)
        if version.kind == "replaces":
            together = {
                one.stream
                for one in self._versions.values()
                if (one.import_id, one.round) == (version.import_id, version.round)
            }
            others = others.union(version.details.replaceable) - together
            redone = {one for stream in others for one in self._order[stream]}
        elif others:
            earlier = [
                one for s, order in self._order.items() if s != version.stream for one in order
            ]
            anew = steps_written_anew(steps, Counter(self._facts[one].step for one in earlier))
            redone = {one for one in earlier if self._facts[one].step in anew}
        else:
            return
        self.superseded |= redone - present
        for stream, order in self._order.items():
            if stream != version.stream:
                order[:] = [one for one in order if one not in redone]

    def _episodes(self, version: Version) -> list[int]:
        return [one for one in episodes_of(version, self._versions).tolist() if one in self._facts]

    def _items(self, version: Version) -> list[int | None]:
        items: list[int | None] = episodes_of(version, self._versions).tolist()
        for place in sorted(version.details.damaged, reverse=True):
            items.insert(place, None)
        return [item for item in items if item is None or item in self._facts]


def _in_order(versions: Mapping[int, Version]) -> list[Version]:
    """Order by stream, so that the last lines of a rotated log come before its successor.

    A stream moves to the end if the user chose it to replace the others, or if its path goes on
    with it after holding another. A backup comes before the file that it was made of. A version is
    left out if the next one only appends to it.
    """
    finished = sorted((one for one in versions.values() if one.kind), key=lambda one: one.number)
    place: dict[int, int] = {}
    stream_at: dict[int, int] = {}
    highest: dict[int, int] = {}
    for one in finished:
        top = max((stop for _, stop in one.ranges), default=0)
        has_news = top > highest.get(one.stream, 0)
        has_returned = has_news and stream_at.get(one.origin_key, one.stream) != one.stream
        if one.kind == "replaces" or has_returned:
            place[one.stream] = one.number
        if has_news:
            highest[one.stream], stream_at[one.origin_key] = top, one.stream
    finished.sort(key=lambda one: (place.get(one.stream, one.stream), not _is_backup(one)))
    return [
        one
        for one, later in zip(finished, [*finished[1:], None], strict=False)
        if not (later and later.extends(one) and one.kind != "replaces" and _same_rules(one, later))
    ]


def _is_backup(version: Version) -> bool:
    return version.kind == "revises" and file_names.is_backup(version.name)


def _same_rules(one: Version, later: Version) -> bool:
    return one.kind == later.kind and one.origin_key == later.origin_key
