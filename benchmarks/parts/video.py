"""Encoding time against the ffmpeg program, and peak memory against length, for each engine.

Run it as `python benchmarks/video.py`. It exits with 1 if a ratio is past its limit.
"""

import multiprocessing
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import numpy as np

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


def seconds(choice: EngineChoice, folder: Path) -> tuple[float, float]:
    """Ours and ffmpeg's. Both read the same raw file, by turns."""
    engine, _ = load_engine(choice)
    raw, ours, theirs = folder / "frames.rgb", [], []
    with raw.open("wb") as file:
        file.writelines(frame.tobytes() for frame in scene(SHORT))
    for _ in range(ROUNDS):
        start = time.perf_counter()
        engine.encode(np.memmap(raw, shape=(SHORT, HEIGHT, WIDTH, 3)), FPS, folder / "ours.mp4")
        middle = time.perf_counter()
        run_ffmpeg(raw, folder / "theirs.mp4")
        ours.append(middle - start)
        theirs.append(time.perf_counter() - middle)
    return statistics.median(ours), statistics.median(theirs)


def peak_megabytes(choice: EngineChoice, count: int, folder: Path) -> float:
    load_engine(choice)[0].encode(scene(count), FPS, folder / "ours.mp4")
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def main() -> int:
    choices: list[EngineChoice] = ["pyav", "torchcodec"] if find_spec("torchcodec") else ["pyav"]
    passed = True
    spawn = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as fresh,
    ):
        for choice in choices:
            ours, theirs = fresh.submit(seconds, choice, Path(scratch)).result()
            short, long = (
                fresh.submit(peak_megabytes, choice, count, Path(scratch)).result()
                for count in (SHORT, LONG)
            )
            print(
                f"{choice}: {ours:.2f} s against ffmpeg's {theirs:.2f} s ({ours / theirs:.2f}x, "
                f"limit {TIME_LIMIT}); {long:.0f} MB for {LONG:,} frames against {short:.0f} MB "
                f"for {SHORT} ({long / short:.2f}x, limit {MEMORY_LIMIT})",
                flush=True,
            )
            passed &= ours / theirs <= TIME_LIMIT and long / short <= MEMORY_LIMIT
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
