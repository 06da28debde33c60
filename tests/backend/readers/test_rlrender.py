import io
import json
import pickle
import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image

from rollscope_backend.arrays import values_of
from rollscope_cli.demo.control.tensordicts import save_tensordict
from tests.support.readers import SAMPLES, read
from tests.support.site import counts

CASES = SAMPLES / "rlrender"


@pytest.fixture
def database_url():
    return None


@pytest.fixture
def copy(tmp_path):
    return lambda case: shutil.copytree(CASES / case / "input", tmp_path / case)


def series(episode):
    return {one.name: one for one in episode.series}


def pixels(result, image):
    return np.asarray(Image.open(io.BytesIO(result.media[image.blob])))


def write_sidecar(path, trajectories, fps=30, **config):
    config = {"out": path.name.removesuffix(".metadata.json"), **config}
    listed = [
        {"index": n, "num_steps": steps, "return": steps, "num_frames": steps + 1, "cameras": names}
        for n, (steps, names) in enumerate(trajectories)
    ]
    kind = config["out"].rpartition(".")[2]
    fields = {"torchrl_version": "0.14.1", "format": kind, "fps": fps, "config": config}
    path.write_text(json.dumps(fields | {"trajectories": listed}))


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])


@pytest.mark.parametrize("case", sorted(path.name for path in CASES.iterdir()))
def test_each_output_gives_the_producers_episodes_once(site, case):
    job = site.add_path(CASES / case / "input")
    expected = json.loads((CASES / case / "expected.json").read_text())["episodes"]
    assert (job.report.problems, job.report.skipped) == ([], [])
    assert counts(job) == (len(expected), 0, 0)
    for found, wanted in zip(site.episodes(), expected, strict=True):
        assert {key: found[key] for key in wanted} == pytest.approx(wanted, abs=1e-3)


def test_observations_end_with_the_final_state_and_one_hot_actions_are_indexes():
    path = CASES / "npz_discrete/input/rollouts.npz"
    episode, arrays = read(path).episodes[2], np.load(path)
    observations = values_of(series(episode)["observation"])
    assert np.array_equal(observations[:-1], arrays["traj_002/observation"])
    assert np.array_equal(observations[1:], arrays["traj_002/next.observation"])
    assert np.array_equal(
        values_of(series(episode)["action"])[:, 0], arrays["traj_002/action"][:, 1]
    )
    assert "one-hot" in episode.inferred["action"]


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("npz_plain_env", {"observation": (1, 42)}),
        ("npz_qpos", {"observation": (0, 28), "qpos": (0, 27)}),
        ("npz_nested_obs", {"robot.first": (0, 45), "robot.second": (0, 45)}),
    ],
)
def test_each_observation_starts_at_its_own_turn(case, expected):
    episode = read(CASES / case / "input/rollouts.npz").episodes[0]
    found = {s.name: (s.first_turn, s.rows) for s in episode.series if s.kind == "observation"}
    assert found == expected


def test_saved_pixels_are_the_first_state_and_then_each_next_one():
    path = CASES / "npz_pixels/input/rollouts.npz"
    result, arrays = read(path), np.load(path)
    shown = np.stack([pixels(result, image) for image in result.episodes[1].frames[0].images])
    assert np.array_equal(shown[0], arrays["traj_001/pixels"][0])
    assert np.array_equal(shown[1:], arrays["traj_001/next.pixels"])


def test_a_row_of_cells_is_ordered_by_trajectory_and_then_camera():
    episodes = read(CASES / "mp4_two_cameras/input").episodes
    assert [[(s.camera, s.clip.crop) for s in episode.frames] for episode in episodes] == [
        [("close", (0, 0, 124, 124)), ("wide", (124, 0, 124, 124))],
        [("close", (248, 0, 124, 124)), ("wide", (372, 0, 124, 124))],
    ]


