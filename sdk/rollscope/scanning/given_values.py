"""A column's values from a notebook: a DataFrame, a Series or a mapping."""

from collections.abc import Iterable, Mapping
from typing import Any

from rollscope.columns import Failure, Results
from rollscope.errors import InvalidRequestError
from rollscope.scanning.values import as_typed, checked_result

_OPTIONAL = ("explanation", "turn")


def results_from(values: Any) -> Results:
    if isinstance(values, Results):
        return values
    results = Results()
    for episode_id, value in _pairs(values):
        if isinstance(found := checked_result(value), Failure):
            raise InvalidRequestError(f"Episode {episode_id}: {found.message}.")
        results.add(str(episode_id), found)
    return results


def _pairs(values: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(values, Mapping):
        return values.items()
    if not hasattr(values, "notna"):
        raise InvalidRequestError("Give the values as a DataFrame, a Series or a dict, by id.")
    if hasattr(values, "columns") and "id" not in values.columns:
        values = values.reset_index()
    if "turn" in getattr(values, "columns", ()):
        values = values.assign(turn=values["turn"].convert_dtypes())  # NaN makes them floats.
    if hasattr(values, "columns") and "value" in values.columns:
        values = values.assign(value=_widened(values["value"]))
    elif not hasattr(values, "columns"):
        values = _widened(values)
    values = values.astype(object).where(values.notna(), None)
    if not hasattr(values, "columns"):
        return zip(values.index, values, strict=True)
    if not {"id", "value"} <= set(values.columns):
        has = ", ".join(map(str, values.columns))
        raise InvalidRequestError(f"The DataFrame needs the columns id and value. It has {has}.")
    names = ["value", *(name for name in _OPTIONAL if name in values.columns)]
    return zip(values["id"], values[names].to_dict("records"), strict=True)


def _widened(series: Any) -> Any:
    is_single = str(series.dtype).lower() == "float32"
    return series.map(lambda one: as_typed(float(one)), na_action="ignore") if is_single else series
