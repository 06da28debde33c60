import io
import json
import subprocess
import sys

import httpx
import numpy as np
import pytest
from PIL import Image

from rollscope_renderers.markers import MARKER_COLOUR
from tests.support.server import environment, serving
from tests.support.videos import watch

BLUE, GREEN = (0, 0, 250), (0, 250, 0)


@pytest.fixture
def clicks(write, monkeypatch, local):
    """Clicks on a blue screen and on one that was not recorded, ending on a green one."""
    monkeypatch.setenv("ROLLSCOPE_VIDEO_ENGINE", "pyav")
    actions = [
        {"x": 0.25, "y": 0.5, "viewport": [1, 1], "text": "a\ud800\n<b>"},
        {"x": 300, "y": 40},
    ]
    messages = [
        {"role": "assistant", "parts": [{"type": "action", "kind": "click", **action}]}
        for action in actions
    ]
    row = {"rollscope": 1, "messages": messages, "screenshots": ["a.png", None, "b.png"]}
    path = write("gui/a.jsonl", row | {"reward": 1})
    Image.new("RGB", (401, 201), BLUE).save(path.with_name("a.png"))
    Image.new("RGB", (401, 201), GREEN).save(path.with_name("b.png"))
    return path.parent


def imported(rollscope, folder):
    assert rollscope("import", folder, "--run", "gui").status == 0
    return rollscope("episodes", "--run", "gui", "--json").rows[0]["id"]


def test_each_click_is_drawn_on_the_screen_the_agent_saw(rollscope, clicks, tmp_path):
    out = tmp_path / "new" / "frames"
    assert rollscope("render", imported(rollscope, clicks), "--out", out).out == f"{out}\n"
    first, lost, last = (np.asarray(Image.open(path)) for path in sorted(out.rglob("*.png")))
    assert (tuple(first[100, 100]), tuple(first[40, 300])) == (MARKER_COLOUR, BLUE)
    assert (tuple(lost[40, 300]), tuple(lost[5, 5])) == (MARKER_COLOUR, (64, 64, 64))
    assert (last == GREEN).all()


def test_separate_files_go_beside_the_name_given(rollscope, clicks, tmp_path):
    episode = imported(rollscope, clicks)
    command = ("render", episode, episode, "--out", tmp_path / "r.mp4")
    paths = rollscope(*command, "--camera-layout", "separate", "--fps", 4).out.split()
    assert paths == [str(tmp_path / f"r_traj_00{n}_screen.mp4") for n in (0, 1)]
    frames, times = watch((tmp_path / "r_traj_001_screen.mp4").read_bytes())
    assert (frames[0].shape, times) == ((202, 402, 3), [0, 0.25, 0.5])
    assert "already exists" in rollscope(*command, "--camera-layout", "separate").err
    assert "only screen" in rollscope(*command, "--camera", "top").err


def test_overwriting_is_asked_for_and_removes_only_old_frames(local, clicks, tmp_path):
    episode, out = imported(local, clicks), tmp_path / "frames"
    local("render", episode, episode, "--out", out)
    (out / "notes.txt").write_text("mine")
    assert "--overwrite" in local("render", episode, "--out", out).err
    assert local("render", episode, "--out", out, "--overwrite").status == 0
    assert sorted(one.name for one in out.iterdir()) == ["episodes.json", "notes.txt", "traj_000"]
    assert "unknown suffix .mov" in local("render", episode, "--out", tmp_path / "a.mov").err


def test_a_server_gives_the_same_bytes_and_labels_lost_screens(local, clicks, tmp_path):
    episode = imported(local, clicks)
    with serving(tmp_path / "data") as url, httpx.Client(trust_env=False) as http:
        for suffix in ("mp4", "gif", "zip", "npz", "jsonl", "ipynb"):
            here, there = tmp_path / f"here.{suffix}", tmp_path / f"there.{suffix}"
            local("render", episode, "--out", here)
            local("render", episode, "--out", there, "--server", url)
            assert here.read_bytes() == there.read_bytes()
        address = f"{url}/api/v1/episodes/{episode}"
        frames, times = watch(http.get(f"{address}/video").content)
        assert "not recorded" in http.get(f"{address}/frames/1").text
        assert Image.open(io.BytesIO(http.get(f"{address}/frames/2").content)).size == (401, 201)
    assert times == [0, 0.5, 1]
    assert frames[0][100, 100] == pytest.approx(BLUE, abs=6)
    assert frames[1][5, 5] == pytest.approx([64] * 3, abs=6)
    assert np.load(tmp_path / "here.npz")["traj_000/recorded/screen"].tolist() == [1, 0, 1]
    assert "Video engine: PyAV, because" in (tmp_path / "server.log").read_text()
    scope = {}
    for cell in json.loads((tmp_path / "here.ipynb").read_text())["cells"][1:]:
        exec(cell["source"], scope)
    assert scope["part"]["x"] == 300


def test_the_servers_own_process_never_loads_torch(tmp_path):
    script = """
import sys
from rollscope_backend.store import open_store
from rollscope_backend.services.run_cache import RunCache
from rollscope_cli.server import create_api, load_settings
settings = load_settings()
print(create_api(RunCache(open_store(settings)), settings).state.render_queue.engine_in_words())
assert "torch" not in sys.modules
"""
    settings = environment(tmp_path, video_engine="auto")
    assert b", because " in subprocess.check_output([sys.executable, "-c", script], env=settings)
