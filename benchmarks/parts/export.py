"""The cost of each export format, on scripted episodes of about 3 KB.

    python benchmarks/export.py [EPISODES]

CPU time is given as a multiple of `json.loads` on the imported lines. Memory is the peak resident
size of the command's process, and what it adds to that of an export of one episode.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

_CASES = (
    "a.jsonl",
    "a.jsonl --sort reward",
    "a.zip",
    "a.chat.jsonl",
    "a.pairs.jsonl",
    "a.parquet",
    "a.csv",
)


def write_episodes(path: Path, count: int) -> None:
    chance = random.Random(0)
    words = [f"w{chance.getrandbits(20):x}" for _ in range(5000)]
    with path.open("w") as file:
        for number in range(count):
            record = {
                "train_step": number // 512,
                "group": number // 8,
                "prompt": f"Task {number // 8}",
                "response": " ".join(chance.choices(words, k=420)),
                "reward": chance.random(),
            }
            file.write(json.dumps(record) + "\n")


def rollscope(folder: Path, arguments: str) -> tuple[float, float]:
    """CPU seconds and peak megabytes."""
    command = [str(Path(sys.executable).with_name("rollscope")), *arguments.split()]
    own = {name: value for name, value in os.environ.items() if not name.startswith("ROLLSCOPE_")}
    with subprocess.Popen(
        command,
        cwd=folder,
        env=own | {"ROLLSCOPE_DATA": str(folder / "data")},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"rollscope {arguments} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_episodes(source := folder / "in.jsonl", count)
        start = time.process_time()
        with source.open() as lines:
            for line in lines:
                json.loads(line)
        parse = time.process_time() - start
        rollscope(folder, "import in.jsonl --run r")
        for case in _CASES:
            command = f"export --run r --overwrite --out {case}"
            (idle, floor), (cpu, peak) = (
                rollscope(folder, command + n) for n in (" --limit 1", "")
            )
            size = (folder / case.split()[0]).stat().st_size / 1e6
            print(
                f"{case:22} {size:5.0f} MB  {cpu - idle:5.1f} s  {(cpu - idle) / parse:4.0f}x parse"
                f"  peak {peak:.0f} MB ({peak - floor:+.0f})"
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20_000)
