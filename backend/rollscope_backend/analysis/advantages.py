"""Advantages, recomputed from a group's rewards. Unscored episodes take no part."""

import numpy as np

from rollscope.model import Estimator
from rollscope_backend.analysis.moments import Moments, moments
from rollscope_db.columns import Floats, Integers, Mask

_NOISE = 1e-3
_BFLOAT16 = 2.0**-8


def grpo(r: Floats, mean: Floats, std: Floats, epsilon: float) -> Floats:
    return (r - mean) / (std + epsilon)


def dr_grpo(r: Floats, mean: Floats) -> Floats:
    return r - mean


def rloo(r: Floats, mean: Floats, n: Integers) -> Floats:
    """The reward minus the mean of the others."""
    return (r - mean) * n / (n - 1)


def grpo_loo(r: Floats, group: Integers, groups: Moments, epsilon: float) -> Floats:
    """RLOO divided by the std of the others. Where they are all equal, NeMo-RL does not divide."""
    mean, n = groups.mean[group], groups.count[group]
    squares = groups.squares[group] - (r - mean) ** 2 * n / (n - 1)
    std = np.sqrt(np.maximum(squares, 0) / (n - 2))
    # Counted, because the subtraction above leaves noise in place of 0.
    others_are_equal = np.zeros(len(r), bool)
    for end in (groups.low[group], groups.high[group]):
        others_are_equal |= np.bincount(group, r == end)[group] - (r == end) == n - 1
    return rloo(r, mean, n) / np.where(others_are_equal, 1, std + epsilon)


def max_rl(r: Floats, mean: Floats) -> Floats:
    return np.where(mean > 0, (r - mean) / mean, 0.0)


def advantages(
    rewards: Floats, group_of: Integers, groups: Moments, estimator: Estimator
) -> Floats:
    """NaN for an episode that is unscored or in no group."""
    result = np.full(len(rewards), np.nan)
    known = (group_of >= 0) & ~np.isnan(rewards)
    r, group = rewards[known], group_of[known]
    mean, n = groups.mean[group], groups.count[group]
    with np.errstate(divide="ignore", invalid="ignore"):
        if estimator.kind == "grpo":
            std = groups.std(ddof=1 if estimator.std == "sample" else 0)[group]
            values = grpo(r, mean, std, estimator.epsilon)
        elif estimator.kind == "grpo_loo":
            values = grpo_loo(r, group, groups, estimator.epsilon)
        elif estimator.kind == "max_rl":
            values = max_rl(r, mean)
        else:
            values = dr_grpo(r, mean) if estimator.kind == "dr_grpo" else rloo(r, mean, n)
    values[(groups.low == groups.high)[group]] = 0.0
    if estimator.alone == "reward":
        divisor = 1 + estimator.epsilon if estimator.kind == "grpo" else 1
        values[n == 1] = r[n == 1] / divisor
    result[known] = values
    return result


def advantages_in_group(rewards: list[float | None], estimator: Estimator) -> Floats:
    values, group = np.array(rewards, np.float64), np.zeros(len(rewards), np.int64)
    return advantages(values, group, moments(values, group, 1), estimator)


def formula(estimator: Estimator) -> str:
    if estimator.kind == "dr_grpo":
        return "Dr. GRPO: reward − mean"
    if estimator.kind == "rloo":
        return "RLOO: reward − mean of the others"
    if estimator.kind == "max_rl":
        return "MaxRL: (reward − mean) / mean"
    divisor = "n − 1" if estimator.std == "sample" else "n"
    epsilon = f"{estimator.epsilon:g}".replace("e-0", "e-")
    if estimator.kind == "grpo_loo":
        return f"Leave-one-out GRPO: (reward − mean) / (std + {epsilon}), both of the others"
    return f"GRPO: (reward − mean) / (std + {epsilon}), std with divisor {divisor}"


def disagree(logged: Floats, recomputed: Floats) -> Mask:
    """Where both are known, and differ by more than the producer's arithmetic explains.

    That is float32 noise over a small std, bfloat16's eight bits, and the last digit of a
    value that was written with two or three decimals.
    """
    with np.errstate(invalid="ignore", over="ignore"):
        allowed = _NOISE + _BFLOAT16 * np.abs(recomputed)
        rounding = np.zeros(len(logged))
        for decimals in (3, 2):
            rounding[np.abs(logged - np.round(logged, decimals)) < 1e-7] = 0.5 * 10.0**-decimals
        differs: Mask = np.abs(logged - recomputed) > allowed + rounding
    return differs
