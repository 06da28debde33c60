"""From one trajectory's tensors to episodes: one, or one for each env of a batch."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import xxhash

from rollscope.errors import BadInputError
from rollscope.model import Episode, SeriesKind
from rollscope_backend.readers.formats.rlrender.metadata import Keys
from rollscope_backend.readers.toolkit.control import (
    Array,
    as_images,
    describe,
    is_plottable,
    outcome_of,
    series_of,
)

_NEXT = "next."
_BOOKKEEPING = {"done", "terminated", "truncated", "step_count", "is_init"}


@dataclass
class Steps:
    episode: Episode
    tensors: dict[str, str]
    """Each one's type and shape, for the source view."""
    pixels: dict[str, tuple[int, Array]]
    """The first turn and the pictures, by key."""
    digest: str = ""
    """A hash of its tensors without the pictures, which an npz keeps and a `.pt` does not."""


def steps_of(tensors: Mapping[str, Array], keys: Keys) -> list[Steps]:
    shape = _batch_shape(tensors, keys)
    for name, values in tensors.items():
        if values.shape[: len(shape)] != shape:
            raise BadInputError(f"{name[:80]!r} is {describe(values)}, but the steps are {shape}")
    return [
        _episode({name: values[env] for name, values in tensors.items()}, keys, shape[-1])
        for env in np.ndindex(shape[:-1])
    ]


def _batch_shape(tensors: Mapping[str, Array], keys: Keys) -> tuple[int, ...]:
    """The axes of envs, if any, and then time. A flag has one more, of size 1."""
    for key in ("done", keys.done, keys.reward):
        if (values := _after(tensors, key)) is not None and values.ndim and values.size:
            return values.shape[:-1] if values.ndim > 1 and values.shape[-1] == 1 else values.shape
    action = tensors.get(keys.action)
    if action is None or not action.ndim or not action.size:
        raise BadInputError(f"it has no steps: no {keys.done!r}, {keys.reward!r} or action")
    return action.shape[:1]


def _after(tensors: Mapping[str, Array], key: str) -> Array | None:
    """What an action led to. An env that is not TorchRL's own has it at the top level."""
    found = tensors.get(_NEXT + key, tensors.get(key))
    return found if found is not None and found.dtype.kind in "biuf" else None


def _episode(tensors: dict[str, Array], keys: Keys, turns: int) -> Steps:
    episode = Episode(turns=turns)
    steps = Steps(episode, {name: describe(values) for name, values in tensors.items()}, {})
    _add_ending(episode, tensors, keys)
    if (reward := _after(tensors, keys.reward)) is not None and reward.size:
        episode.reward = float(reward.sum(dtype=np.float64))
        episode.series.append(series_of("reward", "reward", reward))
        if math.prod(reward.shape[1:]) > 1:
            episode.inferred["reward"] = "the sum over every column of the reward, as in rlrender"
    if (action := tensors.get(keys.action)) is not None and is_plottable(action):
        if _is_one_hot(action):
            action = action.argmax(-1)
            episode.inferred["action"] = "every action is one-hot, so its index is shown"
        episode.series.append(series_of(keys.action, "action", action))
    taken = {keys.action, keys.reward.removeprefix(_NEXT), keys.done}
    names = dict.fromkeys(name.removeprefix(_NEXT) for name in tensors)
    for name in sorted(names, key=lambda name: name != keys.obs):
        if name not in taken and name.rpartition(".")[2] not in _BOOKKEEPING:
            first_turn, values, kind = _over_time(tensors, name, keys)
            if (images := as_images(name, values)) is not None:
                steps.pixels[name] = first_turn, images
            elif is_plottable(values):
                episode.series.append(series_of(name, kind, values, first_turn))
    digest = xxhash.xxh3_128()
    for name in sorted(tensors):
        if name.removeprefix(_NEXT) not in steps.pixels:
            digest.update(tensors[name].tobytes())
    steps.digest = digest.hexdigest()
    return steps


def _over_time(tensors: dict[str, Array], name: str, keys: Keys) -> tuple[int, Array, SeriesKind]:
    before, after = tensors.get(name), tensors.get(_NEXT + name)
    leaf = name.rpartition(".")[2]
    if leaf.endswith("reward"):
        return 0, tensors[name] if after is None else after, "other"
    if before is None:
        return 1, tensors[_NEXT + name], "observation"
    if after is not None and after.shape == before.shape:
        return 0, np.concatenate([before, after[-1:]]), "observation"
    if name == keys.qpos or "qpos" in leaf:
        return 0, before, "observation"
    if _NEXT + "done" not in tensors and _NEXT + keys.done not in tensors:
        return 1, before, "observation"  # Not a TorchRL env: each row is from after its action.
    # What has no successor is the policy's own output, such as a log-probability.
    return 0, before, "action" if leaf == "action" else "other"


def _add_ending(episode: Episode, tensors: dict[str, Array], keys: Keys) -> None:
    def last(key: str) -> bool | None:
        flags = _after(tensors, key)
        return None if flags is None else bool(flags[-1].any())

    done, terminated, truncated = last(keys.done), last("terminated"), last("truncated")
    if (done, terminated, truncated) == (None, None, None):
        return
    if done and not terminated and not truncated:
        terminated = True
        episode.inferred["outcome"] = "it is done, and not marked as truncated"
    episode.outcome = outcome_of(bool(terminated), bool(truncated))


def _is_one_hot(action: Array) -> bool:
    if action.dtype.kind not in "biu" or action.ndim < 2 or action.shape[-1] < 2:
        return False
    return bool(((action == 0) | (action == 1)).all() and (action.sum(-1) == 1).all())
