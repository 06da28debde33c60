"""The trainer's metrics on the Overview and Compare runs pages."""

from playwright.sync_api import expect

from tests.browser.actions import choose
from tests.support.readers import write_jsonl
from tests.support.site import rollout

ODD = "__<b>odd</b>  *name*"


def test_cards_take_a_picked_series_follow_new_points_and_overlay_runs(page, imported, tmp_path):
    def log(steps):
        rows = [{"step": n, "data": {"actor/entropy": 1 / n, ODD: n}} for n in steps]
        return write_jsonl(tmp_path / "metrics.jsonl", rows)

    episodes = write_jsonl(tmp_path / "a.jsonl", [rollout(train_step=n) for n in (1, 2, 3)])
    run = imported(episodes, log([1, 2]))
    page.goto(f"/run?run={run.id}")
    points = page.locator(".st-key-chart_entropy .scatterlayer .point")
    expect(points).to_have_count(2)
    choose(page, "Add a trainer metric", ODD)
    page.keyboard.press("Escape")
    expect(page.locator(".card-title h2", has_text="<b>odd</b>")).to_be_visible()
    assert "metric=" in page.url

    imported(log([1, 2, 3]))
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")  # It polls at once.
    expect(points).to_have_count(3)

    other = imported(episodes, log([1]), name="other trainer")
    page.goto(f"/comparison?run={run.id}&run={other.id}")
    expect(points).to_have_count(4)
