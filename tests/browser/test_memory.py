from playwright.sync_api import expect

from rollscope.episodes import EpisodeQuery
from tests.support.memagent import write_group, write_tokenizer


def test_from_token_ids_to_the_chunk_where_the_answer_was_lost(page, api, imported, tmp_path):
    run = imported(write_group(tmp_path / "in"))
    first = api.episodes(run.id, EpisodeQuery(sort="number")).episodes[0]
    page.goto(f"episode?id={first.id}")
    expect(page.get_by_role("region", name="Final memory")).to_contain_text("Born in Pellam")
    page.get_by_role("link", name="the run's settings").click()
    file = write_tokenizer(tmp_path / "model") / "tokenizer.json"
    page.get_by_label("Tokenizer file").set_input_files(file)
    expect(page.get_by_text("Decoded 4 episodes")).to_be_visible()

    page.goto(f"run?run={run.id}")
    page.get_by_role("link", name="Captured, then lost 1 25").click()
    expect(page.locator("tbody tr")).to_have_count(1)
    page.locator("tbody tr a").first.click()
    expect(page.locator(".memory .place")).to_have_text("Chunk 3 of 3")
    expect(page.locator(".memory del")).to_have_text(["- Born in ", "Pellam", "."])
    expect(page.locator(".memory-text ins")).to_have_text("- Snow 雪.")
    expect(page.locator(".memory-verdict")).to_contain_text("−0.125 = −0.5 / 4 turns")
    expect(page.locator(".memory del mark")).to_be_in_viewport()
    expect(page.locator(".details")).not_to_contain_text("fact_")
    page.keyboard.press("ArrowLeft")
    expect(page.get_by_role("region", name="Document chunk").locator("mark")).to_have_text("Pellam")
    expect(page.locator(".memory-rows .fate")).to_have_text(
        ["Kept, correct reply", "Lost at chunk 3", "Never captured", "Kept, wrong reply"]
    )

    page.goto(f"group?id={first.group}")
    page.get_by_role("img", name="Never captured").click(position={"x": 5, "y": 5})
    expect(page.locator(".memory .place")).to_have_text("Chunk 1 of 3")
