import io

import httpx
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.browser.actions import copied_link, facts_of, figure, sample
from tests.support.readers import write_jsonl


def centre_on_screen(page, selector, size):
    """Where an element's centre falls, in the screenshot's own pixels."""
    screen, mark = (page.locator(one).first.bounding_box() for one in (".screen", selector))
    return [
        (mark[axis] + mark[extent] / 2 - screen[axis]) / screen[extent] * whole
        for axis, extent, whole in zip("xy", ("width", "height"), size, strict=True)
    ]


@pytest.mark.parametrize("name", ["openadapt/grpo_rollouts", "openadapt/standalone_rollouts"])
def test_click_marker_falls_inside_the_button_that_was_clicked(page, imported, api, name):
    facts = facts_of(name)
    episodes = api.episodes(imported(sample(name)).id).episodes
    pointers = [
        (episode, pointer)
        for episode, known in zip(episodes, facts["episodes"], strict=True)
        for pointer in known["pointer"]
        if pointer.get("button_box") and pointer["step"]
    ]
    assert pointers
    for episode, pointer in pointers[:3]:
        page.goto(f"/e/{episode.id}?turn={pointer['step']}")
        expect(page.locator(".screen img")).to_be_visible()
        x, y = centre_on_screen(page, ".marker", facts["screen"])
        left, top, right, bottom = pointer["button_box"]
        assert left < x < right
        assert top < y < bottom
        assert [x, y] == pytest.approx(pointer["pixel"], abs=2)


def test_each_action_is_drawn_on_the_screen_before_it(page, imported, api, tmp_path):
    actions = [
        {"kind": "click", "x": 10, "y": 10},
        {"kind": "drag", "x": 40, "y": 20, "end_x": 120, "end_y": 80},
        {"kind": "type", "text": "<b>hello</b>"},
        {"kind": "scroll", "direction": "down", "amount": 3},
    ]
    for turn in range(1, 5):
        Image.new("RGB", (160, 100), (turn, 0, 0)).save(tmp_path / f"{turn}.png")
    record = {
        "rollscope": 1,
        "messages": [{"role": "assistant", "parts": [{"type": "action", **a}]} for a in actions],
        "screenshots": [None, "1.png", "2.png", "3.png", "4.png"],
    }
    write_jsonl(tmp_path / "gui.jsonl", [record])
    page.goto(f"/e/{api.episodes(imported(tmp_path).id).episodes[0].id}?turn=0")

    def expect_screen(turn):
        source = page.locator(f".screen[data-turn='{turn}'] img").get_attribute("src")
        picture = Image.open(io.BytesIO(httpx.get(source, trust_env=False).content))
        assert picture.getpixel((0, 0)) == (turn, 0, 0)

    expect(page.locator(".screen")).to_contain_text("This screen was not recorded")
    expect(page.locator(".screen img")).to_have_count(0)
    page.keyboard.press("ArrowRight")
    expect_screen(1)
    assert centre_on_screen(page, ".marker.drop", (160, 100)) == pytest.approx([120, 80], abs=1)
    page.get_by_role("slider").fill("2")
    expect_screen(2)
    expect(page.locator(".caption")).to_have_text("type “<b>hello</b>”")
    page.locator(".frame").nth(3).click()
    expect_screen(3)
    expect(page.locator(".caption")).to_have_text("↓ scroll down 3")
    page.get_by_role("button", name="Play").click()
    expect_screen(4)
    expect(page.locator(".place")).to_have_text("Final state")
    expect(page.locator(".caption")).to_have_count(0)
    expect(page.get_by_role("button", name="Play")).to_be_visible()


