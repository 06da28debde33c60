import io
import json
import shutil

import h5py
import numpy as np
import pyarrow as pa
import pytest
from PIL import Image
from pyarrow import dataset as tables

from rollscope_backend.arrays import values_of
from tests.support.readers import SAMPLES, read
from tests.support.site import counts

MINARI = SAMPLES / "gym/minari_hdf5/input/demo/random-v0/data"
VIDEOS = SAMPLES / "gym/gymnasium_record_video/input/videos"


@pytest.fixture
def database_url():
    return None


@pytest.fixture
def hdf5(tmp_path):
    return shutil.copytree(MINARI, tmp_path / "dataset") / "main_data.hdf5"


def test_minari_episodes_have_the_producers_returns_and_one_more_observation():
    episodes = read(MINARI).episodes
    assert [e.reward for e in episodes] == [22, 22, 15, 22]
    assert [e.outcome for e in episodes] == ["truncated", "truncated", "completed", "truncated"]
    rows = {one.name: one.rows for one in episodes[2].series}
    assert rows == {"reward": 15, "actions": 15, "observations": 16}
    assert episodes[0].task == "CartPole-v1"


def test_a_grown_dataset_adds_only_its_new_episodes(site, hdf5):
    site.add_path(hdf5.parent)
    with h5py.File(hdf5, "a") as root:
        root.copy("episode_2", "episode_10")
    assert counts(site.add_path(hdf5.parent)) == (1, 0, 4)


@pytest.mark.parametrize("kind", ["link", "soft", "storage", "virtual", "unwritten", "cycle"])
def test_hdf5_gives_only_what_the_file_itself_holds(hdf5, tmp_path, kind):
    with h5py.File(tmp_path / "other.h5", "w") as other:
        other["values"] = np.full(22, 7.0)
    np.full(22, 7.0).tofile(tmp_path / "other.bin")
    with h5py.File(hdf5, "a") as root:
        episode = root["episode_1"]
        del episode["rewards"]
        root["outside"] = link = h5py.ExternalLink(tmp_path / "other.h5", "values")
        if kind == "storage":
            episode.create_dataset("rewards", (22,), "f8", external=str(tmp_path / "other.bin"))
        elif kind == "virtual":
            layout = h5py.VirtualLayout((22,), "f8")
            layout[:] = h5py.VirtualSource(tmp_path / "other.h5", "values", (22,))
            episode.create_virtual_dataset("rewards", layout)
        elif kind == "unwritten":
            episode.create_dataset("rewards", (10**12,), "f8", chunks=(1000,))
        else:
            episode["rewards"] = {"link": link, "soft": h5py.SoftLink("/outside")}.get(
                kind, episode
            )
    result = read(hdf5.parent)
    assert [episode.reward for episode in result.episodes] == [22, 15, 22]
    [problem] = result.problems
    cause = {"link": "link", "soft": "link", "unwritten": "not hold", "cycle": "itself"}
    assert problem.cause.startswith("episode 1: ")
    assert cause.get(kind, "another file") in problem.cause


def test_a_cut_off_hdf5_file_says_so(hdf5):
    hdf5.write_bytes(hdf5.read_bytes()[:30_000])
    [problem] = read(hdf5.parent).problems
    assert "cut off" in problem.cause


def test_jpeg_observations_become_a_camera(hdf5):
    rows = np.empty(16, object)
    for step in range(16):
        Image.new("L", (32 + step, 32), step).save(out := io.BytesIO(), "JPEG")
        rows[step] = np.frombuffer(out.getvalue(), np.uint8)
    with h5py.File(hdf5, "a") as root:
        del root["episode_2/observations"]
        root.create_dataset("episode_2/observations/top", data=rows, dtype=h5py.vlen_dtype("u1"))
    [stream] = read(hdf5.parent).episodes[2].frames
    assert (stream.camera, [image.width for image in stream.images]) == ("top", [*range(32, 48)])


@pytest.mark.parametrize("kind", ["arrow", "parquet"])
def test_the_padding_row_of_a_table_is_not_a_step(tmp_path, kind):
    position = pa.FixedSizeListArray.from_arrays(np.arange(6.0), 2)
    columns = {
        "episode_id": [0, 0, 0],
        "observations": pa.StructArray.from_arrays([position], ["position"]),
        "actions": [1, 2, 0],
        "rewards": [0.5, 2, 0],
        "terminations": [False, True, False],
        "truncations": [False] * 3,
    }
    tables.write_dataset(pa.table(columns), tmp_path, format=kind, partitioning=["episode_id"])
    metadata = {"total_episodes": 1, "data_format": kind, "minari_version": "0.5.4"}
    (tmp_path / "metadata.json").write_text(json.dumps(metadata))
    [episode] = read(tmp_path).episodes
    assert (episode.turns, episode.reward, episode.outcome) == (2, 2.5, "completed")
    assert {one.name: values_of(one).tolist() for one in episode.series} == {
        "reward": [[0.5], [2]],
        "actions": [[1], [2]],
        "observations.position": [[0, 1], [2, 3], [4, 5]],
    }


def test_recorded_videos_are_unscored_and_equal_ones_all_count(site, tmp_path):
    folder = shutil.copytree(VIDEOS, tmp_path / "videos")
    content = (folder / "rl-video-episode-0.mp4").read_bytes()
    (folder / "rl-video-episode-8.mp4").write_bytes(content)
    (folder / "rl-video-episode-27.mp4").write_bytes(content[:-900])
    [problem] = site.add_path(folder).report.problems
    assert problem.file.endswith("27.mp4")
    assert "cut off" in problem.cause
    assert [(e["turns"], e["frames"], e["reward"]) for e in site.episodes()] == [(22, 23, None)] * 3
    assert counts(site.add_path(folder)) == (0, 0, 3)


def test_a_video_begun_at_a_step_is_partial(tmp_path):
    shutil.copy(VIDEOS / "rl-video-episode-0.mp4", tmp_path / "rl-video-step-200.mp4")
    assert [episode.partial for episode in read(tmp_path).episodes] == [True]
