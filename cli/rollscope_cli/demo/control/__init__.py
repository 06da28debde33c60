"""Four checkpoints of a cart-pole policy, as `rlrender --save-rollout` writes them."""

import json
from collections.abc import Iterable
from pathlib import Path
from random import Random
from typing import Any

import av
import numpy as np
from PIL import Image

from rollscope_cli.demo.control import cartpole, scenes
from rollscope_cli.demo.control.tensordicts import save_tensordict

MAX_STEPS = 100
TRAJECTORIES = 4
SKILL_BY_STEP = {0: 0.0, 100: 0.25, 200: 0.5, 300: 1.0}


def write(folder: Path) -> None:
    for step, skill in SKILL_BY_STEP.items():
        rng = Random(step)
        name = f"step_{step}"
        (folder / name / "rollouts").mkdir(parents=True)
        summaries = []
        for index in range(TRAJECTORIES):
            rollout = cartpole.play(rng, skill, MAX_STEPS)
            save_tensordict(_tensors(rollout), folder / name / "rollouts" / f"traj_{index:03d}.pt")
            for camera, draw in scenes.CAMERAS.items():
                video = folder / f"{name}_traj_{index:03d}_{camera}.mp4"
                _encode(map(draw, rollout.states), video)
            summaries.append(
                {
                    "index": index,
                    "num_steps": len(rollout.rewards),
                    "num_frames": len(rollout.states),
                    "return": float(np.sum(rollout.rewards, dtype=np.float32)),
                    "cameras": sorted(scenes.CAMERAS),
                }
            )
        config = _config(name, step)
        shared = {key: config[key] for key in ("format", "fps", "env", "policy", "max_steps")}
        sidecar = {**shared, "config": config, "trajectories": summaries}
        _write_json(folder / name / "config.json", config)
        _write_json(folder / f"{name}.mp4.metadata.json", sidecar | {"torchrl_version": "scripted"})


def _config(name: str, seed: int) -> dict[str, Any]:
    return {
        "ckpt": f"checkpoints/{name}.pt",
        "policy": "scripted:make_policy",
        "env": "scripted:make_env",
        "env_kwargs": {"env_id": "ScriptedCartPole"},
        "format": "mp4",
        "out": f"{name}.mp4",
        "camera_layout": "separate",
        "fps": float(cartpole.FPS),
        "num_trajs": TRAJECTORIES,
        "max_steps": MAX_STEPS,
        "mujoco_qpos_key": "qpos",
        "save_rollout": True,
        "seed": seed,
    }


def _tensors(rollout: cartpole.Rollout) -> dict[str, Any]:
    states = np.array(rollout.states, np.float32)
    never = np.zeros((len(rollout.rewards), 1), bool)
    last = never.copy()
    last[-1] = True
    return {
        "observation": states[:-1],
        "qpos": states[:-1, [0, 2]],
        "action": np.array(rollout.actions, np.float32)[:, None],
        **dict.fromkeys(("done", "terminated", "truncated"), never),
        "next": {
            "observation": states[1:],
            "reward": np.array(rollout.rewards, np.float32)[:, None],
            "done": last,
            "terminated": last if rollout.fell else never,
            "truncated": last if len(never) == MAX_STEPS else never,
        },
    }


def _encode(images: Iterable[Image.Image], path: Path) -> None:
    # One thread, so that the bytes do not depend on the machine's number of cores.
    options = {"preset": "ultrafast", "crf": "20", "g": "15", "threads": "1"}
    with av.open(path, "w", options={"movflags": "+faststart"}) as video:
        stream = video.add_stream("libx264", cartpole.FPS, options)
        stream.codec_context.width, stream.codec_context.height = scenes.SIZE
        stream.codec_context.pix_fmt = "yuv420p"
        converter = av.video.reformatter.VideoReformatter()
        for image in images:
            frame = av.VideoFrame.from_ndarray(np.asarray(image), "rgb24")
            video.mux(stream.encode(converter.reformat(frame, format="yuv420p")))
        video.mux(stream.encode())


def _write_json(path: Path, value: dict[str, Any]) -> None:
    path.write_text(json.dumps(value, indent=2, sort_keys=True) + "\n", encoding="utf-8")
