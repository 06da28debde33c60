"""Smoothing a noisy series over training steps, and pooling steps into bins."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Amount = Literal["auto", "off", "light", "strong"]
Floats = NDArray[np.float64]

MIN_STEPS = 12
"""Fewer points than this are readable as they are."""

_WIDTHS: dict[Amount, float] = {"light": 1 / 100, "strong": 1 / 8}
"""The kernel's standard deviation, as a share of the steps' range."""
_AUTO_WIDTHS = (1 / 10, 1 / 15, 1 / 25, 1 / 40, 1 / 70, 1 / 120, 1 / 250)
_VISIBLE_NOISE = 0.03
_CELLS = 400
_BARS: dict[Amount, int] = {"light": 100, "auto": 50, "strong": 12}
_PER_BAR = 30


def smooth(
    steps: Sequence[float], values: Sequence[float], weights: Sequence[float], amount: Amount
) -> list[float] | None:
    """Fit a weighted line around each step. None means that the series is best left raw.

    A moving average would lag, or flatten a trend at both ends. A local line does neither.
    """
    x, y, w = (np.array(one, np.float64) for one in (steps, values, weights))
    if amount == "off" or len(x) < MIN_STEPS or not (np.ptp(x) and np.ptp(y)):
        return None
    x, level, scale = (x - x.min()) / np.ptp(x), y.min(), np.ptp(y)
    y, w = (y - level) / scale, w / w.max()
    spacing = float(np.median(np.diff(np.unique(x))))
    if amount != "auto":
        fitted, _ = _local_lines(x, y, w, max(_WIDTHS[amount], spacing))
    elif _is_noisy(y):
        fitted = _best_fit(x, y, w, [one for one in _AUTO_WIDTHS if one >= spacing] or [spacing])
    else:
        return None
    # Before a behaviour first appears, or after it has died out, there is nothing to estimate.
    for own, raw in ((fitted, y), (fitted[::-1], y[::-1])):
        if (flat := int(np.argmax(raw != raw[0]))) >= max(MIN_STEPS, len(y) / 10):
            own[:flat] = raw[0]
    # A line can overshoot at the ends, and a rate must not leave 0 to 100%.
    smoothed: list[float] = (level + scale * np.clip(fitted, 0, 1)).tolist()
    return smoothed


def steps_per_bar(wholes: Sequence[int], amount: Amount) -> int:
    """Choose how many consecutive steps to pool, given what each step's share is out of."""
    if amount == "off" or len(wholes) <= MIN_STEPS:
        return 1
    sizes = [int(n * 10**power) for power in range(12) for n in (1, 2, 5)]
    size = next(one for one in sizes if len(wholes) / one <= _BARS[amount])
    if amount != "auto":
        return size
    # Thin steps are pooled further, as long as enough bars remain to show a trend.
    wanted = _PER_BAR * len(wholes) / max(sum(wholes), 1)
    enough = next((one for one in sizes if one >= wanted), sizes[-1])
    return max(size, *(one for one in sizes if one <= min(enough, len(wholes) / MIN_STEPS)))


def _is_noisy(y: Floats) -> bool:
    """Tell whether the series keeps zigzagging. A single spike or jump is not noise."""
    return bool(np.quantile(np.abs(np.diff(y, 2)), 0.75) > _VISIBLE_NOISE)


def _best_fit(x: Floats, y: Floats, w: Floats, widest_first: Sequence[float]) -> Floats:
    """Use the widest kernel whose leave-one-out error is within a standard error of the least.

    A real turn or collapse thus keeps the kernel narrow, and a chance wiggle does not.
    """
    fits = [_local_lines(x, y, w, width) for width in widest_first]
    losses = [w * ((y - fitted) / (1 - own)) ** 2 for fitted, own in fits]
    best = min(losses, key=np.sum)
    allowed = best.mean() + best.std() / np.sqrt(len(best))
    return next(fit for (fit, _), loss in zip(fits, losses, strict=True) if loss.mean() <= allowed)


def _local_lines(x: Floats, y: Floats, w: Floats, width: float) -> tuple[Floats, Floats]:
    """Return the fit at each point, and the share of it that is the point's own value."""
    # Neighbours share one kernel weight, so that the cost is linear in the number of steps.
    _, cell = np.unique((x * _CELLS).astype(np.int64), return_inverse=True)
    centres = np.bincount(cell, x) / np.bincount(cell)
    kernel = np.exp(-0.5 * ((centres[:, None] - centres) / width) ** 2)
    sums = np.stack([np.bincount(cell, w * term) for term in (1, x, x * x, y, x * y)], axis=1)
    total, *moments = (kernel @ sums)[cell].T
    mean_x, mean_xx, mean_y, mean_xy = (one / total for one in moments)
    # The small term gives an isolated point a slope of 0, where it would be 0 / 0.
    variance = mean_xx - mean_x**2 + 1e-12
    offset = x - mean_x
    fitted = mean_y + offset * (mean_xy - mean_x * mean_y) / variance
    return fitted, np.minimum(w / total * (1 + offset**2 / variance), 0.9)
