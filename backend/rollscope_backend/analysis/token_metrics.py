"""An episode's tokens in a few numbers. A token under mask 0 never enters one."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rollscope.model import TokenTrace
from rollscope_backend.arrays import channels_of

_MEANS = {
    "log_probs": "mean_log_prob",
    "training_log_probs": "mean_training_log_prob",
    "entropy": "mean_entropy",
    "gap": "mean_abs_log_prob_gap",
}


def token_metrics(traces: Sequence[TokenTrace]) -> dict[str, float]:
    """Every token weighs the same, whichever turn it is in."""
    pieces: dict[str, list[NDArray[Any]]] = defaultdict(list)
    metrics = {}
    with np.errstate(all="ignore"):
        for trace in traces:
            for name, values in _counted(trace).items():
                pieces[name].append(values)
        for name, parts in pieces.items():
            values = np.concatenate(parts)
            values = values[np.isfinite(values)]
            if len(values):
                metrics[_MEANS[name]] = float(values.sum()) / len(values)
                if name == "log_probs":
                    metrics["min_log_prob"] = float(values.min())
    return metrics


def _counted(trace: TokenTrace) -> dict[str, NDArray[np.float64]]:
    if _MEANS.keys().isdisjoint(trace.channels):
        return {}
    channels = channels_of(trace)
    kept = channels["loss_mask"] == 1 if "loss_mask" in channels else slice(None)
    counted: dict[str, NDArray[np.float64]] = {
        name: values[kept].astype(np.float64) for name, values in channels.items() if name in _MEANS
    }
    if "log_probs" in counted and "training_log_probs" in counted:
        counted["gap"] = np.abs(counted["training_log_probs"] - counted["log_probs"])
    return counted
