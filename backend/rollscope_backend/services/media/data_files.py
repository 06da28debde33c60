"""Episodes as data: npz and JSONL."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from rollscope import wire
from rollscope.model import POLICY_ROLE, FrameStream, Message
from rollscope_backend.arrays import values_of
from rollscope_backend.services.media.plans import ExportPlan, PlannedEpisode
from rollscope_backend.services.media.zip_writer import member, safe_names, trajectory
from rollscope_renderers.frames import FrameSource, fps_of
from rollscope_renderers.mosaic import on_black

_FIELDS = (
    *("train_step", "split", "task", "task_text", "reward", "outcome", "stop_reason"),
    *("success", "partial", "metrics", "info", "inferred"),
)


def describe(plan: ExportPlan) -> dict[str, Any]:
    episodes = [_summary(index, planned, plan) for index, planned in enumerate(plan.episodes)]
    return {"rollscope_export": 1, "episodes": episodes}


def _messages_by_turn(planned: PlannedEpisode) -> dict[int, list[Message]]:
    """Turn N has action N and what came before it."""
    turns, turn = defaultdict(list), 0
    for message in planned.episode.messages:
        turns[turn].append(message)
        turn += message.role == POLICY_ROLE
    return dict(turns)


def write_jsonl(plan: ExportPlan, out: Path) -> None:
    with out.open("wb") as file:
        file.write(wire.encode({"type": "metadata", "rollscope_export": 1}) + b"\n")
        for index, planned in enumerate(plan.episodes):
            file.write(wire.encode({"type": "episode", **_summary(index, planned, plan)}) + b"\n")
            file.writelines(wire.encode(turn) + b"\n" for turn in _turns(planned))


def write_npz(
    plan: ExportPlan, out: Path, frame_source_of: Callable[[FrameStream], FrameSource] | None
) -> None:
    """Pixels are written only if a source of frames is given."""
    with ZipFile(out, "w", ZIP_DEFLATED) as archive:

        def save(name: str, values: NDArray[Any]) -> None:
            with member(archive, f"{name}.npy") as file:
                npy.write_array(file, values, allow_pickle=False)

        save("metadata", np.array(wire.encode(describe(plan)).decode()))
        for index, planned in enumerate(plan.episodes):
            folder, episode = trajectory(index), planned.episode
            for key, series in zip(_series_keys(planned), episode.series, strict=True):
                save(f"{folder}/{key}", values_of(series))
            if episode.messages:
                save(f"{folder}/messages", np.array(wire.encode(episode.messages).decode()))
                rewards = [one.reward for one in episode.messages if one.role == POLICY_ROLE]
                if any(reward is not None for reward in rewards):
                    save(f"{folder}/turn_reward", np.array(rewards, np.float64))
            for key, stream in zip(camera_keys(planned), planned.streams, strict=True):
                if frame_source_of:
                    _save_pixels(archive, f"{folder}/pixels/{key}.npy", frame_source_of(stream))
                    recorded = [bool(image) for image in stream.images] or [True] * stream.length
                    save(f"{folder}/recorded/{key}", np.array(recorded))


def camera_keys(planned: PlannedEpisode) -> list[str]:
    return safe_names(stream.camera for stream in planned.streams)


def _series_keys(planned: PlannedEpisode) -> list[str]:
    ours = ["messages", "turn_reward"]
    return safe_names([*ours, *(series.name for series in planned.episode.series)])[len(ours) :]


def _save_pixels(archive: ZipFile, name: str, frame_source: FrameSource) -> None:
    """Frame by frame, since the whole array may not fit in memory."""
    size = frame_source.size
    shape = (frame_source.stream.length, size[1], size[0], 3)
    with member(archive, name) as file:
        npy.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": False, "shape": shape})
        for frame in frame_source.frames():
            file.write(on_black(frame, size).tobytes())


def _summary(index: int, planned: PlannedEpisode, plan: ExportPlan) -> dict[str, Any]:
    episode = planned.episode
    return {
        "key": trajectory(index),
        "id": planned.id,
        "run": planned.run,
        "turns": planned.turns,
        **{name: getattr(episode, name) for name in _FIELDS},
        "series": {
            key: {
                "name": one.name,
                "kind": one.kind,
                "first_turn": one.first_turn,
                "labels": one.labels,
            }
            for key, one in zip(_series_keys(planned), episode.series, strict=True)
        },
        "cameras": {
            key: {"name": one.camera, "frames": one.length, "fps": plan.query.fps or fps_of(one)}
            for key, one in zip(camera_keys(planned), planned.streams, strict=True)
        },
    }


def _turns(planned: PlannedEpisode) -> Iterator[dict[str, Any]]:
    messages = _messages_by_turn(planned)
    tables = [
        (key, series.first_turn, values_of(series))
        for key, series in zip(_series_keys(planned), planned.episode.series, strict=True)
    ]
    cameras = list(zip(camera_keys(planned), planned.streams, strict=True))
    ends = [first + len(values) for _, first, values in tables]
    ends += [stream.length for stream in planned.streams] + [turn + 1 for turn in messages]
    for turn in range(max(ends, default=0)):
        yield {
            "type": "turn",
            "id": planned.id,
            "turn": turn,
            "series": {
                key: values[turn - first].tolist() if 0 <= turn - first < len(values) else None
                for key, first, values in tables
            },
            "cameras": [
                key for key, one in cameras if turn < one.length and (one.clip or one.images[turn])
            ],
            "messages": messages.get(turn, []),
        }
