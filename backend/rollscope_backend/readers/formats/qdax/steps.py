"""Transitions as a table with one row a step, whatever form they were saved in."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rollscope.errors import BadInputError

Array = NDArray[Any]

REQUIRED = ("obs", "next_obs", "rewards", "dones")
FLAGS = ("dones", "truncations")
FIELDS = (*REQUIRED, "truncations", "actions", "state_desc", "next_state_desc")
CONDITIONING = ("desc", "desc_prime")
"""The further fields of a DCRLTransition."""


@dataclass
class Steps:
    fields: dict[str, Array]
    """Each is (rows, width), under its QDax name."""
    shape: tuple[int, ...]
    """The axes that the rows were saved along."""
    is_buffer: bool = False
    size: int | None = None
    """With `position` and `envs`: what a buffer says of itself."""
    position: int | None = None
    envs: int | None = None
    fitnesses: Array | None = None
    descriptors: Array | None = None
    unread: Array | None = None
    """Marks the rows that stand in for bad lines."""
    lines: Array | None = None
    """The line that each row came from."""
    inferred: dict[str, str] = field(default_factory=dict)

    @property
    def used(self) -> Array:
        """QDax pads with NaN, flags included."""
        used: Array = ~np.isnan(self.fields["dones"][:, 0])
        if self.size is not None:
            used[self.size :] = False
        return used

    @property
    def ends(self) -> Array:
        """NaN is truthy, hence the comparison."""
        flags = [self.fields[name][:, 0] == 1 for name in FLAGS if name in self.fields]
        return np.asarray(np.any(flags, axis=0))


def steps_of(arrays: Mapping[str, Array]) -> Steps:
    """From one array for each field. They must agree in their leading axes."""
    shape = arrays["rewards"].shape
    if len(shape) > 1 and shape[-1] == 1 and arrays["obs"].ndim == len(shape):
        shape = shape[:-1]
    if not shape:
        raise BadInputError("`rewards` is a single number, but there should be one for each step")
    rows = math.prod(shape)
    fields = {}
    for name, values in arrays.items():
        width = math.prod(values.shape[len(shape) :])
        if values.dtype.kind not in "biuf":
            raise BadInputError(f"`{name}` should hold numbers, but holds {values.dtype}")
        if values.shape[: len(shape)] != shape or (name in FLAGS and width != 1):
            raise BadInputError(f"`{name}` has shape {values.shape}, but `rewards` has {shape}")
        fields[name] = values.reshape(rows, width)
    if arrays["obs"].shape != arrays["next_obs"].shape:
        shapes = f"{arrays['obs'].shape}, but `next_obs` has {arrays['next_obs'].shape}"
        raise BadInputError(f"`obs` has shape {shapes}")
    for name in FLAGS:
        if name in fields and (odd := np.flatnonzero(~is_flag(fields[name][:, 0]))).size:
            value = fields[name][odd[0], 0]
            raise BadInputError(f"`{name}` should be 0 or 1, but is {value:g} in row {odd[0]}")
    return Steps(fields, shape)


def is_flag(values: Array) -> Array:
    return np.asarray((values == 0) | (values == 1) | np.isnan(values))
