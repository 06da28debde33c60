"""Every demo run, through an archive and into an empty store."""

from functools import cache, partial

import pytest
from msgspec.structs import replace

from rollscope.episodes import EpisodeQuery
from rollscope.exports import ExportQuery
from rollscope.model import Estimator, blobs_of
from rollscope.notes import NoteQuery
from rollscope.runs import RunChange
from rollscope_backend.ids import parse_episode_id
from rollscope_backend.loaded_episode import LoadedEpisode
from rollscope_backend.services.notes import list_notes
from rollscope_backend.services.run_cache import RunCache
from rollscope_cli.demo import DEMO_RUNS
from rollscope_db.blocks import Section
from rollscope_db.queries.blocks import load_block
from rollscope_db.queries.episodes import episodes_numbered
from tests.support.site import Site, counts

_FILTERS = {"demo-grpo-coding": ("train_step=30",)}
_ONE_OF_EACH_FORMAT = [demo for demo in DEMO_RUNS if demo.name != "demo-grpo-penalised"]


@pytest.fixture(scope="module")
def demo_store(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("demo"), None)
    yield site
    site.client.close()


def everything(site, name, where=()):
    """Each episode as the list and the store have it, with ids replaced by places."""
    listed = site.client.episodes(name, EpisodeQuery(where=where, limit=5000)).episodes
    run = RunCache(site.store).run(name)
    numbers = [parse_episode_id(one.id)[1] for one in listed]
    groups, found, blobs = {None: None}, [], set()
    with site.store.reading() as connection:
        rows = episodes_numbered(connection, run.id, numbers)
        block = cache(partial(load_block, connection, run.id))
        for one, row in zip(listed, map(rows.get, numbers), strict=True):
            opened = LoadedEpisode(run, row, block(row.block))
            # The summary has these three, worked out where the source leaves them open.
            whole = replace(opened.whole_episode, task=None, turns=None, partial=False)
            summary = replace(one, id="", group=groups.setdefault(one.group, len(groups)))
            found.append((summary, whole, opened.block.piece(Section.SOURCE, row.slot)))
            blobs.update(blobs_of(whole))
    places = {one.id: place for place, one in enumerate(listed)}
    notes = [
        replace(note, id="", episode=places[note.episode])
        for note in list_notes(RunCache(site.store), run, NoteQuery()).notes
    ]
    media = {blob: site.store.blobs.get(blob) for blob in blobs}
    return found, notes, media, site.get(f"episodes/{listed[0].id}/traces"), run.estimator


@pytest.mark.parametrize("demo", _ONE_OF_EACH_FORMAT, ids=lambda demo: demo.name)
def test_an_archive_restores_a_demo_run_and_doubles_nothing(demo, demo_store, tmp_path):
    files, archive, where = tmp_path / "files", tmp_path / "out.zip", _FILTERS.get(demo.name, ())
    files.mkdir()
    demo.write(files)
    demo_store.add_path(min(files.rglob("30.jsonl")) if where else files, demo.name)
    if demo.name == "demo-memagent":
        demo_store.client.change_run(demo.name, RunChange(estimator=Estimator("rloo")))
    first, second = demo_store.client.episodes(
        demo.name, EpisodeQuery(where=where, limit=2)
    ).episodes
    for one, note in (
        (first, {"text": "Look at 思考", "tags": ["hack", "odd"], "turn": 0}),
        (first, {"tags": ["seen"]}),
        (second, {"text": "Fine"}),
    ):
        assert demo_store.http.post(f"episodes/{one.id}/notes", json=note).is_success
    demo_store.client.export(demo.name, ExportQuery(format="archive", where=where), archive)
    expected = everything(demo_store, demo.name, where)

    empty = Site(tmp_path, None)
    job, again = (empty.add_path(archive, demo.name) for _ in range(2))
    restored = everything(empty, demo.name)
    empty.client.close()

    assert (job.report.problems, job.report.skipped) == ([], [])
    assert (counts(job), counts(again)) == ((len(expected[0]), 0, 0), (0, 0, len(expected[0])))
    assert [(note.episode, note.turn) for note in restored[1]] == [(1, None), (0, None), (0, 0)]
    for mine, theirs in zip(restored[0], expected[0], strict=True):
        assert mine == theirs
    assert restored[1:] == expected[1:]
