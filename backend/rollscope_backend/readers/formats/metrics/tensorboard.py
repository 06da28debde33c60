"""TensorBoard's event files, `events.out.tfevents.*`."""

import math
import posixpath
import struct
from collections.abc import Iterator
from typing import Any

from rollscope.errors import BadInputError
from rollscope.reading import Problem
from rollscope_backend.readers.formats.metrics.event_schema import event_class
from rollscope_backend.readers.formats.metrics.tfrecords import Records, length_at
from rollscope_backend.readers.io.file_tree import TreeFile
from rollscope_backend.readers.metrics import MetricReader, PointList, lasting_folders

_BFLOAT16, _FLOAT16 = 14, 19
# By dtype: the field that lists a tensor's values, and their layout in `tensor_content`.
_DTYPES = {
    1: ("float_val", "<f"),
    2: ("double_val", "<d"),
    3: ("int_val", "<i"),
    9: ("int64_val", "<q"),
    _BFLOAT16: ("half_val", "<H"),
    _FLOAT16: ("half_val", "<H"),
}


class EventFileReader(MetricReader):
    name = "tensorboard"
    title = "TensorBoard events"
    is_unmistakable = True  # Its text summaries can look like a log of episodes.

    def recognises(self, file: TreeFile) -> bool:
        # Data sets use the same framing, and a damaged start must not cost the rest of the file.
        signs = (
            length_at(file.head, 0) is not None,
            b"brain.Event:" in file.head[:64],
            "tfevents" in posixpath.basename(file.name) and file.is_binary,
        )
        return sum(signs) >= 2

    def place(self, name: str) -> list[str]:
        return lasting_folders(name)

    def read(self, file: TreeFile, points: PointList) -> Iterator[Problem]:
        from google.protobuf.message import DecodeError

        parse, plugins = event_class().FromString, dict[bytes, bytes]()
        with file.open() as stream:
            records = Records(stream, file.settings)
            for record in records:
                if isinstance(record, Problem):
                    yield record
                    continue
                try:
                    _add(parse(record[1]), points, plugins)
                except DecodeError:
                    yield Problem(f"the record at byte {record[0]:,} is not a TensorBoard event")
                except BadInputError as error:
                    yield Problem(f"the record at byte {record[0]:,}: {error}")
        if records.is_unfinished:
            points.note_unfinished(file)


def _add(event: Any, points: PointList, plugins: dict[bytes, bytes]) -> None:
    if points.started_at is None and 0 < event.wall_time < math.inf:
        points.started_at = event.wall_time
    for value in event.summary.value:
        if value.HasField("simple_value"):
            number = value.simple_value
        else:
            # A writer may name the plug-in only with a tag's first value.
            plugin = plugins.setdefault(value.tag, value.metadata.plugin_data.plugin_name)
            number = _scalar(value.tensor) if plugin in (b"", b"scalars") else None
        if number is not None:
            points.add(value.tag.decode("utf-8", "replace"), event.step, number)


def _scalar(tensor: Any) -> float | None:
    if tensor.dtype not in _DTYPES or any(one.size != 1 for one in tensor.tensor_shape.dim):
        return None
    field, layout = _DTYPES[tensor.dtype]
    values = getattr(tensor, field)
    if len(tensor.tensor_content) == struct.calcsize(layout):
        values = struct.unpack(layout, tensor.tensor_content)
    if len(values) != 1:
        return None
    if field == "half_val":  # It holds the bits. Those of a bfloat16 are the top of a float32.
        bits = struct.pack("<H", values[0] & 0xFFFF)
        is_brain = tensor.dtype == _BFLOAT16
        values = struct.unpack("<f", b"\0\0" + bits) if is_brain else struct.unpack("<e", bits)
    return float(values[0])
