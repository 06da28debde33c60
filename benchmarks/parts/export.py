"""The cost of each export format, on scripted episodes of about 3 KB.

CPU time leaves out that of exporting one episode. Memory is compared with that export's.
"""

import json
import random
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.program import RUN, import_files, rollscope
from benchmarks.table import Figure, Row
from benchmarks.timing import parse_seconds

_CASES = (
    ".jsonl",
    ".jsonl --sort reward",
    ".zip",
    ".chat.jsonl",
    ".pairs.jsonl",
    ".parquet",
    ".csv",
)


def write_episodes(path: Path, count: int) -> None:
    rng = random.Random(0)
    words = [f"w{rng.getrandbits(20):x}" for _ in range(5000)]
    with path.open("w") as file:
        for number in range(count):
            record = {
                "train_step": number // 512,
                "group": number // 8,
                "prompt": f"Task {number // 8}",
                "response": " ".join(rng.choices(words, k=420)),
                "reward": rng.random(),
            }
            file.write(json.dumps(record) + "\n")


def measure(bench: Bench) -> Iterator[Row]:
    count = bench.scaled(60_000, 16)
    with bench.scratch() as folder:
        write_episodes(source := folder / "in.jsonl", count)
        parse, data = Figure(parse_seconds([source]), "s", "parse"), folder / "data"
        import_files(data, source, new=count)
        for case in _CASES:
            suffix, *options = case.split()
            out = folder / f"out{suffix}"
            command = ("export", "--run", RUN, "--overwrite", "--out", out, *options)
            _, one = rollscope(data, *command, "--limit", 1)
            _, whole = rollscope(data, *command)
            what, size = f"Export of {count:,} as `{case}`", Figure(out.stat().st_size / 1e6, "MB")
            yield Row(f"{what}, CPU", Figure(max(0, whole.cpu - one.cpu), "s", str(size)), parse)
            floor = Figure(one.megabytes, "MB", "one episode")
            yield Row(f"{what}, peak memory", Figure(whole.megabytes, "MB"), floor)
