"""Two people change one run's settings."""

import pytest
from playwright.sync_api import expect

from rollscope.model import Estimator
from rollscope.runs import RunChange
from tests.browser.actions import settle
from tests.support.readers import write_jsonl


@pytest.fixture
def run(page, imported, tmp_path):
    rows = [{"group": "a", "prompt": "p", "response": "r", "reward": n} for n in (4, 0)]
    run = imported(write_jsonl(tmp_path / "group.jsonl", rows))
    page.goto(f"/settings?run={run.id}")
    expect(page.get_by_label("Run name")).to_have_value(run.name)
    settle(page)
    return run


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


@pytest.mark.parametrize(("label", "field"), [("Description", "description"), ("Run name", "name")])
def test_text_that_someone_else_changed_is_kept_and_saved_only_on_a_second_try(
    page, api, run, label, field
):
    page.get_by_label(label).fill("my *text*")
    api.change_run(run.id, RunChange(**{field: "their *text*"}))
    press(page, "Save")
    expect(page.locator(".notice.bad")).to_contain_text("their *text*")
    expect(page.get_by_text("Saved.", exact=True)).to_have_count(0)
    expect(page.get_by_label(label)).to_have_value("my *text*")
    assert getattr(api.run(run.id), field) == "their *text*"
    settle(page)
    press(page, "Save")
    expect(page.get_by_text("Saved.", exact=True)).to_be_visible()
    assert getattr(api.run(run.id), field) == "my *text*"


def test_changes_to_different_fields_are_all_kept(page, api, run):
    page.get_by_label("Description").fill("mine")
    api.change_run(run.id, RunChange(name="renamed by them"))
    page.get_by_text("RLOO").click()
    press(page, "Use this estimator")
    expect(page.get_by_text("RLOO: reward − mean of the others")).to_be_visible()
    settle(page)
    press(page, "Save")
    expect(page.get_by_label("Run name").first).to_have_value("renamed by them")
    now = api.run(run.id)
    assert (now.name, now.description, now.estimator.kind) == ("renamed by them", "mine", "rloo")


def test_estimator_that_someone_else_changed_is_replaced_only_on_a_second_try(page, api, run):
    api.change_run(run.id, RunChange(estimator=Estimator("max_rl")))
    page.get_by_text("RLOO").click()
    press(page, "Use this estimator")
    expect(page.locator(".notice.bad")).to_contain_text("MaxRL")
    assert api.run(run.id).estimator.kind == "max_rl"
    settle(page)
    press(page, "Use this estimator")
    expect(page.get_by_text("Saved.", exact=True)).to_be_visible()
    assert api.run(run.id).estimator.kind == "rloo"
    settle(page)
    press(page, "Use the trainer's default")
    expect(page.get_by_role("radio", name="GRPO", exact=True)).to_be_checked()
    assert api.run(run.id).estimator == run.producer_estimator
