"""The overview, and the lists behind it."""

import pytest
from playwright.sync_api import expect

from rollscope.imports import NewImport
from tests.browser.actions import choose, click_point, figure, settle, tab
from tests.support.readers import write_jsonl

# By step: groups of two rewards.
GROUPS = {1: [(0, 0), (0, 0), (0, 1)], 2: [(0, 1), (0, 1), (1, 1)], 3: [(1, 1)] * 24}


@pytest.fixture(scope="module")
def run(api, tmp_path_factory):
    rows = [
        {
            "train_step": step,
            "group": f"g{index}",
            "prompt": f"Task {index}",
            "response": "It is sys.exit(0)" if reward else "No idea",
            "reward": reward,
            "components": {"correct": reward},
            "outcome": "completed" if reward else "truncated",
        }
        for step, groups in GROUPS.items()
        for index, rewards in enumerate(groups)
        for reward in rewards
    ]
    path = tmp_path_factory.mktemp("lists") / "steps.jsonl"
    write_jsonl(path, rows)
    api.import_paths([path], NewImport("three steps"))
    return api.run("three steps")


def test_point_on_a_curve_opens_its_episodes_and_back_returns(page, run):
    page.goto(f"/run?run={run.id}")
    expect(page.locator(".tile", has_text="All-wrong")).to_contain_text("2 of 30")
    click_point(page, "reward", ".point", 1)
    expect(page.locator(".summary strong")).to_have_text("6 of 60 episodes")
    expect(page.locator(".chip").last).to_contain_text("Training step is 2")
    page.go_back()
    click_point(page, "no_learning_signal", ".point path", 0)
    expect(page.locator(".summary strong")).to_have_text("2 of 30 groups")
    expect(page.locator("tbody .badge")).to_have_text(["All wrong"] * 2)


def test_run_without_steps_shows_distributions(page, imported, tmp_path):
    rows = [{"prompt": "p", "response": str(n), "reward": n % 3 // 2} for n in range(9)]
    write_jsonl(tmp_path / "flat.jsonl", rows)
    page.goto(f"/run?run={imported(tmp_path).id}")
    click_point(page, "reward", ".point path", 0)
    expect(page.locator(".summary strong")).to_have_text("6 of 9 episodes")


def test_search_counts_every_match_and_pages_through_them(page, run):
    page.goto(f"/episodes?run={run.id}")
    search = page.get_by_role("textbox", name="Search")
    search.fill("exit(0")
    search.press("Enter")
    expect(page.locator(".summary strong")).to_have_text("53 of 60 episodes")
    expect(page.locator("mark")).to_have_text(["exit(0"] * 50)
    page.get_by_role("link", name="Next").click()
    expect(page.locator("tbody tr")).to_have_count(3)
    page.get_by_text("Regex").click()
    expect(page.get_by_role("alert")).to_contain_text("missing )")
    search.fill("^no id.a$")
    search.press("Enter")
    expect(page.locator(".summary strong")).to_have_text("7 of 60 episodes")
    choose(page, "Search in", "In prompts")
    expect(page.get_by_text("No episode matches.")).to_be_visible()


def test_groups_are_sorted_by_spread_and_filtered_by_kind(page, run):
    page.goto(f"/groups?run={run.id}")
    kinds = page.locator(".switch a")
    expect(kinds).to_have_text(["All", "Mixed 3", "No signal 27", "All wrong 2", "All correct 25"])
    page.get_by_role("link", name="Std").click()
    expect(page.locator("tbody .strip").first).to_have_attribute("title", "1, 0")
    kinds.nth(3).click()
    expect(page.locator("tbody tr")).to_have_count(2)
    page.locator("a.lead").first.click()
    expect(page.get_by_text("every advantage is 0")).to_be_visible()


def test_run_is_renamed_given_an_estimator_and_deleted(page, imported, api, tmp_path):
    rows = [{"group": "a", "prompt": "p", "response": "r", "reward": n} for n in (4, 0, 0, 0)]
    write_jsonl(tmp_path / "group.jsonl", rows)
    run = imported(tmp_path)
    page.goto(f"/settings?run={run.id}")
    page.get_by_label("Run name").fill("renamed")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".run-name")).to_have_text("renamed")
    page.get_by_text("RLOO").click()
    page.get_by_role("button", name="Use this estimator").click()
    expect(page.get_by_text("RLOO: reward − mean of the others")).to_be_visible()
    tab(page, "Episodes")
    page.locator("a.lead").first.click()
    expect(figure(page, "Advantage")).to_have_text("+4")
    tab(page, "Settings")
    settle(page)
    page.get_by_role("button", name="Delete this run").click()
    page.get_by_role("button", name="Delete permanently").click()
    expect(page.locator(".tab[aria-current]")).to_have_text("Runs")
    assert run.id not in [one.id for one in api.runs()]
