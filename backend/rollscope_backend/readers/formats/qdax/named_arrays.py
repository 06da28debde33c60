"""Finding transitions and buffers among the named arrays of an npz or a flax msgpack."""

import math
import re
from collections.abc import Iterable, Mapping

from rollscope.errors import BadInputError
from rollscope.reading import ImportOptions
from rollscope_backend.readers.formats.qdax.buffer_matrix import Sizes, steps_of_matrix
from rollscope_backend.readers.formats.qdax.json_lines import qdax_name
from rollscope_backend.readers.formats.qdax.steps import (
    CONDITIONING,
    FIELDS,
    REQUIRED,
    Array,
    Steps,
    steps_of,
)

Members = dict[str, str]
"""For each field of one object, the name of its array in the file."""

_BUFFER = {"data", "current_position", "current_size"}


def objects_among(names: Iterable[str]) -> dict[str, Members]:
    """The arrays by the path of the object that they belong to."""
    objects: dict[str, Members] = {}
    for name in names:
        *parents, field = re.split(r"[/.]", name)
        objects.setdefault("/".join(parents), {})[qdax_name(field)] = name
    return objects


def paths_with_steps(objects: dict[str, Members]) -> list[str]:
    buffers = [path for path, members in objects.items() if members.keys() >= _BUFFER]
    dummies = {_child(path, "transition") for path in buffers}
    batches = [path for path, members in objects.items() if members.keys() >= set(REQUIRED)]
    return buffers + [path for path in batches if path not in dummies and path not in buffers]


def is_repertoire(objects: dict[str, Members]) -> bool:
    return any(members.keys() >= {"fitnesses", "centroids"} for members in objects.values())


def steps_at(
    arrays: Mapping[str, Array], objects: dict[str, Members], path: str, options: ImportOptions
) -> Steps:
    members = objects[path]
    if members.keys() >= _BUFFER:
        return _buffer(arrays, members, objects.get(_child(path, "transition"), {}), options)
    names = [name for name in (*FIELDS, *CONDITIONING) if name in members]
    steps = steps_of({name: arrays[members[name]] for name in names})
    # Scores lie beside the steps, or in the repertoire above `extra_scores/transitions`.
    parts = path.split("/")
    for depth in range(len(parts), max(len(parts) - 3, -1), -1):
        owner = objects.get("/".join(parts[:depth]), {})
        if "fitnesses" in owner or "descriptors" in owner:
            steps.fitnesses = _scores(arrays, owner, "fitnesses")
            steps.descriptors = _scores(arrays, owner, "descriptors")
            break
    return steps


def _buffer(
    arrays: Mapping[str, Array], members: Members, dummy: Members, options: ImportOptions
) -> Steps:
    """A TrajectoryBuffer's own index omits episodes that are still in `data`, so it is not used."""
    widths = {name: math.prod(arrays[member].shape[-1:]) for name, member in dummy.items()}
    stated = Sizes(
        widths.get("obs"), widths.get("actions"), widths.get("state_desc", 0) if dummy else None
    )
    data = arrays[members["data"]]
    if data.ndim > 2:
        raise BadInputError(
            f"`data` has shape {data.shape}, as for several devices. Save each buffer on its own."
        )
    steps = steps_of_matrix(data, stated, options)
    steps.size = _count(arrays, members["current_size"], len(data))
    steps.position = _count(arrays, members["current_position"], len(data))
    if "trajectory_positions" in members:
        steps.envs = arrays[members["trajectory_positions"]].size or None
    return steps


def _count(arrays: Mapping[str, Array], name: str, most: int) -> int:
    value = arrays[name]
    if value.size != 1 or value.dtype.kind not in "iuf" or not 0 <= value.item() <= most:
        raise BadInputError(f"`{name}` should be one number from 0 to {most:,}, but is {value}")
    return int(value.item())


def _scores(arrays: Mapping[str, Array], owner: Members, name: str) -> Array | None:
    values = arrays[owner[name]] if name in owner else None
    if values is not None and values.dtype.kind not in "biuf":
        raise BadInputError(f"`{name}` should hold numbers, but holds {values.dtype}")
    return values


def _child(path: str, name: str) -> str:
    return f"{path}/{name}" if path else name
