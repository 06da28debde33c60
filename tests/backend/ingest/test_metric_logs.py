"""Importing trainer metrics again, and undoing that."""

import pytest

from tests.support.event_files import curves, write_events
from tests.support.site import numbered


def log(site, *values, first=1):
    rows = [{"step": step, "kl": value} for step, value in enumerate(values, first)]
    return site.add(rows, "metrics.jsonl")


def kl(site):
    return list(curves(site.client)["kl"].values())


def test_only_new_points_are_added_and_any_import_can_be_undone(site):
    site.add(numbered(1))
    short, grown = log(site, 1, 2), log(site, 1, 2, 3, 4)
    again, older = log(site, 1, 2, 3, 4), log(site, 1, 2, 3)
    assert [one.report.new_metric_points for one in (short, grown, again, older)] == [2, 2, 0, 0]
    assert kl(site) == [1, 2, 3, 4]
    overwritten = log(site, 20, first=2)
    assert kl(site) == [1, 20]
    assert site.client.trainer_metrics("run").metrics[0].superseded == 3

    for job, removed, left in [
        (overwritten, 1, [1, 2, 3, 4]),
        (grown, 0, [1, 2, 3, 4]),
        (short, 0, [1, 2, 3, 4]),
        (again, 1, [1, 2, 3]),
    ]:
        assert (site.undo(job.id)["metric_points"], kl(site)) == (removed, left)
    assert not site.undo(older.id)["run_deleted"]
    assert curves(site.client) == {} and len(site.episodes()) == 1


def test_run_lasts_as_long_as_it_has_episodes_or_metrics(site):
    metrics = site.upload({"logs/metrics.jsonl": [{"step": 1, "kl\0\ud800": 1}]})
    assert metrics.status == "done"
    assert not site.undo(site.add(numbered(2)).id)["run_deleted"]
    assert curves(site.client) == {"kl\\x00\\ud800": {1: 1}} and site.episodes() == []
    assert site.undo(metrics.id)["run_deleted"]


@pytest.mark.parametrize("database_url", [None])
def test_new_points_are_announced_without_reloading_the_episodes(site):
    site.add(numbered(1))
    (before,) = site.get("arrivals")
    log(site, 1)
    assert site.get("arrivals") == [before | {"metrics_version": 1}]


@pytest.mark.parametrize("database_url", [None])
def test_an_archives_metrics_are_read_back_under_the_same_names(site):
    write_events(site.folder / "in/a", 1, [("kl", 1, 1), ("step", 2, float("inf"))])
    write_events(site.folder / "in/b", 2, [("kl", 1, float("nan"))])
    site.write(numbered(2))
    site.add_path(site.folder / "in")
    path = site.folder / "run.zip"
    path.write_bytes(site.http.get("runs/run/export?format=archive").content)
    site.add_path(path, "copy")
    assert curves(site.client, "copy") == {"a/kl": {1: 1}, "b/kl": {1: "nan"}, "step": {2: "inf"}}
