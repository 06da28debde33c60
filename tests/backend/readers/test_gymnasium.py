import importlib
import io
import json
import random
import shutil
import struct
import sys
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
from PIL import Image
from pyarrow import dataset as tables

from rollscope_backend.arrays import values_of
from rollscope_backend.readers.formats.minari import storages
from rollscope_backend.readers.io.hdf5.with_pyfive import (
    arrays_in,
    attributes_of,
    group_in,
    open_hdf5,
)
from tests.support.readers import SAMPLES, read
from tests.support.site import counts

MINARI = SAMPLES / "gym/minari_hdf5/input/demo/random-v0/data"
VIDEOS = SAMPLES / "gym/gymnasium_record_video/input/videos"


@pytest.fixture
def database_url():
    return None


only_pyfive = pytest.mark.parametrize("hdf5", ["pyfive"], indirect=True)


@pytest.fixture
def h5py():
    """The library that Minari writes with."""
    if sys.version_info >= (3, 15):
        return pytest.importorskip("h5py", reason="h5py has no wheel for this Python")
    return importlib.import_module("h5py")


@pytest.fixture(params=["h5py", "pyfive"])
def hdf5(request, tmp_path, monkeypatch):
    """A dataset's file, read with each library in turn."""
    request.getfixturevalue("h5py")
    module = importlib.import_module(f"rollscope_backend.readers.io.hdf5.with_{request.param}")
    monkeypatch.setattr(storages, "hdf5_module", lambda: module)
    return shutil.copytree(MINARI, tmp_path / "dataset") / "main_data.hdf5"


def test_minari_episodes_have_the_producers_returns_and_one_more_observation():
    episodes = read(MINARI).episodes
    assert [e.reward for e in episodes] == [22, 22, 15, 22]
    assert [e.outcome for e in episodes] == ["truncated", "truncated", "completed", "truncated"]
    rows = {one.name: one.rows for one in episodes[2].series}
    assert rows == {"reward": 15, "actions": 15, "observations": 16}
    assert episodes[0].task == "CartPole-v1"


def test_a_grown_dataset_adds_only_its_new_episodes(site, hdf5, h5py):
    site.add_path(hdf5.parent)
    with h5py.File(hdf5, "a") as root:
        root.copy("episode_2", "episode_10")
    assert counts(site.add_path(hdf5.parent)) == (1, 0, 4)


@pytest.mark.parametrize(
    "kind", ["link", "soft", "storage", "virtual", "unwritten", "empty", "cycle"]
)
def test_hdf5_gives_only_what_the_file_itself_holds(hdf5, h5py, tmp_path, kind):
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
        elif kind == "empty":
            episode.create_dataset("rewards", (22,), "f8")
        else:
            episode["rewards"] = {"link": link, "soft": h5py.SoftLink("/outside")}.get(
                kind, episode
            )
    result = read(hdf5.parent)
    assert [episode.reward for episode in result.episodes] == [22, 15, 22]
    [problem] = result.problems
    cause = {"link": "link", "soft": "link", "cycle": "itself"}
    cause |= dict.fromkeys(["unwritten", "empty"], "not hold")
    assert problem.cause.startswith("episode 1: ")
    assert cause.get(kind, "another file") in problem.cause


def test_a_cut_off_hdf5_file_says_so(hdf5):
    hdf5.write_bytes(hdf5.read_bytes()[:30_000])
    [problem] = read(hdf5.parent).problems
    assert "cut off" in problem.cause


