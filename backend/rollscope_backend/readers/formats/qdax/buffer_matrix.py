"""A buffer's `data`: obs, next_obs, reward, done, truncation, action, then any descriptors."""

from dataclasses import dataclass

import numpy as np

from rollscope.errors import BadInputError
from rollscope.reading import ImportOptions
from rollscope_backend.readers.formats.qdax.step_links import Chain
from rollscope_backend.readers.formats.qdax.steps import (
    CONDITIONING,
    Array,
    Steps,
    is_flag,
    steps_of,
)

NARROWEST = 6
_GLANCE = 256
_ROWS_COMPARED = 4096


@dataclass(frozen=True)
class Sizes:
    """What a buffer's dummy transition says."""

    obs: int | None = None
    action: int | None = None
    descriptor: int | None = None


def possible_obs_sizes(data: Array) -> list[int]:
    """Those that put both flags on columns of 0 and 1."""
    glance = np.asarray(is_flag(data[:_GLANCE]).all(axis=0))
    return [
        size
        for size in range(1, (data.shape[1] - 4) // 2 + 1)
        if glance[_flags(size)].all() and is_flag(data[:, _flags(size)]).all()
    ]


def is_buffer_matrix(data: Array) -> bool:
    """Two columns of zeros are common, so it takes an ending or steps that link up as well."""
    return any(
        (data[:, 2 * size + 1] == 1).any() or _stride(data, size)
        for size in possible_obs_sizes(data)
    )


def steps_of_matrix(data: Array, stated: Sizes, options: ImportOptions) -> Steps:
    if data.ndim != 2 or data.shape[1] < NARROWEST or data.dtype.kind != "f":
        raise BadInputError(
            f"a buffer should be a matrix of floats with {NARROWEST} or more columns, "
            f"but this is {data.dtype} of shape {data.shape}"
        )
    inferred: dict[str, str] = {}
    obs = options.obs_size or stated.obs or _obs_size(data, inferred)
    if obs not in (possible := possible_obs_sizes(data)):
        raise BadInputError(
            f"an observation size of {obs} does not put the done and truncation flags on columns "
            f"of 0 and 1. Sizes that do, for --obs-size: {_listed(possible)}."
        )
    action, descriptor = options.action_size, options.descriptor_size
    if action is None and descriptor is None and obs == stated.obs:
        action, descriptor = stated.action, stated.descriptor
    rest = data.shape[1] - 2 * obs - 3
    if descriptor is None:
        descriptor = (rest - action) // 2 if action else _descriptor_size(data, obs, inferred)
    action = action or rest - 2 * descriptor
    if action < 1 or descriptor < 0 or rest - action not in (2 * descriptor, 4 * descriptor):
        raise BadInputError(
            f"{rest} columns follow the flags, which must be one action and two descriptors. "
            "Check --action-size and --descriptor-size."
        )
    widths = _first_widths(obs) | {"actions": action}
    if descriptor:
        names = ("state_desc", "next_state_desc", *CONDITIONING)[: (rest - action) // descriptor]
        widths |= dict.fromkeys(names, descriptor)
    steps = _cut(data, widths)
    steps.is_buffer, steps.inferred = True, inferred
    return steps


def _obs_size(data: Array, inferred: dict[str, str]) -> int:
    sizes = possible = possible_obs_sizes(data)
    rule = "the only size that puts both flags on columns of 0 and 1"
    if len(possible) > 1:
        sizes = [size for size in possible if _stride(data, size)]
        rule = "the only size at which the flags are 0 or 1 and `next_obs` is a later `obs`"
    if not possible:
        raise BadInputError("no two columns can be the done and truncation flags of a QDax buffer")
    if len(sizes) != 1:
        raise BadInputError(
            f"the observation size cannot be inferred: it could be {_listed(sizes or possible)}. "
            "Give it with --obs-size."
        )
    inferred["obs_size"] = f"{sizes[0]}, {rule} (--obs-size)"
    return sizes[0]


def _descriptor_size(data: Array, obs: int, inferred: dict[str, str]) -> int:
    """Descriptors link up from step to step as observations do, and actions do not."""
    rest = data.shape[1] - 2 * obs - 3
    chain = Chain(_cut(data, _first_widths(obs)))
    sizes = []
    if stride := chain.stride(np.arange(len(data))):
        rows = np.flatnonzero(chain.informative[:-stride])
        rows = rows[chain.links(rows, rows + stride)]
        rows = rows[:: len(rows) // _ROWS_COMPARED + 1]
        now, then = data[rows, -rest:], data[rows + stride, -rest:]
        sizes = [
            size
            for size in range(1, (rest + 1) // 2)
            if np.array_equal(now[:, -size:], then[:, -2 * size : -size], equal_nan=True)
            and not np.array_equal(now[:, -size:], now[:, -2 * size : -size], equal_nan=True)
        ]
    if len(sizes) == 1:
        inferred["descriptor_size"] = (
            f"{sizes[0]}, since the last columns recur as the next step's `state_desc`; that "
            f"leaves {rest - 2 * sizes[0]} for the action (--descriptor-size, --action-size)"
        )
        return sizes[0]
    if rest > 2:
        inferred["action_size"] = (
            f"{rest}, all the columns after the flags, since none can be told to be descriptors "
            "(--descriptor-size, --action-size)"
        )
    return 0


def _stride(data: Array, obs: int) -> int | None:
    return Chain(_cut(data, _first_widths(obs))).stride(np.arange(len(data)))


def _flags(obs: int) -> slice:
    return slice(2 * obs + 1, 2 * obs + 3)


def _first_widths(obs: int) -> dict[str, int]:
    return {"obs": obs, "next_obs": obs, "rewards": 1, "dones": 1, "truncations": 1}


def _cut(data: Array, widths: dict[str, int]) -> Steps:
    columns = np.split(data, np.cumsum(list(widths.values())), axis=1)
    return steps_of(dict(zip(widths, columns, strict=False)))


def _listed(sizes: list[int]) -> str:
    return ", ".join(map(str, sizes[:12])) + (", ..." if len(sizes) > 12 else "") or "none"
