"""Open pages, while a job is writing."""

import json
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect

from rollscope import Logger
from tests.browser.actions import settle
from tests.support.server import environment, serving

EXAMPLE = Path(__file__).parents[2] / "examples" / "grpo_loop.py"
_SCROLLED = "document.querySelector('[data-testid=stMain]').scrollTop"


def _write(path, count):
    path.parent.mkdir(exist_ok=True)
    with path.open("a") as file:
        file.writelines(
            json.dumps({"prompt": "6 x 7?", "response": str(n), "reward": n % 2}) + "\n"
            for n in range(count)
        )


def test_pages_say_what_has_arrived_and_keep_the_readers_place(new_page, tmp_path):
    log = tmp_path / "job" / "train.jsonl"
    with serving(tmp_path / "data", log.parent, follow_poll_seconds=0.1) as url:
        page = new_page(url)
        page.goto("/")
        expect(page.get_by_text("No runs yet")).to_be_visible()
        _write(log, 30)
        expect(page.get_by_text("1 run, 30 episodes")).to_be_visible()

        page.get_by_role("link", name="job").click()
        page.locator("nav.bar").get_by_role("link", name="Episodes").click()
        rows = page.locator("tbody tr:has(a[href^='episode?'])")
        expect(rows).to_have_count(30)
        settle(page)
        page.evaluate(f"{_SCROLLED} = 300")
        place = page.url, page.evaluate("history.length"), 300
        _write(log, 3)
        notice = page.get_by_role("button", name="3 new episodes")
        expect(notice).to_be_in_viewport()
        assert rows.count() == 30

        notice.click()
        expect(rows).to_have_count(33)
        expect(notice).to_have_count(0)
        assert (page.url, page.evaluate("history.length"), page.evaluate(_SCROLLED)) == place
        page.close()


def test_learning_curve_of_the_example_grows_in_an_open_overview(page, site, tmp_path):
    settings = environment(tmp_path, server=site, spool=tmp_path)
    with Logger("grpo-addition", site, spool=tmp_path) as log:
        for step in (-2, -1):
            log.add({"prompt": "Warm up", "response": "0", "reward": 0}, train_step=step)
    page.goto("/run?run=grpo-addition")
    points = page.locator(".st-key-chart_reward .point")
    expect(points).to_have_count(2)
    command = [sys.executable, EXAMPLE, "--steps", "5", "--pause", "0"]
    subprocess.run(command, env=settings, check=True)
    expect(points).to_have_count(7)
