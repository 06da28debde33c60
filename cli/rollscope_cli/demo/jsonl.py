"""Writes records the way the collectors do: default `json` spacing, one to a line."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path


def write_jsonl(path: Path, records: Iterable[Mapping[str, object]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for record in records:
            file.write(json.dumps(record) + "\n")