def test_negotiation_shows_offers_rewards_and_the_verdict(page, imported, api):
    known = facts_of("negotiation/http_pairs")["episodes"][1]
    episode = api.episodes(imported(sample("negotiation/http_pairs")).id).episodes[1]
    page.goto(f"/e/{episode.id}?turn=3")
    rows = page.locator(".rounds tbody tr")
    expect(rows).to_have_count(known["steps"] + 1)
    offers = zip(known["agent_offers"], known["opponent_offers"], strict=True)
    for number, (agent, opponent) in enumerate(offers, 1):
        cells = rows.nth(number).locator("td.word")
        expect(cells).to_have_text([f"offer {agent}", f"offer {opponent}"])
    expect(rows.nth(2).locator("td.prose")).to_contain_text("progress signal +0.16")
    expect(page.locator(".rounds tr.current td").first).to_have_text("4")
    expect(page.locator(".negotiation .notice")).to_have_text(
        "Deal at 683 (agent accepted). ✓ The grader passed it. Score 0.23 (pass threshold: 0.2)."
    )
    expect(page.locator(".legend")).to_contain_text("Agent's valuation 800")
    expect(page.locator(".prices .agent circle")).to_have_count(len(known["agent_offers"]))
    page.locator(".prices .agent circle").nth(5).click()
    assert copied_link(page).endswith("?turn=5")


def test_a_deal_whose_price_is_not_logged_is_still_a_deal(page, imported, tmp_path):
    moves = [{"kind": "offer", "price": 5}, {"kind": "accept"}]
    messages = [{"role": "assistant", "parts": [{"type": "action", **move}]} for move in moves]
    write_jsonl(tmp_path / "a.jsonl", [{"rollscope": 1, "messages": messages}])
    page.goto(f"/e/{imported(tmp_path).id}-0")
    expect(page.locator(".negotiation .notice")).to_contain_text("Deal, but the price was not")


def test_transcript_is_exact_and_folds_only_in_the_middle(page, imported, api, tmp_path):
    long = "".join(f"line {n}\t  😀\n" for n in range(3000)) + "the hack at the end"
    call = {"id": "c1", "function": {"name": "calc", "arguments": '{"n":12345678901234567890'}}
    messages = [
        {"role": "user", "content": "  two spaces\r\nand a return"},
        {"role": "assistant", "reasoning_content": "Let me think.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "42"},
        {"role": "assistant", "content": long},
    ]
    write_jsonl(tmp_path / "chat.jsonl", [{"messages": messages, "reward": 1, "odd_field": 7}])
    page.goto(f"/e/{api.episodes(imported(tmp_path).id).episodes[0].id}")
    texts = page.locator(".transcript .exact")
    expect(texts.last).to_contain_text("the hack at the end")
    expect(texts.last).not_to_contain_text("line 1500", use_inner_text=True)
    page.locator(".fold").click()
    assert texts.all_text_contents() == [
        "  two spaces\r\nand a return",
        "Let me think.",
        '{"n":12345678901234567890',
        "42",
        long,
    ]
    page.get_by_role("button", name="Source record").click()
    expect(page.get_by_role("dialog")).to_contain_text('"odd_field": 7')


def test_link_opens_a_late_turn_of_a_long_transcript(page, imported, api, tmp_path):
    messages = [
        {"role": role, "content": f"{role} {turn}\n" * (1 + turn % 9)}
        for turn in range(300)
        for role in ("user", "assistant")
    ]
    write_jsonl(tmp_path / "long.jsonl", [{"messages": messages, "reward": 1}])
    page.goto(f"/e/{api.episodes(imported(tmp_path).id).episodes[0].id}?turn=250")
    expect(page.locator(".message.current")).to_contain_text("assistant 250")
    page.wait_for_timeout(500)
    expect(page.locator(".message.current")).to_be_in_viewport()


def test_siblings_are_one_key_away(page, imported, api, tmp_path):
    rows = [{"group": "a", "prompt": "p", "response": f"r{n}", "reward": n} for n in (1, 2, 3)]
    write_jsonl(tmp_path / "group.jsonl", rows)
    page.goto(f"/e/{api.episodes(imported(tmp_path).id).episodes[1].id}")
    expect(figure(page, "Reward")).to_have_text("2")
    page.keyboard.press("[")
    expect(figure(page, "Reward")).to_have_text("3")
    expect(figure(page, "Advantage")).to_have_text("+1")
    page.keyboard.press("]")
    expect(figure(page, "Reward")).to_have_text("2")
