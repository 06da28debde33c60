import numpy as np
from PIL import Image
from playwright.sync_api import expect

from tests.browser.actions import facts_of, highlighted, sample
from tests.browser.test_control import numbers_shown, spelled, write_rlrender_video
from tests.support.readers import write_jsonl


def chat(reward, *texts, **fields):
    roles = ["user", "assistant"] * len(texts)
    messages = [{"role": r, "content": text} for r, text in zip(roles, texts, strict=False)]
    return {"group": "a", "messages": messages, "reward": reward, **fields}


def compare(page, *episodes):
    page.goto("/compare?" + "&".join(f"id={episode.id}" for episode in episodes))


def test_text_is_aligned_with_the_shared_start_once_and_words_marked(page, imported, api, tmp_path):
    start = ("Add 2 and 2.", "Let me check.", "Go on.")
    rows = [
        chat(0, *start, "The total should be five, 我猜的.", "Sure?", "Yes", components={"acc": 0}),
        chat(1, *start, "The total should be four, 我算的.", components={"acc": 1}),
        chat(0.5, *start, "The total should be six, 我算的."),
    ]
    write_jsonl(tmp_path / "group.jsonl", rows)
    page.goto(f"/g/{api.groups(imported(tmp_path).id).groups[0].id}")
    page.get_by_role("link", name="Compare best and worst").click()
    expect(page.locator(".compared tbody .number")).to_have_text(
        ["1", "1", "+1", "2", "43", "0", "0", "−1", "3", "46"]
    )
    expect(page.locator(".turn-row:not(.sides) .exact")).to_have_text(list(start))
    assert highlighted(page, "only-first") == ["four", "算"]
    assert highlighted(page, "only-other") == ["five", "猜"]
    page.get_by_role("button", name="First divergence: turn 1").click()
    expect(page.locator(".turn-row.current .message")).to_contain_text(["four", "five"])
    page.go_back()
    page.get_by_role("link", name="Compare all").click()
    expect(page.locator(".turn-row.sides").first.locator(".message")).to_have_count(3)
    assert highlighted(page, "only-other") == ["six", "five", "猜"]


def test_one_word_is_found_in_long_texts_that_are_shifted(page, imported, api, tmp_path):
    words = [f"w{n}" for n in range(20_000)]
    other = ["new"] * 500 + words[:9000] + ["changed"] + words[9001:-1]
    write_jsonl(tmp_path / "a.jsonl", [chat(1, "q", " ".join(text)) for text in (words, other)])
    compare(page, *api.episodes(imported(tmp_path).id).episodes)
    page.wait_for_selector(".aligned")
    assert highlighted(page, "only-first") == ["w9000", "w19999"]


def test_episodes_of_two_runs_are_compared_by_a_pasted_link(page, imported, api, site, tmp_path):
    write_jsonl(tmp_path / "a.jsonl", [chat(1, "q", "a")])
    runs = [imported(tmp_path, name=name) for name in ("before", "after")]
    first, second = (api.episodes(run.id).episodes[0] for run in runs)
    page.goto(f"/e/{first.id}")
    page.get_by_text("Compare", exact=True).click()
    page.get_by_label("Another episode").fill(f"{site}/e/{second.id}?turn=0")
    page.keyboard.press("Enter")
    expect(page.locator(".compared tbody tr")).to_contain_text(["before", "after"])
    expect(page.get_by_text("the policy acted the same in every turn.")).to_be_visible()


def test_screenshots_step_together(page, imported, api):
    episodes = api.episodes(imported(sample("openadapt/grpo_rollouts")).id).episodes
    compare(page, episodes[0], episodes[2])
    page.get_by_role("slider").fill("3")
    expect(page.locator(".screen[data-turn='3'] img")).to_have_count(2)
    page.get_by_role("slider").fill("5")
    expect(page.get_by_text("ended at turn 4")).to_be_visible()


def test_negotiations_overlay_their_price_paths(page, imported, api):
    known = facts_of("negotiation/http_pairs")["episodes"][:2]
    compare(page, *api.episodes(imported(sample("negotiation/http_pairs")).id).episodes[:2])
    for side, facts in enumerate(known):
        titles = page.locator(f".prices .agent.s{side} title")
        expect(titles).to_contain_text([str(price) for price in facts["agent_offers"]])
    expect(page.locator(".legend .deal")).to_contain_text([str(f["deal_price"]) for f in known])


def test_videos_play_in_step(page, imported, api, tmp_path):
    frames = [np.hstack([spelled(n), spelled(100 + min(n, 19))]) for n in range(40)]
    write_rlrender_video(tmp_path, frames, [40, 20], ["default"])
    compare(page, *api.episodes(imported(tmp_path).id).episodes)
    page.get_by_role("slider").fill("12")
    expect(page.locator(".cameras[data-turn='12']")).to_have_count(2)
    assert numbers_shown(page, 12) == [12, 112]
    page.get_by_role("button", name="Play").click()
    expect(page.locator(".cameras[data-turn='19']")).to_have_count(1)
    assert numbers_shown(page, 39) == [39, 119]


def test_clicks_that_lead_to_the_same_screen_do_not_part(page, imported, api, tmp_path):
    for colour in ("red", "green", "blue"):
        Image.new("RGB", (64, 64), colour).save(tmp_path / f"{colour}.png")

    def rollout(x, last):
        click = {
            "role": "assistant",
            "parts": [{"type": "action", "kind": "click", "x": x, "y": 1}],
        }
        return {"rollscope": 1, "messages": [click] * 2, "screenshots": [None, "red.png", last]}

    write_jsonl(tmp_path / "gui.jsonl", [rollout(1, "green.png"), rollout(3, "blue.png")])
    compare(page, *api.episodes(imported(tmp_path).id).episodes)
    expect(page.get_by_role("button", name="First divergence: turn 1")).to_be_visible()
