"""Findings are stored by a job, and a request for them does none of its work."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from rollscope import ConflictError, RollscopeError
from rollscope_backend.jobs.findings import job
from rollscope_backend.jobs.findings.split_analysis import SplitAnalysis
from rollscope_db.queries import analyses
from tests.support.scripted_run import scripted_run

HACK = "just print it"
ROWS = scripted_run(0, HACK, tasks=6)


def work(site, monkeypatch):
    monkeypatch.setattr(job, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(job, "_REST", 0)
    return job.analyse_next_run(site.store, site.settings, lambda *_: None)


def row_of(site):
    with site.store.reading() as connection:
        return analyses.analysis_of(connection, 1)


def test_a_page_gets_what_is_stored_until_a_worker_has_caught_up(site, monkeypatch):
    site.add(ROWS[:600])
    assert site.get("runs/run/findings")["status"] == "queued"
    assert (work(site, monkeypatch), work(site, monkeypatch)) == (True, False)
    site.add(ROWS)
    stale = site.get("runs/run/findings")
    assert (stale["status"], stale["episodes"]) == ("queued", 600)
    where = stale["findings"][0]["where"]
    assert len(site.client.list_episodes("run", where=where)) == sum(
        HACK in r["response"] for r in ROWS
    )
    assert work(site, monkeypatch)
    assert site.get("runs/run/findings")["episodes"] == len(ROWS)
    site.call("PATCH", "runs/run", json={"estimator": {"kind": "rloo"}})
    assert site.get("runs/run/findings")["status"] == "queued"
    assert work(site, monkeypatch)
    site.client.delete_run("run")


def test_a_findings_column_is_hidden_until_it_is_kept(site):
    site.add(ROWS)
    before = [one.name for one in site.client.columns("run")]
    first = site.client.list_findings("run")[0]
    assert [one.name for one in site.client.columns("run")] == before
    assert list(site.episodes()[0]["columns"]) == before
    site.client.scan("run", "taken", regex="x")
    with pytest.raises(ConflictError, match="another column taken"):
        site.client.keep_finding("run", first.id, name="taken")
    assert site.client.keep_finding("run", first.id).name == "says_just_print_it"
    assert len(site.client.list_episodes("run", says_just_print_it=True)) == first.episodes
    titles = [one.title for one in site.client.list_findings("run") if one.level != "info"]
    assert titles.count(first.title) == 1
    assert not any("says_just" in title for title in titles)


def test_many_requests_share_one_analysis(quick_site):
    quick_site.add(ROWS)
    with ThreadPoolExecutor(12) as pool:
        replies = list(pool.map(lambda _: quick_site.get("runs/run/discover"), range(12)))
    assert {reply["findings"][0]["phrase"] for reply in replies} == {HACK}
    assert row_of(quick_site).looks <= 2


def test_a_killed_job_is_taken_over_but_not_for_ever(quick_site, monkeypatch):
    quick_site.add(ROWS[:100])

    def killed(deaths, ago):
        row = replace(row_of(quick_site), is_running=True, deaths=deaths, reached=-1, ended_at=0)
        with quick_site.store.writing() as connection:
            analyses.save_analysis(connection, replace(row, seen_at=time.time() - ago))
        return work(quick_site, monkeypatch), quick_site.get("runs/run/findings")["status"]

    assert killed(0, 1) == (False, "running")
    assert killed(0, 60) == (True, "done")
    assert killed(2, 60) == (True, "failed")


def test_a_failure_is_shown_and_never_as_nothing_found(quick_site, monkeypatch):
    quick_site.add(ROWS[:100])
    with monkeypatch.context() as patch:
        patch.setattr(SplitAnalysis, "run", lambda *_, **__: 1 / 0)
        for ask in (quick_site.client.findings, quick_site.client.discover):
            with pytest.raises(RollscopeError, match="The analysis failed: ZeroDivisionError"):
                ask("run")
        assert not work(quick_site, monkeypatch)
    assert quick_site.client.findings("run").status == "done"
