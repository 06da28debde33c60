"""What a reader of a trainer's own metrics implements. Their formats are in `formats/metrics/`."""

import re
from abc import ABC, abstractmethod
from array import array
from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from rollscope.errors import BadInputError
from rollscope.reading import Problem
from rollscope.wire import printable
from rollscope_backend.readers.io.file_tree import TreeFile
from rollscope_backend.settings import Settings
from rollscope_db.metric_points import Points

_LONGEST_NAME = 500
_LARGEST_STEP = 2**53
# Trainers make such a folder at each launch, so those of one job continue each other.
_LAUNCH = re.compile(
    r"[A-Z][a-z]{2}\d\d_\d\d-\d\d-\d\d.*|(v\d+-)?20\d\d-?\d\d-?\d\d[-_T]?\d\d[-:_]?\d\d([-:_]?\d\d)?"
    r"|version_\d+|exp_\d{3}"
)


class PointList:
    """Collects the points of one log."""

    def __init__(self, settings: Settings) -> None:
        self.started_at: float | None = None
        """When its writer began, if the file says so."""
        self.notes: list[str] = []
        self._settings, self._room = settings, settings.max_metric_points
        self._numbers: dict[str, int] = {}
        self._names: dict[str, int] = {}
        self._series, self._steps, self._values = array("i"), array("q"), array("d")

    def add(self, name: str, step: int, value: float) -> None:
        """Raises BadInputError for an unusable point, and LimitError when there are too many."""
        if not -_LARGEST_STEP < step < _LARGEST_STEP:
            raise BadInputError("its step is too large")
        if (number := self._numbers.get(name)) is None:
            if not 0 < len(name) <= _LONGEST_NAME:
                raise BadInputError(
                    f"a metric's name must have 1 to {_LONGEST_NAME} characters, not {len(name):,}"
                )
            number = self._numbers[name] = self._names.setdefault(printable(name), len(self._names))
        if not self._room:
            raise self._settings.past_limit("the number of metric points", "max_metric_points")
        self._room -= 1
        self._series.append(number)
        self._steps.append(step)
        self._values.append(value)

    def note_unfinished(self, file: TreeFile) -> None:
        self.notes.append(
            f"{file.name} ends in a half-written record. It is read once it is whole."
        )

    def points(self) -> Points:
        return Points(
            tuple(self._names),
            np.frombuffer(self._series, np.int32),
            np.frombuffer(self._steps, np.int64),
            np.frombuffer(self._values, np.float64),
        )


class MetricReader(ABC):
    """It is asked about the files that no reader of episodes takes."""

    name: ClassVar[str]
    title: ClassVar[str]
    is_unmistakable: ClassVar[bool] = False
    """Its files have a signature, so no built-in reader of episodes is asked about them."""
    is_snapshot: ClassVar[bool] = False
    """Each file holds the job's whole history, so the one that was saved last is right."""

    @abstractmethod
    def recognises(self, file: TreeFile) -> bool: ...

    @abstractmethod
    def read(self, file: TreeFile, points: PointList) -> Iterator[Problem]:
        """Add the points in the order in which they were written, and yield each bad record."""

    @abstractmethod
    def place(self, name: str) -> list[str]:
        """Return the parts of a file's path that stay the same when its job restarts."""


def lasting_folders(name: str) -> list[str]:
    """Return the folders of a path, without those that are named for one launch."""
    return [folder for folder in name.split("/")[:-1] if not _LAUNCH.fullmatch(folder)]
