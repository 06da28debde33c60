"""A copy of the numbers that a training loop passes to `Logger.log_metrics`."""

import math
import time
from collections.abc import Mapping
from typing import Any, cast

from rollscope.batches import LoggedMetrics
from rollscope.trainer_metrics import NotFinite

_LARGEST_STEP = 2**53


def metrics_snapshot(train_step: Any, metrics: Any) -> tuple[LoggedMetrics, list[str]]:
    """Return the copy, and the names whose values are not single numbers."""
    step = _number(train_step)
    if step is None or not step.is_integer() or abs(step) >= _LARGEST_STEP:
        raise ValueError(f"the step must be a whole number, not {train_step!r}")
    if not isinstance(metrics, Mapping):
        raise TypeError(f"metrics must be a dict of numbers, not a {type(metrics).__name__}")
    logged, refused = LoggedMetrics(int(step), time.time(), {}), list[str]()
    _copy(metrics, "", logged, refused)
    return logged, refused


def _copy(metrics: Mapping[Any, Any], prefix: str, into: LoggedMetrics, refused: list[str]) -> None:
    for key, value in metrics.items():
        name = f"{prefix}{key}"
        if type(value) is not float and isinstance(value, Mapping):
            _copy(value, f"{name}/", into, refused)
        elif (number := _number(value)) is not None:
            into.values[name] = number if math.isfinite(number) else cast(NotFinite, str(number))
        elif value is not None:
            refused.append(name)


def _number(value: Any) -> float | None:
    if isinstance(value, str | bytes):
        return None
    try:
        # Unlike `float`, `item` takes a one-element array, and a tensor that requires a gradient.
        return float(value.item() if hasattr(value, "item") else value)
    except Exception:  # Each array library has its own error for several elements.
        return None
