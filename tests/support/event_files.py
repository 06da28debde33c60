"""TensorBoard event files, written byte by byte and without the libraries that read them."""

import struct


def _checksum(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def record(data):
    length = struct.pack("<Q", len(data))
    return length + _checksum(length) + data + _checksum(data)


def header(time):
    return record(b"\x09" + struct.pack("<d", time) + b"\x1a\x0dbrain.Event:2")


def scalar(tag, step, value):
    """For a step under 128 and a short tag."""
    inner = bytes([0x0A, len(tag)]) + tag.encode() + b"\x15" + struct.pack("<f", value)
    return record(bytes([0x10, step, 0x2A, len(inner) + 2, 0x0A, len(inner)]) + inner)


def write_events(folder, time, points):
    """`points` are (tag, step, value)."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"events.out.tfevents.{time}.host"
    path.write_bytes(header(time) + b"".join(scalar(*point) for point in points))
    return path


def curves(client, run="run"):
    """Return each series of a run as {step: value}."""
    found = {}
    for point in client.list_metric_points(run):
        found.setdefault(point.name, {})[point.train_step] = point.not_finite or point.value
    return found
