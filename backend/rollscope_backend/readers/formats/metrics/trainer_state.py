"""The `trainer_state.json` of Hugging Face's Trainer, and so of TRL."""

import re
from collections.abc import Iterator
from typing import Any

from rollscope.errors import BadInputError
from rollscope.reading import Problem
from rollscope_backend.readers.formats.metrics.json_values import leaves, number_from, step_from
from rollscope_backend.readers.io.file_tree import TreeFile
from rollscope_backend.readers.metrics import MetricReader, PointList, lasting_folders

_CHECKPOINT = re.compile(r"(tmp-)?checkpoint-\d+|last-checkpoint")


class TrainerStateReader(MetricReader):
    name = "trainer-state"
    title = "Trainer state"
    is_snapshot = True

    def recognises(self, file: TreeFile) -> bool:
        return any(isinstance(row.get("log_history"), list) for row in file.sample[:1])

    def place(self, name: str) -> list[str]:
        folders = (one for one in lasting_folders(name) if not _CHECKPOINT.fullmatch(one))
        return [*folders, "trainer_state"]

    def read(self, file: TreeFile, points: PointList) -> Iterator[Problem]:
        for record in file.records():
            if isinstance(record, Problem):
                yield record
                continue
            history = record.fields.get("log_history")
            for number, entry in enumerate(history if isinstance(history, list) else ()):
                try:
                    _add(entry, points)
                except BadInputError as error:
                    yield Problem(f"log_history[{number}]: {error}")


def _add(entry: Any, points: PointList) -> None:
    if not isinstance(entry, dict) or "step" not in entry:
        raise BadInputError("it has no `step`")
    step = step_from("step", entry["step"])
    for name, value in leaves(entry):
        if name != "step" and (number := number_from(value)) is not None:
            points.add(name, step, number)
