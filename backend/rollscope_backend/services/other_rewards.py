"""A reward made of a run's fields, and the rows that it would change, for filters."""

from collections.abc import Callable, Iterator, Mapping
from typing import Literal, get_args

import numpy as np

from rollscope.errors import InvalidRequestError
from rollscope.rescoring import Change, read_weights
from rollscope_backend.analysis.filters import Fields, field_named
from rollscope_backend.analysis.rescoring import Rescored, groups_with, rescored
from rollscope_backend.services.run_cache import RunData
from rollscope_db.columns import Floats, Integers, Mask
from rollscope_db.queries.runs import RunRow


def weights_by_field(fields: Fields, text: str) -> dict[str, float]:
    weights: dict[str, float] = {}
    for name, weight in read_weights(text).items():
        whole = field_named(fields, name)
        weights[whole] = weights.get(whole, 0) + weight
    return weights


def rescored_by(run: RunRow, data: RunData, fields: Fields, weights: dict[str, float]) -> Rescored:
    """As in TRL, a reward component that an episode lacks adds nothing, unless it has no other."""
    total: Floats = np.zeros(len(data.columns))
    has_any = np.zeros(len(total), bool)
    for name, weight in weights.items():
        if not isinstance(values := fields[name](), np.ndarray):
            raise InvalidRequestError(f"{name} is not a number, so it cannot be a reward.")
        has_any |= ~np.isnan(values)
        is_component = name.startswith("metrics.") and name.partition(".")[2] in run.components
        total += weight * (np.nan_to_num(values) if is_component or not weight else values)
    other = np.where(has_any, total, np.nan)
    return rescored(data.columns.numbers["reward"], other, data.groups, run.estimator)


def episodes_with(change: Change, found: Rescored, data: RunData) -> Mask:
    if change == "gained_signal" or change == "lost_signal":
        of_groups = found.gained_signal if change == "gained_signal" else found.lost_signal
        return np.append(of_groups, False)[data.groups.of_episode]
    masks = {"changed": found.changed, "flipped": found.flipped, "left_out": np.isnan(found.after)}
    return masks[change]


class RescoredRows(Mapping[str, Integers]):
    """The values of the filter `rescored`, which are written `CHANGE:NAME=WEIGHT,NAME=WEIGHT`."""

    def __init__(
        self,
        run: RunRow,
        data: RunData,
        fields: Callable[[], Fields],
        unit: Literal["episode", "group"],
    ) -> None:
        self._run, self._data, self._fields, self._unit = run, data, fields, unit

    def __getitem__(self, text: str) -> Integers:
        name, _, weights = text.partition(":")
        change = next((one for one in get_args(Change) if one == name), None)
        if change is None:
            raise InvalidRequestError(
                "Write rescored=CHANGE:NAME=WEIGHT,NAME=WEIGHT, where CHANGE is one of "
                f"{', '.join(get_args(Change))}."
            )
        data, fields = self._data, self._fields()
        found = rescored_by(self._run, data, fields, weights_by_field(fields, weights))
        mask = episodes_with(change, found, data)
        if self._unit == "group":
            mask = groups_with(mask, data.groups.of_episode, len(data.groups))
        return np.flatnonzero(mask)

    def __contains__(self, text: object) -> bool:
        return True

    def __iter__(self) -> Iterator[str]:
        return iter(())

    def __len__(self) -> int:
        return 0