@pytest.mark.parametrize("track_order", [False, True])
@pytest.mark.parametrize(
    "storage", [{}, {"chunks": True}, {"compression": "gzip", "shuffle": True}]
)
@only_pyfive
def test_hdf5_values_types_and_order_are_those_of_h5py(hdf5, h5py, storage, track_order):
    """Release 0.1.0 read with h5py. Any difference would revise an episode on its next import."""
    ragged = np.array([np.arange(size, dtype="u1") for size in (3, 0, 5000)], object)
    datasets = {
        "rewards": ([0.5, 2.0], None),
        "terminations": ([False, True], None),
        "observations/z": (np.arange(90_000, dtype="f4").reshape(3, -1), None),
        "observations/größe/höhe": (np.arange(3, dtype=">i2"), None),
        "observations/äußere": (np.ones((3, 2), "f2"), None),
        "observations/camera": (ragged, h5py.vlen_dtype("u1")),
        "actions/_index_0": (["né", ""], h5py.string_dtype()),
        "infos/none": (np.zeros(0, bool), None),
        **{f"infos/key_{number}": ([number], None) for number in range(12)},
    }
    attributes = {"seed": 2**64 - 1, "on": True, "options/name": "né", "blank": "", "id": 4}
    attributes |= {"flags": [True, False], "words": ["a", "b"], "f": 0.1}
    with h5py.File(hdf5, "a") as root:
        episode = root.create_group("episode_4", track_order=track_order)
        episode.attrs.update(attributes)
        episode["scalar"] = True
        for name, (values, dtype) in datasets.items():
            episode.create_dataset(name, data=values, dtype=dtype, **storage)
        pending, arrays = list(episode.values()), {}
        for member in pending:
            if isinstance(member, h5py.Group):
                pending += member.values()
            else:
                arrays[member.name.removeprefix("/episode_4/").replace("/", ".")] = member[()]
        order = list(episode.attrs)

    file = SimpleNamespace(open=lambda: hdf5.open("rb"))
    with open_hdf5(file) as root:
        episode = group_in(root, "episode_4")
        found, found_attributes = arrays_in(episode), attributes_of(episode)
    assert list(found) == list(arrays)
    for name, values in arrays.items():
        assert (found[name].dtype, found[name].shape) == (values.dtype, values.shape), name
        np.testing.assert_equal(found[name].tolist(), values.tolist(), name)
    attributes |= {"words": "['a' 'b']"}
    assert json.dumps(found_attributes) == json.dumps({name: attributes[name] for name in order})


@only_pyfive
def test_an_hdf5_header_that_continues_into_itself_is_refused(hdf5, h5py):
    h5py.File(hdf5, "w", track_order=True).close()
    content = bytearray(hdf5.read_bytes())
    root = content.index(b"OHDR")
    # A block of 32 bytes: a continuation message that points at the block, padding and a checksum.
    continuation = struct.pack("<BHBHQQ", 0x10, 16, 0, 0, len(content), 32)
    header = b"OHDR" + bytes([2, 0b100, len(continuation)]) + continuation
    content[root : root + len(header)] = header
    hdf5.write_bytes(content + (b"OCHK" + continuation).ljust(32, b"\0"))
    [problem] = read(hdf5.parent).problems
    assert "loop" in problem.cause


@pytest.mark.filterwarnings("ignore:Attribute ")
@only_pyfive
def test_damaged_hdf5_gives_an_episode_or_a_problem_and_no_crash(hdf5):
    whole, rng, damaged = hdf5.read_bytes(), random.Random(0), 0
    used = [place for place, byte in enumerate(whole) if byte and place >= 8]
    for _ in range(40):
        content = bytearray(whole)
        for place in rng.sample(used, 20):
            content[place] = rng.randrange(256)
        hdf5.write_bytes(content)
        result = read(hdf5.parent)
        assert result.problems or len(result.episodes) == 4
        damaged += any("damaged" in problem.cause for problem in result.problems)
    assert damaged


@pytest.mark.parametrize("hdf5", ["h5py"], indirect=True)
def test_lzf_compression_is_read_with_h5py(hdf5, h5py):
    before = read(hdf5.parent).episodes[0].reward
    with h5py.File(hdf5, "a") as root:
        rewards = root["episode_0"].pop("rewards")[()]
        root["episode_0"].create_dataset("rewards", data=rewards, compression="lzf")
    assert read(hdf5.parent).episodes[0].reward == before


def test_jpeg_observations_become_a_camera(hdf5, h5py):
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
