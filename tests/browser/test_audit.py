from playwright.sync_api import expect

from tests.support.readers import write_jsonl
from tests.support.site import rollout


def test_a_finding_opens_its_rule_and_its_episodes(page, imported, tmp_path):
    rows = [
        rollout("cut short", 1, group="a", outcome="truncated"),
        rollout("whole", 0, group="a", outcome="completed"),
    ]
    page.goto(f"run?run={imported(write_jsonl(tmp_path / 'a.jsonl', rows)).id}")
    panel = page.get_by_role("region", name="Reward audit")
    panel.get_by_text("Truncated episodes have a positive advantage").click()
    expect(panel.get_by_text("cut off by a cap")).to_be_visible()
    panel.get_by_role("link", name="1 of 1 episode").click()
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.locator("tbody tr")).to_contain_text("cut short")
