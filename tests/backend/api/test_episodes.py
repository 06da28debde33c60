import io
import json
from urllib.parse import urljoin

from PIL import Image

from tests.support.readers import png, png_base64
from tests.support.site import numbered, rollout


def test_nul_and_lone_surrogates_survive_everywhere(site):
    odd = "a\0b\ud800c"
    row = rollout(
        odd, 1, prompt=odd, task=odd, group=odd, stop_reason=odd, components={odd: 2},
        info={odd: odd}, reference=odd,
    )  # fmt: skip
    job = site.add([row, rollout(outcome=odd)])
    assert (job.report.new, job.report.problem_count) == (1, 1)
    (listed,) = site.episodes()
    shown = r"a\x00b\ud800c"
    assert (listed["task"], listed["stop_reason"], listed["metrics"]) == (shown, shown, {shown: 2})
    episode = site.get(f"episodes/{listed['id']}")
    assert [message["parts"][0]["text"] for message in episode["messages"]] == [odd, odd]
    assert json.loads(site.http.get(f"episodes/{listed['id']}/source").content) == row
    assert site.get(f"groups/{listed['group']}")["task_text"] == odd
    assert site.get("runs/run/overview")["total"]["components"] == {shown: 2}
    assert len(site.episodes(where=[f"task={shown}", f"{shown}=2"], search="a\0b")) == 1
    for path in "runs/%00", "imports/%00", "episodes/%00", "groups/%00":
        site.get(path, 404)


def test_episode_names_its_file_and_line_and_serves_its_source_as_plain_text(site):
    path = site.write(numbered(2))
    site.add_path(path)
    episode = site.get(f"episodes/{site.values('id')[1]}")
    assert (episode["file"], episode["line"], episode["siblings"]) == ("in/a.jsonl", 2, [])
    source = site.http.get(f"episodes/{episode['id']}/source")
    assert source.text == path.read_text().splitlines()[1]
    assert source.headers["content-type"].startswith("text/plain")


def test_line_follows_a_repair_that_moves_it(site):
    path = site.write(numbered(2))
    first, second = path.read_text().splitlines()
    path.write_text(f"{first}\nnot JSON\n{second}\n")
    site.add_path(path)
    assert site.add(numbered(2)).report.existing == 2
    assert site.get(f"episodes/{site.values('id')[1]}")["line"] == 2


def test_picture_is_reached_only_through_its_own_episode(site):
    site.add([rollout(screenshots=[png_base64(7), None]), rollout()])
    own, other = site.values("id")
    image, missing = site.get(f"episodes/{own}")["frame_streams"][0]["images"]
    assert (missing, site.values("frames")) == (None, [1, 0])
    whole = site.http.get(f"episodes/{own}/images/{image['blob']}")
    assert (whole.content, whole.headers["content-type"]) == (png(7), "image/png")
    small = site.http.get(f"episodes/{own}/images/{image['blob']}?width=16")
    assert Image.open(io.BytesIO(small.content)).format == "JPEG"
    site.get(f"episodes/{other}/images/{image['blob']}", 404)


def test_permanent_link_survives_a_restart_and_a_reimport(site, open_site):
    site.add(numbered(2))
    episode = site.values("id")[1]
    site = open_site()
    site.add(numbered(3), "renamed.jsonl")
    link = f"http://localhost/e/{episode}?turn=3"
    target = site.http.get(link, follow_redirects=False).headers["location"]
    assert urljoin(link, target) == f"http://localhost/episode?id={episode}&turn=3"
    assert site.get(f"episodes/{episode}")["reward"] == 1


def test_only_ids_lead_to_episodes_and_groups(site):
    run_id = site.add([rollout(group="g")]).run_id
    (group,) = site.values("group")
    for wrong in "x", f"{run_id}-1", f"{run_id}-{'9' * 30}", "run-0":
        site.get(f"episodes/{wrong}", 404)
    for wrong in "x", f"{run_id}-g{'0' * 16}", group.replace(run_id, "run"):
        site.get(f"groups/{wrong}", 404)
