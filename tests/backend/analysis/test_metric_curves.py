"""Restarts, names and thinning of the trainer's metrics."""

import numpy as np
import pytest

from rollscope_backend.analysis.trainer_metrics.axes import axis_warning
from rollscope_backend.analysis.trainer_metrics.curves import Log, curves_of, thinned
from rollscope_backend.analysis.trainer_metrics.kinds import kinds_of
from rollscope_db.metric_points import Points


def joined(*writers):
    """Each writer is a text like "a1 b1 a2", of names and steps. Its values are its number."""
    logs = []
    for number, text in enumerate(writers):
        words = text.split()
        names = tuple(dict.fromkeys(word[:-1] for word in words))
        series = np.array([names.index(word[:-1]) for word in words], np.int32)
        steps = np.array([int(word[-1]) for word in words])
        logs.append(Log("", (), number, Points(names, series, steps, np.full(len(words), number))))
    return curves_of(logs)


@pytest.mark.parametrize(
    ("writers", "expected"),
    [
        (["a1 a2 a3 a4", "a2"], {"a": {1: 0, 2: 1}}),
        (["a1 a2 v2 a3 a4 v4", "a3"], {"a": {1: 0, 2: 0, 3: 1}, "v": {2: 0}}),
        (["a1 a2 v2 a3 a4 v4 a3"], {"a": {1: 0, 2: 0, 3: 0}, "v": {2: 0}}),
        (["a1 v2 a2 a3 v4 a4", "v2 a3"], {"a": {1: 0, 2: 0, 3: 1}, "v": {2: 1}}),
        (["a1 a2 a3 a4", "a3 a4 a5", "a2"], {"a": {1: 0, 2: 2}}),
        (["r0 u0 u1 r1 u2 u3 r2 u4 u5", "r2"], {"r": {0: 0, 1: 0, 2: 1}}),
        (["r0 u0 u1 r1 u2 u3 r2 u4 u5", "r2 u4"], {"u": {0: 0, 1: 0, 2: 0, 3: 0, 4: 1}}),
        (["h0 a1 a2", "h0 a3"], {"a": {1: 0, 2: 0, 3: 1}}),
        (["a1 a2 a3", "b1"], {"a": {1: 0, 2: 0, 3: 0}, "b": {1: 1}}),
        (["v0 a1 a2 a3 v3", "v0"], {"a": {1: 0, 2: 0, 3: 0}, "v": {0: 1, 3: 0}}),
    ],
    ids=[
        "the abandoned tail goes",
        "also of a series that has not been logged again",
        "also within one file",
        "an evaluation of the checkpoint keeps its training step",
        "two restarts",
        "a series that counts rollouts",
        "a series that counts updates",
        "a constant that each launch logs",
        "a second process",
        "a separate evaluation",
    ],
)
def test_restarts(writers, expected):
    found = joined(*writers)
    assert {
        name: dict(zip(found[name].steps, found[name].values, strict=True)) for name in expected
    } == expected


@pytest.mark.parametrize(
    ("chosen", "others"),
    [
        (
            {
                "actor/entropy": "entropy",
                "actor/kl_loss": "kl",
                "actor/ppo_kl": "update_kl",
                "actor/grad_norm": "grad_norm",
                "actor/pg_clipfrac": "clip_fraction",
            },
            "actor/entropy_loss actor/kl_coef critic/grad_norm response_length/clip_ratio",
        ),
        (
            {"kl": "kl", "eval_kl": "kl", "clip_ratio/region_mean": "clip_fraction"},
            "completions/clipped_ratio clip_ratio/high_max entropy_coef",
        ),
        ({"train/approx_entropy": "entropy", "train/gen_kl_error": "sampler_kl"}, ""),
        ({"policy/policy_kl": "kl", "policy/loss_metrics/clip_ratio": "clip_fraction"}, ""),
        ({"entropy/mean": "entropy", "optim/grad_norm": "grad_norm"}, "entropy/max"),
        ({}, "critic/grad_norm prompt_length/clip_ratio train/critic-grad_norm"),
    ],
    ids=["verl", "trl", "nemo-rl", "skyrl", "prime-rl", "look-alikes"],
)
def test_kinds_under_each_trainers_names(chosen, others):
    assert kinds_of(joined(" ".join(f"{name}1" for name in [*others.split(), *chosen]))) == chosen


def test_thinning_keeps_the_ends_the_spikes_and_nan():
    values = np.ones(100_000)
    values[[777, 50_001, 50_002]] = 90, -4, np.nan
    kept = thinned(values, 100)
    assert len(kept) <= 100 and {0, 777, 50_001, 50_002, 99_999} <= set(kept)


def test_steps_that_may_not_be_the_episodes_get_a_warning():
    assert "off by one" in axis_warning(1, 100, (0, 99))
    assert "updates or tokens" in axis_warning(0, 399, (0, 99))
    assert axis_warning(0, 100, (1, 100)) is axis_warning(1, 3, (1, 1)) is None
