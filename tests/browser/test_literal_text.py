"""Whatever a rollout or a user wrote is shown as it is. `new_page` watches for requests."""

from playwright.sync_api import expect

from rollscope.runs import RunChange
from tests.browser.actions import choose, settle, tab
from tests.support.readers import write_jsonl

TEXT = (
    "<script>alert(1)</script> ![](http://127.0.0.1:9/a.png) 2*3*4 $HOME/$USER "
    "<img src=http://127.0.0.1:9/b.png> :red[x] &amp;"
)
METRIC = "<b>2*3*4</b> $A/$B %{x} &amp;"


def test_markup_is_literal_on_every_page(page, imported, api, tmp_path):
    call = {"id": "c", "function": {"name": TEXT, "arguments": TEXT}}
    rows = [
        {
            "train_step": step,
            "group": "a",
            "messages": [
                {"role": "user", "content": TEXT},
                {"role": "assistant", "content": f"{TEXT}\0\ud800", "tool_calls": [call]},
            ],
            "reference": TEXT,
            "reward": reward,
            "components": {METRIC: reward / 2},
        }
        for step in (1, 2)
        for reward in (0, 1)
    ]
    write_jsonl(
        tmp_path / "<i>2*3*4.jsonl", [*rows, {"prompt": "p", "response": "", "split": TEXT}]
    )
    run = imported(tmp_path, name=TEXT)
    api.change_run(run.id, RunChange(description=TEXT))

    page.goto("/")
    row = page.locator("tbody tr", has=page.locator(f"a[href$='{run.id}']"))
    expect(row.locator("a.lead, .detail")).to_have_text([TEXT, TEXT])
    row.click()
    expect(page.locator("h1")).to_have_text(TEXT)
    expect(page).to_have_title(f"Overview · {TEXT} · Rollscope")
    expect(page.locator(".st-key-chart_reward_components .legendtext")).to_have_text(METRIC)

    tab(page, "Episodes")
    choose(page, "Sort", f"{METRIC}, highest first")
    expect(page.locator("th").last).to_have_text(METRIC)
    page.get_by_role("textbox", name="Search").fill(TEXT)
    page.keyboard.press("Enter")
    expect(page.locator("mark")).to_have_text([TEXT] * 4)

    tab(page, "Groups")
    expect(page.locator("a.lead")).to_have_text([TEXT] * 2)
    page.locator("a.lead").first.click()
    expect(page.locator("th", has_text="2*3*4")).to_have_text(METRIC)
    page.locator("a.lead").first.click()
    expect(page.locator(".part.call .label")).to_have_text(f"Tool call · {TEXT}")
    expect(page.locator(".transcript .exact")).to_contain_text([TEXT] * 3)
    expect(page.locator(".details dt").first).to_have_text(METRIC)

    tab(page, "Settings")
    expect(page.get_by_label("Run name")).to_have_value(TEXT)
    page.locator("a.lead").first.click()
    expect(page.locator("h1")).to_have_text(f"Import into {TEXT}")
    expect(page.locator("td.path").first).to_contain_text("<i>2*3*4.jsonl")

    page.goto(f"/episodes?run={run.id}&where=![](http://127.0.0.1:9/c.png)2*3*4")
    expect(page.get_by_role("alert")).to_contain_text("![](http://127.0.0.1:9/c.png)2*3*4")
    settle(page)
