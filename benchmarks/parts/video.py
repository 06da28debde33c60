"""Encoding time against the ffmpeg program, and peak memory against length, for each engine."""

import multiprocessing
import os
import shutil
import subprocess
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from benchmarks.bench import Bench
from benchmarks.table import Figure, MissingError, Row
from benchmarks.timing import interleaved_medians, wall
from benchmarks.usage import watching
from rollscope_renderers.engine import CRF, PRESET, X264_PARAMS, EngineChoice, Frame, load_engine

WIDTH, HEIGHT, FPS = 640, 480, 30
SHORT, LONG, ROUNDS = 300, 3000, 5
TIME_LIMIT, MEMORY_LIMIT = 1.5, 1.1


def scene(count: int) -> Iterator[Frame]:
    """A pan across a textured field, made frame by frame."""
    # Small types, or making it would set the peak that is being measured.
    y, x = np.indices((HEIGHT, 2 * WIDTH), np.uint16)
    noise = np.random.default_rng(0).integers(0, 12, x.shape, np.uint8)
    field = (np.stack([x // 3, y // 2, (x + y) // 5], -1) + noise[..., None]).astype(np.uint8)
    for number in range(count):
        left = 3 * number % WIDTH
        yield field[:, left : left + WIDTH].copy()


def run_ffmpeg(raw: Path, out: Path) -> None:
    source = f"-f rawvideo -pix_fmt rgb24 -s {WIDTH}x{HEIGHT} -r {FPS}"
    settings = (
        f"-c:v libx264 -pix_fmt yuv420p -crf {CRF} -preset {PRESET} "
        f"-x264-params {X264_PARAMS} -movflags +faststart"
    )
    command = ["ffmpeg", "-v", "error", "-y", *source.split(), "-i", str(raw), *settings.split()]
    subprocess.run([*command, str(out)], check=True)


def seconds(choice: EngineChoice, folder: Path) -> list[float]:
    """Ours and ffmpeg's. Both read the same raw file, by turns."""
    engine, _ = load_engine(choice)
    raw = folder / "frames.rgb"
    with raw.open("wb") as file:
        file.writelines(frame.tobytes() for frame in scene(SHORT))

    def ours() -> float:
        frames = np.memmap(raw, shape=(SHORT, HEIGHT, WIDTH, 3))
        return wall(lambda: engine.encode(frames, FPS, folder / "ours.mp4"))[1]

    def theirs() -> float:
        return wall(lambda: run_ffmpeg(raw, folder / "theirs.mp4"))[1]

    return interleaved_medians([ours, theirs], ROUNDS)


def peak_megabytes(choice: EngineChoice, count: int, folder: Path) -> float:
    with watching(os.getpid()) as usage:
        load_engine(choice)[0].encode(scene(count), FPS, folder / "ours.mp4")
    return usage.megabytes


def measure(bench: Bench) -> Iterator[Row]:
    if not shutil.which("ffmpeg"):
        raise MissingError("the ffmpeg program is not installed")
    choices: list[EngineChoice] = ["pyav", "torchcodec"] if find_spec("torchcodec") else ["pyav"]
    spawn = multiprocessing.get_context("spawn")
    with bench.scratch() as folder, ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as fresh:
        for choice in choices:
            ours, theirs = fresh.submit(seconds, choice, folder).result()
            baseline = Figure(theirs, "s", "ffmpeg")
            yield Row(f"{choice}: {SHORT} frames", Figure(ours, "s"), baseline, TIME_LIMIT)
            short, long = (
                fresh.submit(peak_megabytes, choice, count, folder).result()
                for count in (SHORT, LONG)
            )
            what, baseline = f"{choice}: {LONG:,} frames", Figure(short, "MB", f"{SHORT} frames")
            yield Row(f"{what}, peak memory", Figure(long, "MB"), baseline, MEMORY_LIMIT)
