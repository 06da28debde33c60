"""The fields of TensorBoard's protocol buffers that hold scalars. Parsing passes over the rest."""

from functools import cache
from typing import Any

# For each message, its fields' numbers, names and types. A star marks a repeated field.
_MESSAGES = {
    "Event": [(1, "wall_time", "double"), (2, "step", "int64"), (5, "summary", "Summary")],
    "Summary": [(1, "value", "*Value")],
    "Value": [
        (1, "tag", "bytes"),
        (2, "simple_value", "float"),
        (8, "tensor", "Tensor"),
        (9, "metadata", "Metadata"),
    ],
    "Metadata": [(1, "plugin_data", "Plugin")],
    "Plugin": [(1, "plugin_name", "bytes")],
    "Tensor": [
        (1, "dtype", "int32"),
        (2, "tensor_shape", "Shape"),
        (4, "tensor_content", "bytes"),
        (5, "float_val", "*float"),
        (6, "double_val", "*double"),
        (7, "int_val", "*int32"),
        (10, "int64_val", "*int64"),
        (13, "half_val", "*int32"),
    ],
    "Shape": [(2, "dim", "*Dimension")],
    "Dimension": [(1, "size", "int64")],
}


@cache
def event_class() -> Any:
    # Loaded here, so that only an import that has an event file waits for it.
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    kinds = descriptor_pb2.FieldDescriptorProto
    schema = descriptor_pb2.FileDescriptorProto(name="events.proto", syntax="proto2")
    for title, fields in _MESSAGES.items():
        message = schema.message_type.add(name=title)
        for number, name, declared in fields:
            kind = declared.removeprefix("*")
            label = kinds.LABEL_OPTIONAL if kind == declared else kinds.LABEL_REPEATED
            field = message.field.add(name=name, number=number, label=label)
            if kind in _MESSAGES:
                field.type, field.type_name = kinds.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = kinds.Type.Value(f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(schema)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Event"))
