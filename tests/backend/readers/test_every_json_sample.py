"""Seeded properties of whichever readers take the JSON files under tests/samples."""

import json
import random
import shutil
from collections import defaultdict

import pytest

from rollscope.episodes import EpisodeQuery
from rollscope.errors import BadInputError, LimitError
from rollscope.listing import list_files
from rollscope.reading import ImportOptions, Problem, Record
from rollscope_backend.ingest.summarize import prepare
from rollscope_backend.readers.detect import DetectedFile, detect_formats
from rollscope_backend.readers.io.collect_files import gather
from rollscope_backend.settings import Settings
from tests.backend.readers.test_damaged_records import OTHER_VALUES, as_jsonl, changed, places_in
from tests.support.readers import SAMPLES
from tests.support.site import Site

SEED = 0
VERSIONS = 120
"""For each producer, shared among its cases."""
CUT_SHARE = 0.15
ROWS = 12
COMPARED = ("train_step", "split", "task", "reward", "advantage", "logged_advantage", "turns")
COMPARED += ("frames", "outcome", "stop_reason", "success", "metrics")
SETTINGS = Settings()


def is_json(path):
    with path.open("rb") as stream:
        return stream.read(64).lstrip().startswith((b"{", b"["))


def cases(wanted):
    folders = sorted(SAMPLES.glob("**/input"))
    found = [one for one in folders if any(wanted(p) for p in one.rglob("*") if p.is_file())]
    return pytest.mark.parametrize("case", [str(one.parent.relative_to(SAMPLES)) for one in found])


def damaged_versions(file, chance):
    """Each kind of field is as likely to be hit as any other, however long the lists are."""
    content = file.path.read_bytes()
    rows = [one.fields for one in file.records() if isinstance(one, Record)][:ROWS]
    kinds = defaultdict(list)
    for place in places_in(rows):
        kinds[tuple(key for key in place if isinstance(key, str)), len(place)].append(place)
    # Readers look at the outer fields most.
    weights = [1 / depth**2 for _, depth in kinds]
    while True:
        if chance.random() < CUT_SHARE:
            cut = chance.randrange(len(content))
            yield f"cut at {cut}", content[:cut]
        else:
            place = chance.choice(chance.choices(list(kinds.values()), weights)[0])
            value = chance.choice(OTHER_VALUES)
            yield f"{place} = {value!r:.40}", as_jsonl(changed(rows, place, value))


def check_reading(reader, file):
    """As the importer reads, but with nothing to catch what a reader lets slip."""
    options = ImportOptions()
    try:
        reader.scope(file)
        list(reader.companions(file))
        reader.marks(file)
        for item in reader.read(file, options):
            if isinstance(item, Problem):
                assert item.line or item.file or not file.sample[1:], item
                assert "reader failed" not in item.cause
            else:
                check_storable(item, options)
    except (BadInputError, LimitError) as error:
        assert "reader failed" not in str(error)


def check_storable(entry, options):
    try:
        prepare(entry, options)
    except BadInputError as error:
        assert "valid episode" not in str(error)


@cases(lambda path: is_json(path) or path.suffix == ".eval")
def test_a_cut_or_a_dropped_or_retyped_field_gives_episodes_or_a_located_problem(case, tmp_path):
    chance = random.Random(f"{SEED} {case}")
    tree = gather(list_files([SAMPLES / case / "input"]), tmp_path, SETTINGS)
    originals = dict(tree.paths)
    before = [one for one in detect_formats(tree, ImportOptions()) if isinstance(one, DetectedFile)]
    used = {name: one for one in before for name in (one.name, *one.companions)}
    versions = {
        name: damaged_versions(tree.file(name), chance)
        for name in used
        if is_json(originals[name]) and tree.file(name).sample
    }
    share = max(5, VERSIONS // len(list((SAMPLES / case).parent.iterdir())))
    for _ in range(share if versions else 0):
        name = chance.choice(list(versions))
        tree.paths = dict(originals)
        what, content = next(versions[name])
        tree.paths[name] = tmp_path / "damaged"
        tree.paths[name].write_bytes(content)
        # Its own reader must cope even where the damage sends the file to another one, or to none.
        readings = {(used[name].reader, used[name].name)}
        for verdict in detect_formats(tree, ImportOptions()):
            if isinstance(verdict, Problem):
                assert "reader failed" not in verdict.cause, (name, what)
            elif isinstance(verdict, DetectedFile) and verdict not in before:
                readings.add((verdict.reader, verdict.name))
        for reader, main in readings:
            try:
                check_reading(reader, tree.file(main))
            except Exception as error:
                error.add_note(f"{reader.name} on {name}, {what}")
                raise


def grouped_episodes(site, run):
    groups = defaultdict(list)
    for one in site.client.episodes(run, EpisodeQuery(limit=1000)).episodes:
        facts = {name: getattr(one, name) for name in COMPARED}
        facts["advantage"] = one.advantage and round(one.advantage, 6)
        groups[one.group or one.id].append(json.dumps(facts, sort_keys=True))
    return sorted(map(sorted, groups.values()))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("growing"), None)
    yield site
    site.client.close()


@cases(is_json)
def test_files_imported_as_they_grow_end_as_if_imported_once(case, site, tmp_path):
    chance = random.Random(f"{SEED} {case}")
    folder = shutil.copytree(SAMPLES / case / "input", tmp_path / "input")
    paths = [path for path in sorted(folder.rglob("*")) if path.is_file() and is_json(path)]
    contents = {path: path.read_bytes() for path in paths}
    for path in paths:
        if path.suffix == ".jsonl":  # Identical rollouts, side by side and far apart.
            lines = contents[path].rstrip(b"\n").split(b"\n")
            contents[path] = b"\n".join([lines[0], *lines, lines[0], lines[-1], b""])
    sizes = {
        path: [*sorted(chance.choices(range(len(content)), k=3)), len(content)]
        for path, content in contents.items()
    }
    once, grown = (f"{case.replace('/', '-')}-{name}" for name in ("once", "grown"))
    for stage in range(4):
        for path, content in contents.items():
            path.write_bytes(content[: sizes[path][stage]])
        report = site.add_path(folder, grown).report
        assert "reader failed" not in repr(report)
    site.add_path(folder, once)
    assert grouped_episodes(site, grown) == grouped_episodes(site, once) != []
