"""Findings: the command's time and memory, and other readers of a server that is analysing."""

import json
import sqlite3
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import msgspec
import numpy as np

from benchmarks.bench import Bench, Corpus
from benchmarks.corpora.grpo import HACK
from benchmarks.program import RUN, import_files, rollscope, serving
from benchmarks.readers import READERS, p95, read_during, warm
from benchmarks.table import Figure, Row, expect
from rollscope.findings import RunFinding

_MEGABYTES = 1000
_WAITING = 45
_LATEX = r"\frac{ } { ^ _ x y n 2 1 + - = ( ) \sum \sqrt{ \cdot $ \le \alpha , 10 k"


def measure(bench: Bench) -> Iterator[Row]:
    for corpus, most in ((bench.small, 60), (bench.million, 10)):
        if not (store := corpus.home / "store").exists():
            corpus.import_afresh()
        _forget_analysis(store)
        printed, usage = rollscope(store, "findings", "--run", RUN, "--json")
        first = msgspec.json.decode(printed.splitlines()[0], type=RunFinding)
        found = (HACK in first.title, first.episodes, first.steps and first.steps[0])
        truth = corpus.truth
        expect("The first finding", found, (True, truth.hacks, truth.first_hack_step))
        cpu = Figure(usage.cpu, "s", f"wall {usage.wall:.1f} s")
        yield Row(f"Findings of {corpus.size}, CPU", cpu, corpus.parse, most)
        yield Row("Their peak memory", Figure(usage.megabytes, "MB"), under=_MEGABYTES)
    scripts = {"LaTeX": _LATEX.split(), "Chinese": [chr(0x4E00 + n) for n in range(3500)]}
    for name, symbols in scripts.items():
        with bench.scratch() as folder:
            size = _write_run(folder / "run.jsonl", symbols, bench.scaled(20_000, 80))
            import_files(folder / "data", folder / "run.jsonl", new=size)
            usage = rollscope(folder / "data", "findings", "--run", RUN)[1]
        peak = Figure(usage.megabytes, "MB", f"CPU {usage.cpu:.1f} s")
        yield Row(f"Peak memory for {size:,} episodes in {name}", peak, under=_MEGABYTES)
    yield _other_readers(bench, bench.million)


def _other_readers(bench: Bench, corpus: Corpus) -> Row:
    with serving(store := corpus.store()) as server, ThreadPoolExecutor(_WAITING) as pool:
        api, pause = server.api, bench.scaled(20, 5)
        links = {RUN: warm(api, RUN)}
        quiet = read_during(api, links, "no analysis", lambda: time.sleep(pause))
        _forget_analysis(store)
        waiting = [pool.submit(api.discover, RUN) for _ in range(_WAITING)]
        busy = read_during(api, links, "analysis", lambda: [one.result() for one in waiting])
    expect("Failed requests", [one.error for one in busy if one.error], [])
    what = f"{READERS} readers, while {_WAITING} requests wait for the analysis of {corpus.size}"
    return Row(f"{what}: p95", p95(busy, ""), p95(quiet, "no analysis, "), 3)


def _forget_analysis(store: Path) -> None:
    with closing(sqlite3.connect(store / "rollscope.db", timeout=60)) as database, database:
        if database.execute("SELECT 1 FROM sqlite_master WHERE name = 'analyses'").fetchone():
            features = "SELECT id FROM scans WHERE origin = 'finding'"
            database.execute(f"DELETE FROM scan_values WHERE scan IN ({features})")
            database.execute("DELETE FROM scans WHERE origin = 'finding'")
            database.execute("DELETE FROM analyses")


def _write_run(path: Path, symbols: list[str], episodes: int) -> int:
    """Replies of 1,500 symbols with no spaces, of which every one is a token or several."""
    rng, size = np.random.default_rng(0), episodes // 8 * 8
    weights = 1 / np.arange(1, len(symbols) + 1)
    with path.open("w", encoding="utf-8") as file:
        for number in range(size):
            text = "".join(rng.choice(symbols, 1500, p=weights / weights.sum()).tolist())
            row = {"input": f"Problem {number // 8 % 50}", "output": text, "step": number // 400}
            row |= {"score": float(rng.random() < number / size), "gts": "7"}
            print(json.dumps(row, ensure_ascii=False), file=file)
    return size
