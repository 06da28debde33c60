"""Random edits, imports and undos of one log and its copies, against a simple model."""

import itertools
import random
from collections import Counter

import pytest

from rollscope_backend.ingest.dedup import appends

SIZE, KEPT_STEPS, MOST_STEPS = 2, 12, 16
EDITABLE = (0, 7, 8)


def model(snapshots):
    """What counts after these imports. A snapshot is a log's records, which are all unique."""
    live, applied = [], []
    for records in snapshots:
        if any(set(records) <= earlier for earlier in applied):
            continue  # An older copy.
        applied.append(set(records))
        live = records + (live[len(records) :] if records[-1] in live else [])
    return live


class World:
    def __init__(self, site, seed):
        self.site, self.rng, self.counter = site, random.Random(seed), itertools.count()
        self.files = {"log.jsonl": self.records(0, KEPT_STEPS + 1)}
        self.imports, self.ids, self.noted = {}, {}, Counter()

    def records(self, first, count):
        return [(first + n // SIZE, f"r{next(self.counter)}") for n in range(count * SIZE)]

    def append(self, name, records):
        if (step := len(records) // SIZE) < MOST_STEPS:
            records += self.records(step, 1)

    def edit(self, name, records):
        place = self.rng.choice([*EDITABLE, *range(KEPT_STEPS * SIZE, len(records) - SIZE)])
        records[place] = (records[place][0], f"e{next(self.counter)}")

    def cut_back(self, name, records):
        step = self.rng.randrange(KEPT_STEPS, len(records) // SIZE)
        records[step * SIZE :] = self.records(step, 1)

    def copy(self, name, records):
        self.files[f"copy-{next(self.counter)}.jsonl"] = list(records)

    def rename(self, name, records):
        self.copy(name, self.files.pop(name))
        (self.site.folder / "in" / name).unlink(missing_ok=True)

    def add(self, name, records):
        rows = [{"input": "q", "output": text, "score": 1, "step": step} for step, text in records]
        self.imports[self.site.add(rows, name).id] = list(records)

    def undo(self, *_):
        if self.imports:
            import_id = self.rng.choice(list(self.imports))
            del self.imports[import_id]
            stored = {record for records in self.imports.values() for record in records}
            lost = sum(count for record, count in self.noted.items() if record not in stored)
            assert self.site.undo(import_id)["notes"] == lost
            self.ids = {record: one for record, one in self.ids.items() if record in stored}
            self.noted = Counter({record: self.noted[record] for record in self.ids})

    def note(self, *_):
        if self.ids:
            record = self.rng.choice(list(self.ids))
            self.site.note(self.ids[record])
            self.noted[record] += 1

    def check(self):
        site = self.site
        if not self.imports:
            assert site.get("runs") == []
            return
        live, hidden = (
            {(one["train_step"], one["ending"]): one["id"] for one in found}
            for found in (site.episodes(), site.episodes(where="superseded=true"))
        )
        expected = model(self.imports.values())
        stored = {record for records in self.imports.values() for record in records}
        assert (set(live), set(hidden)) == (set(expected), stored - set(expected))
        assert sorted((one["train_step"], one["size"]) for one in site.groups()) == [
            (step, SIZE) for step in range(len(expected) // SIZE)
        ]
        assert self.ids.items() <= (live | hidden).items()
        self.ids = live | hidden
        notes = site.get("runs/run/notes", limit=1000)["notes"]
        assert Counter(one["episode"] for one in notes) == +Counter(
            {self.ids[record]: count for record, count in self.noted.items()}
        )


@pytest.mark.parametrize("seed", range(4))
def test_the_store_agrees_with_the_model(site, seed, monkeypatch):
    if seed % 2:
        monkeypatch.setattr(appends, "MIN_BYTES", 0)
    world = World(site, seed)
    weights = {"append": 3, "edit": 2, "cut_back": 2, "copy": 1, "rename": 1, "note": 2}
    weights |= {"add": 7, "undo": 3}
    for action in world.rng.choices(list(weights), list(weights.values()), k=70):
        name = world.rng.choice(list(world.files))
        getattr(world, action)(name, world.files[name])
        if action in ("add", "undo"):
            world.check()
