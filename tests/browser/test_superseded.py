"""A job that resumes from a checkpoint, and writes steps 3 and 4 anew."""

import json
from pathlib import Path

from playwright.sync_api import Page, expect

from rollscope.client import Client
from rollscope.episodes import EpisodeQuery
from rollscope.imports import NewImport
from rollscope.notes import NewNote
from tests.browser.actions import tab


def write_steps(folder: Path, steps: range, attempt: str) -> None:
    """Each step has two tasks, with two episodes each."""
    for step in steps:
        records = (
            {"input": f"{n // 2} x 7?", "output": f"{attempt} {n}", "score": n % 2, "step": step}
            for n in range(4)
        )
        (folder / f"{step}.jsonl").write_text("".join(json.dumps(one) + "\n" for one in records))


def test_restart_is_marked_its_episodes_stay_reachable_and_its_round_can_be_undone(
    page: Page, api: Client, tmp_path: Path
) -> None:
    write_steps(tmp_path, range(1, 5), "first")
    job = api.import_paths(tmp_path, NewImport("resumed"))
    old = api.episodes("resumed", EpisodeQuery(where=("train_step=3",))).episodes[0]
    api.add_note(old.id, NewNote("Before the crash"))
    page.goto("/run?run=resumed")
    expect(page.locator(".st-key-chart_reward .point")).to_have_count(4)

    write_steps(tmp_path, range(3, 5), "second")
    api.import_paths(tmp_path, NewImport("resumed", continues=job.id, replace=True))
    marks = page.locator(".st-key-chart_reward .shapelayer path")
    expect(marks).to_have_count(1)
    expect(page.get_by_text("marks a restart from step 3")).to_be_visible()
    page.get_by_role("link", name="8 superseded episodes").click()
    expect(page.locator("tbody .detail")).to_contain_text(["first"] * 8)
    expect(page.get_by_text("left out of every other list")).to_be_visible()

    tab(page, "Notes")
    page.locator("tr", has_text="superseded").get_by_role("link", name="Before the crash").click()
    expect(page.get_by_text("This episode was superseded.")).to_be_visible()
    page.get_by_role("link", name="Current episodes of this step and task").click()
    expect(page.locator("tbody .detail")).to_have_text(["second 0", "second 1"])
    page.go_back()
    page.get_by_role("link", name="History of this task").click()
    expect(marks).to_have_count(1)

    page.goto(f"/import?id={job.id}")
    page.get_by_role("link", name="Undo round 2").click()
    expect(page.get_by_text("This removes 8 episodes. It restores 8")).to_be_visible()
    assert api.episode(old.id).superseded
    page.get_by_role("button", name="Undo", exact=True).click()
    expect(page.get_by_text("Removed 8 episodes. Restored 8")).to_be_visible()
    expect(page).to_have_url(f"/import?id={job.id}")
    assert not api.episode(old.id).superseded
