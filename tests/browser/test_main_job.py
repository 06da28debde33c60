"""From a file on disk to a shared link."""

import re

from playwright.sync_api import expect

from tests.browser.actions import choose, copied_link, facts_of, figure, sample, tab


def test_upload_filter_compare_replay_share_and_go_back(new_page):
    facts = facts_of("openadapt/grpo_rollouts")["episodes"]
    page = new_page()
    page.goto("/import")
    page.locator("input[type=file]").first.set_input_files(
        sample("openadapt/grpo_rollouts") / "rollouts.jsonl"
    )
    page.get_by_label("Run name").fill("desktop agent")
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.locator(".tile", has_text="New").locator("strong")).to_have_text("20")
    expect(page.get_by_text("OpenAdapt rollouts")).to_be_visible()
    expect(page.get_by_text("consecutive rollouts of one task")).to_be_visible()

    page.get_by_role("link", name="Open the run").click()
    tab(page, "Episodes")
    page.get_by_role("button", name="Add filter").click()
    choose(page, "Condition", ">")
    page.get_by_role("textbox", name="Value").fill("0.5")
    page.get_by_role("button", name="Apply").click()
    winners = sum(one["reward"] > 0.5 for one in facts)
    expect(page.locator(".summary strong")).to_have_text(f"{winners} of 20 episodes")
    choose(page, "Sort", "Turns, highest first")
    longest = max(one["steps"] for one in facts if one["reward"] > 0.5)
    expect(page.locator("tbody tr").first.locator("td").last).to_have_text(str(longest))
    filtered = page.url

    page.locator("tbody tr").first.locator("td").last.click()
    expect(figure(page, "Turns")).to_have_text(str(longest))
    # This collector does not record the screen before the first action.
    expect(page.locator(".screen")).to_have_attribute("data-turn", "1")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".screen")).to_have_attribute("data-turn", "2")
    link = copied_link(page)
    assert re.search(r"/e/[\w-]+\?turn=2$", link)

    teammate = new_page()
    teammate.goto(link)
    expect(teammate.locator(".screen")).to_have_attribute("data-turn", "2")
    shown = page.locator(".screen img").get_attribute("src")
    expect(teammate.locator(".screen img")).to_have_attribute("src", shown)

    page.get_by_role("link", name="its group").click()
    expect(page.locator("tbody tr")).to_have_count(4)
    expect(page.get_by_text("(std + 1e-8), std with divisor n.")).to_be_visible()
    page.get_by_role("link", name="Compare best and worst").click()
    expect(page.locator(".compared .reward")).to_have_text(["1", "0"])
    expect(page.locator(".screen")).to_have_count(2)

    page.go_back()
    expect(page.locator("tbody tr")).to_have_count(4)
    page.go_back()
    expect(page.locator(".screen")).to_have_attribute("data-turn", "2")
    page.go_back()
    expect(page.locator(".summary strong")).to_have_text(f"{winners} of 20 episodes")
    expect(page.locator(".chip")).to_contain_text("Reward > 0.5")
    expect(page.get_by_role("combobox", name="Sort")).to_have_value("Turns, highest first")
    assert page.url == filtered
    page.go_back()
    expect(page.get_by_role("combobox", name="Sort")).to_have_value("Import order")
    page.go_back()
    expect(page.locator(".summary strong")).to_have_text("20 episodes")


def test_link_is_copied_without_the_clipboard_api_as_on_plain_http(page, imported, api, site):
    episode = api.episodes(imported(sample("verl/legacy")).id).episodes[0]
    page.add_init_script(
        "window.realClipboard = navigator.clipboard;"
        "Object.defineProperty(navigator, 'clipboard', { value: undefined });"
    )
    page.goto(f"/e/{episode.id}")
    assert copied_link(page) == f"{site}/e/{episode.id}"


def test_link_to_nothing_says_so_and_offers_a_way_on(page):
    for address in ("/e/nothing-1", "/g/nothing", "/run?run=nothing", "/episodes", "/compare"):
        page.goto(address)
        expect(page.get_by_role("link", name="See all runs")).to_be_visible()
        expect(page.locator("nav.bar")).to_have_count(1)
        expect(page.locator(".empty p")).to_contain_text(re.compile("nothing|This URL"))
