import json
import shutil

from playwright.sync_api import expect

from tests.browser.actions import sample

DROP = """([name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  const drop = new DragEvent("drop", { dataTransfer, bubbles: true });
  document.querySelector(".drop-zone").dispatchEvent(drop);
}"""


def count(page, name):
    return page.locator(".tile", has_text=name).locator("strong")


def submit(page):
    page.get_by_role("button", name="Import", exact=True).click()


def test_dropped_file_keeps_good_lines_names_the_bad_one_and_can_be_undone(page, api):
    good = json.dumps({"prompt": "p", "response": "r", "reward": 1})
    page.goto("/import")
    page.wait_for_selector(".drop-zone")
    page.evaluate(DROP, ["dropped.jsonl", f'{good}\n{{"prompt": \n{good}\n'])
    expect(page.get_by_label("Run name")).to_have_value("dropped")
    submit(page)
    expect(count(page, "New")).to_have_text("2")
    problem = page.locator("h2:text('Problems') + .table tbody td")
    expect(problem).to_contain_text(["dropped.jsonl", "2", "JSON"])
    page.get_by_role("button", name="Undo this import").click()
    page.get_by_role("button", name="Remove them").click()
    expect(page.get_by_text("Removed 2 episodes")).to_be_visible()
    assert "dropped" not in [run.name for run in api.runs()]


def test_folder_and_its_archive_hold_the_same_episodes(page, tmp_path):
    folder = shutil.copytree(sample("verl/legacy"), tmp_path / "my-trainer")
    (folder / "model.safetensors").write_bytes(b"weights")
    page.goto("/import")
    page.locator("input[webkitdirectory]").set_input_files(folder)
    expect(page.locator(".picked")).to_contain_text("1 checkpoint file left out")
    submit(page)
    lines = sum(path.read_bytes().count(b"\n") for path in folder.rglob("*.jsonl"))
    expect(count(page, "New")).to_have_text(str(lines))

    page.get_by_role("link", name="Import more").click()
    archive = shutil.make_archive(tmp_path / "packed", "gztar", folder)
    page.locator("input[type=file]").first.set_input_files(archive)
    expect(page.get_by_label("Run name")).to_have_value("my-trainer")
    submit(page)
    expect(count(page, "Already imported")).to_have_text(str(lines))
    expect(count(page, "New")).to_have_text("0")


def test_upload_rides_out_a_dropped_connection(page, tmp_path):
    line = json.dumps({"prompt": "p", "response": "r" * 100_000, "reward": 1})
    (tmp_path / "large.jsonl").write_text(f"{line}\n" * 100)
    page.route("**/files?*offset=8388608", lambda route: route.abort(), times=1)
    page.goto("/import")
    page.locator("input[type=file]").first.set_input_files(tmp_path / "large.jsonl")
    submit(page)
    expect(count(page, "New")).to_have_text("100")


def test_unclear_file_is_sent_once_and_previewed_with_the_chosen_field(page, api):
    sent = []
    page.on("request", lambda request: request.method == "PUT" and sent.append(request.url))
    page.goto("/import")
    page.wait_for_selector(".drop-zone")
    page.evaluate(DROP, ["picked.csv", "id;text;pts\n1;<b>a cat</b>;0,25\n2;a dog;1\n"])
    submit(page)
    expect(page.locator(".notice.bad")).to_contain_text("no reward field among id, text, pts")
    page.get_by_role("combobox", name="Reward").select_option(label="pts")
    expect(page.locator("tr", has_text="0.25")).to_contain_text("<b>a cat</b>")
    assert "picked" not in [run.name for run in api.runs()]
    submit(page)
    expect(count(page, "New")).to_have_text("2")
    assert len(sent) == 1
