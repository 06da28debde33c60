import base64
import io
import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from zipfile import ZipFile

import numpy as np
import pytest
from PIL import Image

from rollscope import Entry, Episode, FrameStream, Reader
from rollscope.model import Clip
from rollscope_backend.arrays import series_of
from rollscope_backend.readers.registry import readers
from tests.support.site import Site
from tests.support.videos import film, number_in, numbered_frame, watch


class TwoCells(Reader):
    """The video's left half counts from 0, and its right half from 100."""

    name = title = "two-cells"

    def recognises(self, file):
        return file.name.endswith("cells.mp4")

    def read(self, file, options):
        video = file.video()
        left, right = (0, 0, 64, 32), (64, 0, 64, 32)
        cameras = [
            FrameStream(camera="front", clip=Clip(video, 20, 0, left), fps=12.5),
            FrameStream(camera="../side", clip=Clip(video, 20, 0, right), fps=12.5),
        ]
        series = [
            series_of("reward", "reward", np.array([0.5, np.nan] + [1.0] * 17)),
            series_of("qpos", "observation", np.arange(38.0).reshape(19, 2), first_turn=1),
        ]
        yield Entry(Episode(reward=1.5, turns=19, frames=cameras, series=series), b"0")
        late = FrameStream(camera="front", clip=Clip(video, 5, 10, right))
        yield Entry(Episode(reward=2, turns=4, frames=[late]), b"1")
        yield Entry(Episode(reward=3), b"2")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("media"), None, video_engine="pyav")
    frames = [np.hstack([numbered_frame(n), numbered_frame(100 + n)]) for n in range(20)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(readers(), TwoCells.name, TwoCells())
        site.add_path(film(site.folder / "cells.mp4", frames, 25, "mpeg4"), format=TwoCells.name)
    site.long, site.short, site.blind = site.values("id", sort="reward")
    with closing(site.client), closing(site.http.app.routes[-1].app.state.render_queue):
        yield site


def fetch(site, path, **params):
    response = site.http.get(path, params=params)
    assert response.status_code == 200, response.text
    return response.content


def cells(frame):
    rows = np.vsplit(frame, frame.shape[0] // 32)
    return [[number_in(cell) for cell in np.hsplit(row, frame.shape[1] // 64)] for row in rows]


def test_video_is_the_episodes_own_cell_and_frames_at_its_own_rate(site):
    frames, times = watch(fetch(site, f"episodes/{site.short}/video"))
    assert [cells(frame) for frame in frames] == [[[n]] for n in range(110, 115)]
    assert times == pytest.approx([n / 25 for n in range(5)])
    frames, times = watch(fetch(site, f"episodes/{site.long}/video", camera="../side"))
    assert [number_in(frame) for frame in frames] == list(range(100, 120))
    assert times[10] == pytest.approx(0.8)


def test_video_is_served_in_ranges(site):
    whole = fetch(site, f"episodes/{site.long}/video")
    part = site.http.get(f"episodes/{site.long}/video", headers={"Range": "bytes=100-199"})
    assert (part.status_code, part.content) == (206, whole[100:200])
    assert part.headers["Content-Type"] == "video/mp4"


def test_a_frame_and_its_thumbnail_are_exact(site):
    for width, size in ({}, (64, 32)), ({"width": 32}, (32, 16)):
        picture = Image.open(io.BytesIO(fetch(site, f"episodes/{site.short}/frames/3", **width)))
        assert (picture.size, number_in(picture)) == (size, 113)


def test_what_is_not_there_is_explained(site):
    assert "frames 0 to 4" in site.get(f"episodes/{site.short}/frames/5", 404)["detail"]
    assert "frames 0 to 4" in site.get(f"episodes/{site.short}/frames/-1", 404)["detail"]
    assert "only front" in site.get(f"episodes/{site.short}/video", 404, camera="x")["detail"]
    assert "no images" in site.get(f"episodes/{site.blind}/video", 404)["detail"]
    assert "npz" in site.get("render", 400, id=site.blind)["detail"]
    assert "fps" in site.get("render", 400, id=site.long, fps="nan")["detail"]


def test_a_workers_error_reaches_the_caller_and_is_not_kept(site):
    (blob,) = site.files_in("blobs")
    aside = blob.rename(site.folder / "aside")
    assert "is missing" in site.get("render", 404, id=site.short, fps=7)["detail"]
    aside.rename(blob)
    assert len(watch(fetch(site, "render", id=site.short, fps=7))[0]) == 5


@pytest.mark.parametrize(
    ("layout", "last"),
    [
        ("single", [[19, 119], [114, 0]]),
        ("grid", [[19, 119], [114, 0]]),
        ("horizontal", [[19, 119, 114]]),
        ("vertical", [[19], [119], [114]]),
    ],
)
def test_episodes_play_side_by_side_and_the_shorter_freezes(site, layout, last):
    ids = [site.long, site.short]
    frames, times = watch(fetch(site, "render", id=ids, camera_layout=layout, fps=10))
    assert (len(frames), cells(frames[-1]), times[-1]) == (20, last, pytest.approx(1.9))


def test_separate_cameras_come_as_a_zip_with_harmless_names(site):
    query = {"id": site.long, "format": "gif", "camera_layout": "separate"}
    response = site.http.get("render", params=query)
    assert response.headers["Content-Disposition"] == f'attachment; filename="{site.long}.zip"'
    archive = ZipFile(io.BytesIO(response.content))
    assert archive.namelist() == ["traj_000_front.gif", "traj_000__side.gif"]
    assert number_in(watch(archive.read("traj_000__side.gif"))[0][7]) == 107


def test_npz_has_the_series_and_the_chosen_cameras_pixels(site):
    content = fetch(site, "render", id=[site.blind, site.long], format="npz", camera="front")
    arrays = np.load(io.BytesIO(content))
    assert arrays["traj_001/qpos"][18].tolist() == [36, 37]
    assert [number_in(frame) for frame in arrays["traj_001/pixels/front"]] == list(range(20))
    assert "traj_001/pixels/_side" not in arrays
    assert [one["reward"] for one in json.loads(arrays["metadata"].item())["episodes"]] == [3, 1.5]


def test_jsonl_puts_each_value_at_its_turn(site):
    lines = fetch(site, "render", id=site.long, format="jsonl").splitlines()
    turns = [row["series"] for row in map(json.loads, lines) if row["type"] == "turn"]
    assert len(turns) == 20
    assert turns[:2] == [{"reward": [0.5], "qpos": None}, {"reward": [None], "qpos": [0, 1]}]
    assert turns[19] == {"reward": None, "qpos": [36, 37]}


def test_notebook_runs_and_plays_the_episode(site, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    scope = {}
    for cell in json.loads(fetch(site, "render", id=site.long, format="ipynb"))["cells"]:
        if cell["cell_type"] == "code":
            exec(cell["source"], scope)
    ((_, turns, values),) = scope["curves"]["qpos"]
    assert (turns[0], values[0].tolist()) == (1, [0, 1])
    video = re.search(r'base64,([^"]+)', scope["Videos"]()._repr_html_())[1]
    assert cells(watch(base64.b64decode(video))[0][3]) == [[3, 103]]


def test_identical_requests_share_one_render(site):
    def ask(_):
        return site.http.get("render", params={"id": site.long, "fps": 3}).headers["ETag"]

    with ThreadPoolExecutor(8) as pool:
        assert len({*pool.map(ask, range(8)), ask(None)}) == 1  # It holds the time of writing.