@pytest.mark.parametrize(("layout", "columns"), [("grid", 3), ("horizontal", 6), ("vertical", 1)])
@pytest.mark.parametrize("fps", [24, 30, 60])
def test_gif_cells_show_their_own_step_though_frames_were_merged(tmp_path, layout, columns, fps):
    def shade(cell, step):
        return 40 * cell + step // 4

    lengths, frames = [5, 37, 20], []
    for step in range(38):
        mosaic = np.zeros((6 // columns * 4, columns * 6, 3), np.uint8)
        for cell in range(6):
            top, left = cell // columns * 4, cell % columns * 6
            mosaic[top : top + 4, left : left + 6] = shade(cell, min(step, lengths[cell // 2]))
        frames.append(Image.fromarray(mosaic))
    delay = round(1000 / fps)
    frames[0].save(tmp_path / "r.gif", save_all=True, append_images=frames[1:], duration=delay)
    listed = [(steps, ["a", "b"]) for steps in lengths]
    write_sidecar(tmp_path / "r.gif.metadata.json", listed, fps, camera_layout=layout)
    result = read(tmp_path)
    streams = [stream for episode in result.episodes for stream in episode.frames]
    assert len(streams) == 6
    for cell, stream in enumerate(streams):
        shown = [np.unique(pixels(result, image)).tolist() for image in stream.images]
        assert shown == [[shade(cell, step)] for step in range(lengths[cell // 2] + 1)]


@pytest.mark.parametrize(
    ("case", "part"),
    [
        ("mp4_tiled", "render.mp4.metadata.json"),
        ("mp4_tiled", "render"),
        ("npz_discrete", "rollouts.npz.metadata.json"),
        ("ipynb_report", "report.ipynb"),
    ],
)
def test_more_files_fill_in_the_same_episodes_and_fewer_take_nothing_away(site, case, part):
    folder = CASES / case / "input"
    site.add_path(folder / part)
    ids = site.values("id")
    assert counts(site.add_path(folder)) == (0, len(ids), 0)
    whole = site.episodes()
    assert site.values("id") == ids
    assert "unknown" not in site.values("outcome")
    for again in (folder / part, folder):
        assert counts(site.add_path(again)) == (0, 0, len(ids))
    assert site.episodes() == whole


def test_another_checkpoint_with_the_same_returns_is_another_run(site, copy):
    folder = copy("mp4_two_cameras")
    site.add_path(folder)
    sidecar = folder / "render.mp4.metadata.json"
    sidecar.write_text(sidecar.read_text().replace('"sha256": "', '"sha256": "0'))
    assert counts(site.add_path(folder)) == (2, 0, 0)


def test_files_renamed_together_and_zipped_are_still_joined(site, copy, tmp_path):
    folder = copy("mp4_tiled")
    for path in list(folder.iterdir()):
        path.rename(folder / path.name.replace("render", "best"))
    job = site.add_path(tmp_path / shutil.make_archive(tmp_path / "all", "zip", folder))
    assert job.report.problems == []
    assert site.values("frames") == [45, 36, 36]
    assert site.values("outcome") == ["truncated", "completed", "completed"]


def test_recorded_folders_are_found_relative_to_the_sidecar(site, copy):
    folder = copy("mp4_tiled")
    fields = json.loads((folder / "render.mp4.metadata.json").read_text())
    fields["config"] |= {"metadata": "/home/user/project/logs/m.json", "artifact_dir": "kept"}
    (folder / "render.mp4.metadata.json").unlink()
    (folder / "render").rename(folder / "kept")
    (folder / "logs").mkdir()
    (folder / "logs/m.json").write_text(json.dumps(fields))
    assert counts(site.add_path(folder)) == (3, 0, 0)
    assert site.values("frames") == [45, 36, 36]
    assert site.values("outcome") == ["truncated", "completed", "completed"]


@pytest.mark.parametrize(
    ("case", "name", "frames"),
    [
        ("mp4_separate", "render_traj_001_default.mp4", [33, 0, 42]),
        ("gif_tiled", "render.gif", [0, 0]),
        ("npz_nested_obs", "rollouts.npz", [0, 0]),
        ("mp4_tiled", "render/rollouts/traj_001.pt", [45, 36, 36]),
    ],
)
def test_a_cut_off_file_is_named_and_the_rest_is_kept_until_it_is_mended(
    site, copy, case, name, frames
):
    folder = copy(case)
    cut(folder / name)
    [problem] = site.add_path(folder).report.problems
    assert problem.file.endswith(name)
    assert "cut off" in problem.cause
    assert site.values("frames") == frames
    shutil.copy(CASES / case / "input" / name, folder / name)
    job = site.add_path(folder)
    assert (job.report.new, job.report.problems) == (0, [])
    assert job.report.updated


def test_a_pickle_that_names_another_global_is_refused_and_never_run(site, copy, tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    folder = copy("mp4_tiled")
    with zipfile.ZipFile(folder / "render/rollouts/traj_001.pt", "w") as archive:
        archive.writestr("traj_001/data.pkl", pickle.dumps(Touch(), 2))
        archive.writestr("traj_001/version", "3")
    [problem] = site.add_path(folder).report.problems
    assert problem.file.endswith("traj_001.pt")
    assert "io.open" in problem.cause
    assert not (tmp_path / "ran").exists()
    assert site.values("outcome") == ["truncated", "unknown", "completed"]


def test_files_of_another_run_are_not_shown_as_this_ones(site, copy):
    folder = copy("mp4_tiled")
    shutil.copy(CASES / "mp4_two_cameras/input/render.mp4", folder)
    shutil.copy(folder / "render/rollouts/traj_000.pt", folder / "render/rollouts/traj_002.pt")
    problems = site.add_path(folder).report.problems
    assert ["another run" in problem.cause for problem in problems] == [True, True]
    assert site.values("frames") == [0, 0, 0]
    assert site.values("reward") == [44, 35, 35]


def test_a_missing_png_leaves_a_gap_at_its_own_step(copy):
    folder = copy("frames_two_cameras") / "frames"
    (folder / "traj_000/wide/000003.png").unlink()
    (folder / "config.json").unlink()
    result = read(folder)
    assert result.episodes[0].frames[1].images.index(None) == 3
    assert ["000003.png" in problem.cause for problem in result.problems] == [True]


def test_lone_rollouts_that_are_equal_all_count(site, tmp_path):
    flags = np.array([[False], [True]])
    after = {"reward": np.array([[1.5], [2]]), "done": flags, "terminated": flags}
    (tmp_path / "rollouts").mkdir()
    for name in ("traj_000.pt", "traj_001.pt"):
        save_tensordict({"action": np.zeros((2, 1)), "next": after}, tmp_path / "one.pt")
        (tmp_path / "one.pt").rename(tmp_path / "rollouts" / name)
    site.add_path(tmp_path / "rollouts")
    assert (site.values("reward"), site.values("outcome")) == ([3.5] * 2, ["completed"] * 2)
