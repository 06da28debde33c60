"""The time from a link to readable text, for an episode of 2,000 messages against one of 4."""

import json
from collections.abc import Iterator
from functools import partial

from benchmarks.bench import Bench
from benchmarks.browser import chromium, seconds_until_shown
from benchmarks.program import RUN, import_files, serving
from benchmarks.table import Figure, Row
from benchmarks.timing import interleaved_medians

SIZES, ROUNDS = (4, 2000), 7


def episode(size: int) -> str:
    messages = [
        {"role": ("user", "assistant")[n % 2], "content": " ".join(f"w{n * k}" for k in range(70))}
        for n in range(size)
    ]
    return json.dumps({"messages": messages, "reward": 1})


def measure(bench: Bench) -> Iterator[Row]:
    with bench.scratch() as folder, chromium() as browser:
        file = folder / "episodes.jsonl"
        file.write_text("\n".join(map(episode, SIZES)))
        import_files(folder / "data", file, new=len(SIZES))
        with serving(folder / "data") as server:
            links = [f"{server.url}/e/{one.id}" for one in server.api.episodes(RUN).episodes]
            trials = [partial(seconds_until_shown, browser, link) for link in links]
            short, long = interleaved_medians(trials, ROUNDS)
    baseline = Figure(short, "s", f"{SIZES[0]} messages")
    yield Row(f"A link to {SIZES[1]:,} messages, in a cold browser", Figure(long, "s"), baseline)
