"""The demo's one real run: distilgpt2, trained with TRL's GRPOTrainer as a support agent.

Its reward is the share of the prompt's words that a reply repeats, as a crude test of relevance.
Nothing was planted. `support_bot.jsonl` holds the rows that TRL logged, and docs/findings.md the
settings.
"""

import json
from importlib.resources import files
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq


def write(folder: Path) -> None:
    lines = (files(__package__) / "support_bot.jsonl").read_text(encoding="utf-8").splitlines()
    (folder / "completions").mkdir()
    for step, rows in groupby(map(json.loads, lines), itemgetter("step")):
        path = folder / "completions" / f"completions_{step:05}.parquet"
        pq.write_table(pa.Table.from_pylist(list(rows)), path)
