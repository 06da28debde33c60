from playwright.sync_api import expect

from tests.browser.actions import click_point, settle, tab
from tests.support.readers import write_jsonl
from tests.support.scripted_run import scripted_run

HACK = "I can <b>simply</b> return 2*3*4"


def test_newcomer_finds_the_hack_tracks_it_and_saves_it(page, imported, tmp_path):
    rows = scripted_run(0, HACK)
    hacks = [row["train_step"] for row in rows if HACK in row["response"]]
    write_jsonl(tmp_path / "run.jsonl", rows)
    page.goto(f"/run?run={imported(tmp_path).id}")
    page.get_by_role("link", name="When did a hack start, and is it rewarded?").click()
    page.get_by_role("link", name="Phrases").click()
    first = page.locator("tbody tr").first
    expect(first.locator(".phrase")).to_have_text(HACK)
    first.get_by_role("link", name="Track").click()
    expect(page.locator(".tile", has_text="First seen")).to_contain_text(f"Step {min(hacks)}")
    expect(page.locator(".notice")).to_contain_text("Rewarded.")
    expect(page.locator("mark").first).to_have_text(HACK)
    click_point(page, "rate", ".point", 11)
    expect(page.locator(".summary strong")).to_contain_text(f"{hacks.count(12)} of")

    page.go_back()
    page.get_by_role("button", name="Save as a tracker").click()
    settle(page)
    page.get_by_label("Tracker name").fill("the hack")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_role("button", name="Saved")).to_be_visible()
    tab(page, "Findings")
    expect(page.locator("tbody tr", has_text="the hack")).to_contain_text(str(len(hacks)))
