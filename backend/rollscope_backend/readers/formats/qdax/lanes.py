"""Putting rows in time order, in one lane for each env or policy."""

import math
from dataclasses import dataclass

import numpy as np

from rollscope.errors import BadInputError
from rollscope.reading import ImportOptions
from rollscope_backend.readers.formats.qdax.step_links import Chain
from rollscope_backend.readers.formats.qdax.steps import Array, Steps
from rollscope_backend.readers.formats.qdax.write_position import write_position

_NO_CHAIN = (
    "`next_obs` does not lead to a later `obs`, as when observations are constant or normalised"
)


@dataclass(frozen=True)
class Lanes:
    rows: list[Array]
    first_only: bool = False
    """Each lane scores one policy. What follows its first ending is the env running on."""
    wrapped: bool = False
    """Older rows may have been overwritten."""
    chained: bool = False
    """Observations link up along the lanes, so a step that does not is a break."""


def lanes_of(steps: Steps, chain: Chain, options: ImportOptions) -> Lanes:
    """Adds what it infers to `steps.inferred`."""
    find = _interleaved if len(steps.shape) == 1 else _along_an_axis
    return find(steps, chain, options)


def _interleaved(steps: Steps, chain: Chain, options: ImportOptions) -> Lanes:
    count = int(np.flatnonzero(chain.used)[-1]) + 1
    is_full = steps.is_buffer and count == len(chain.used)
    position = steps.position if is_full else 0
    if options.write_position is not None and count == len(chain.used):
        position = options.write_position
    if position is not None and not 0 <= position <= count:
        raise BadInputError(
            f"the write position {position:,} is outside its {count:,} rows (--write-position)"
        )
    envs = options.envs or steps.envs
    if envs is None:
        envs = 1 if count == 1 else chain.stride(np.roll(np.arange(count), -(position or 0)))
        if envs is None:
            raise BadInputError(
                f"the number of interleaved envs cannot be inferred: {_NO_CHAIN}. Give it with "
                "--envs (1 for consecutive steps). A shuffled sample holds no episodes."
            )
        steps.inferred["envs"] = f"{envs}, the distance from a `next_obs` to its `obs` (--envs)"
    if envs > count:
        raise BadInputError(f"{envs:,} envs are more than its {count:,} rows (--envs)")
    if position is None:
        position, rule = write_position(chain, envs)
        steps.inferred["write_position"] = f"row {position}, {rule} (--write-position)"
    order = np.roll(np.arange(count), -position)
    # The latest insert is whole, while the oldest may have been overwritten in part.
    offset = count % envs if is_full else 0
    return Lanes(
        [order[(env + offset) % envs :: envs] for env in range(envs)],
        wrapped=is_full or position > 0,
        chained=chain.support(order[:-envs], order[envs:]) > 0,
    )


def _along_an_axis(steps: Steps, chain: Chain, options: ImportOptions) -> Lanes:
    grid = np.arange(len(chain.used)).reshape(steps.shape)
    last = grid.ndim - 1
    tables = [np.moveaxis(grid, axis, -1).reshape(-1, n) for axis, n in enumerate(grid.shape)]
    support = [chain.support(table[:, :-1], table[:, 1:]) for table in tables]
    if options.layout:
        axis = last - 1 if options.layout == "time-env" else last
        first_only = options.layout == "policy-time"
    else:
        axis, rule = _time_axis(steps, chain, tables, support)
        first_only = axis == last or _has_scores_for(steps, axis)
        axes = ["time" if n == axis else "policy" if first_only else "env" for n in range(last + 1)]
        kept = "; a policy's steps after its first done are left out" if first_only else ""
        steps.inferred["layout"] = f"{steps.shape} is ({', '.join(axes)}), {rule}{kept} (--layout)"
    return Lanes(list(tables[axis]), first_only, chained=support[axis] > 0)


def _time_axis(
    steps: Steps, chain: Chain, tables: list[Array], support: list[int]
) -> tuple[int, str]:
    axes = range(len(tables))
    signs = {
        "since `next_obs` is the next `obs` along that axis": [
            axis for axis in axes if support[axis] == max(support) > 0
        ],
        "since there is one fitness for each policy": [
            axis for axis in axes if _has_scores_for(steps, axis)
        ],
        "since NaN follows each done along that axis": [
            axis for axis in axes if _is_masked(chain, tables[axis])
        ],
    }
    for rule, found in signs.items():
        if len(found) == 1:
            return found[0], rule
    raise BadInputError(
        f"the time axis of shape {steps.shape} cannot be inferred: {_NO_CHAIN}. "
        "Give it with --layout policy-time, time-env or env-time."
    )


def _has_scores_for(steps: Steps, axis: int) -> bool:
    others = steps.shape[:axis] + steps.shape[axis + 1 :]
    scores = steps.fitnesses
    return scores is not None and scores.shape[: len(others)] == others and math.prod(others) > 0


def _is_masked(chain: Chain, table: Array) -> bool:
    ends = chain.ends[table]
    after_an_end = np.cumsum(ends, axis=1) > ends
    return bool(after_an_end.any() and np.array_equal(after_an_end, ~chain.used[table]))
