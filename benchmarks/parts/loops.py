"""Loop detection: its cost beside `json.loads`, and what it flags in real code and tables."""

import json
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.table import Figure, Row, expect
from benchmarks.timing import cpu_of_each
from rollscope.model import Episode
from rollscope_backend.ingest.inference.action_metrics import add_action_metrics
from rollscope_backend.ingest.inference.loops import find_loop
from rollscope_backend.ingest.inference.stop_reasons import infer_stop_reason
from rollscope_backend.readers.toolkit.chat_templates import reply_messages

_CUT_EVERY = 499
_REPLY_CHARS = 8000


def describe(episode: Episode) -> None:
    add_action_metrics(episode)
    infer_stop_reason(episode, None)


def measure(bench: Bench) -> Iterator[Row]:
    corpus = bench.corpus(10_000)
    lines = [line for path in corpus.files for line in path.read_bytes().splitlines()]
    episodes = [Episode(messages=reply_messages(json.loads(line)["output"])) for line in lines]
    cost = Figure(cpu_of_each(describe, episodes), "s")
    expect("Loops", sum(one.stop_reason == "loop" for one in episodes), corpus.truth.loops)
    yield Row(f"Naming the endings of {corpus.size} episodes, CPU", cost, corpus.parse)
    cuts = flagged = 0
    for path in Path(sysconfig.get_path("stdlib")).rglob("*.py"):
        if "site-packages" not in path.parts:
            text = path.read_text("utf-8", "replace")
            for end in range(_CUT_EVERY, len(text), _CUT_EVERY):
                cuts += 1
                flagged += find_loop(text[max(end - _REPLY_CHARS, 0) : end]) is not None
    yield Row("Loops found in Python's standard library", Figure(flagged, "", f"of {cuts:,} cuts"))
