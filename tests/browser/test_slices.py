"""Filtering and splitting a run, and reading its curves."""

import re

from playwright.sync_api import expect

from tests.browser.actions import choose, click_point, settle, tab
from tests.support.readers import write_jsonl
from tests.support.site import rollout


def diverging(steps):
    """Three of four episodes of one kind of problem succeed early, and of the other kind late."""
    return [
        rollout(
            str(n),
            int(n < (3 if (step > 15) == (kind == "sum") else 1)),
            prompt=f"Write {kind}_of_two",
            train_step=step,
            group=kind,
            stop_reason=kind,
        )
        for step in steps
        for kind in ("sum", "gcd")
        for n in range(4)
    ]


def drag(page, chart, first, last):
    points = page.locator(f".st-key-chart_{chart} .scatterlayer .trace").last.locator(".point")
    expect(points).to_have_count(30)
    settle(page)
    start, end = (points.nth(step - 1).bounding_box() for step in (first, last))
    page.mouse.move(start["x"] - 4, start["y"])
    page.mouse.down()
    page.mouse.move(end["x"] + 9, start["y"], steps=4)
    page.mouse.up()


def test_split_and_dragged_steps_follow_the_user_across_tabs(page, imported, tmp_path):
    run = imported(write_jsonl(tmp_path / "a.jsonl", diverging(range(1, 31))))
    page.goto(f"/run?run={run.id}")
    choose(page, "Split by", "Stop reason")
    trends = page.locator(".slices tbody td:nth-child(5)")
    expect(trends).to_have_text(["0.75 → 0.25", "0.25 → 0.75", "0.5 → 0.5"])

    drag(page, "reward", 16, 25)
    expect(page.locator(".chip span")).to_have_text(["Training step ≥ 16", "Training step ≤ 25"])
    expect(page.get_by_role("region", name="Findings")).to_have_count(0)
    tab(page, "Groups")
    expect(page.locator(".summary strong")).to_have_text("20 of 60 groups")
    page.locator(".slices").get_by_role("link", name="sum").click()
    expect(page.locator(".summary strong")).to_have_text("10 of 60 groups")
    tab(page, "Episodes")
    expect(page.locator(".summary strong")).to_have_text("40 of 240 episodes")
    expect(page.locator(".mean")).to_contain_text("Mean reward 0.75")

    page.goto(f"/run?run={run.id}&where=task%3Dsum_of_two&plot=stop_reason")
    click_point(page, "stop_reason", ".point path", 1)
    expect(page.locator(".summary strong")).to_have_text("8 of 240 episodes")


def test_a_comparison_follows_its_runs_and_keeps_a_series_hidden(page, imported, tmp_path):
    for name in "ab":
        imported(write_jsonl(tmp_path / f"{name}.jsonl", diverging([1, 2])), name=f"live {name}")
    page.goto("/comparison?run=live+a&run=live+b&by=success")
    expect(page.locator(".switch a[aria-current]")).to_have_text("Success")
    points = page.locator(".st-key-chart_reward .scatterlayer .point")
    expect(points).to_have_count(4)
    settle(page)
    page.locator(".st-key-chart_reward .legendtoggle").first.click()
    expect(page).to_have_url(re.compile("hide=reward%3Alive.a"))
    imported(write_jsonl(tmp_path / "c.jsonl", diverging([3])), name="live b")
    expect(points).to_have_count(3)
