import io
import os
import pickle
import struct
import zipfile
from collections import OrderedDict
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rollscope.errors import BadInputError
from rollscope_backend.readers.io.pickled_values import as_plain
from rollscope_backend.readers.io.torch_files import load_torch
from tests.support.readers import SAMPLES

SIX = struct.pack("<6i", *range(6))
SHARED = np.arange(6).reshape(2, 3)
VALUES = {
    "plain": [None, True, -1, 255, 70_000, 2**70, 0.1, "é\ud800", (1, (2,)), OrderedDict(a={3})],
    "scalars": [np.float32(0.5), np.int64(-3), np.bool_(True), np.str_("a")],
    "arrays": [SHARED, SHARED, SHARED.T, np.array([1.5], ">f8"), np.array(["a", [1]], object)],
}
PLAIN = {
    "plain": [None, True, -1, 255, 70_000, 2**70, 0.1, "é\ud800", [1, [2]], {"a": [3]}],
    "scalars": [0.5, -3, True, "a"],
    "arrays": [*[[[0, 1, 2], [3, 4, 5]]] * 2, [[0, 3], [1, 4], [2, 5]], [1.5], ["a", [1]]],
}


def load(pickled, storage=SIX):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("m/data.pkl", pickled)
        archive.writestr("m/data/0", storage)
    out.seek(0)
    return as_plain(*load_torch(out))


def tensor(offset, shape, strides, kind=b"Int"):
    """The opcodes that torch.save writes for a view of storage 0."""

    def opcodes(*values):
        return b"".join(pickle.dumps(value, 2)[2:-1] for value in values)

    storage = b"(%sctorch\n%sStorage\n%stQ" % (opcodes("storage"), kind, opcodes("0", "cpu", 6))
    view = opcodes(offset, shape, strides, False, OrderedDict())
    return b"\x80\x02ctorch._utils\n_rebuild_tensor_v2\n(" + storage + view + b"tR."


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_plain_and_numpy_values_come_back_under_every_protocol(protocol):
    assert load(pickle.dumps(VALUES, protocol)) == PLAIN


def test_tensors_that_torch_wrote_have_their_shape():
    with (SAMPLES / "vime/single-turn/input/rollout_data/3.pt").open("rb") as stream:
        dump, _ = load_torch(stream)
    for sample in dump["samples"]:  # one row for each token but the last
        assert sample["rollout_routed_experts"].shape == (len(sample["tokens"]) - 1, 2, 2)


@pytest.mark.parametrize(
    ("view", "expected"),
    [
        ((0, (3, 2), (1, 3)), [[0, 3], [1, 4], [2, 5]]),
        ((1, (3,), (2,)), [1, 3, 5]),
        ((4, (), ()), 4),
        ((2, (2,), (0,)), [2, 2]),
        ((0, (0,), (1,)), []),
    ],
)
def test_a_tensor_is_a_strided_view_of_its_storage(view, expected):
    assert load(tensor(*view)) == expected


def test_bfloat16_keeps_its_value():
    assert load(tensor(0, (2,), (1,), b"BFloat16"), b"\x80\x3f\x20\xc0") == [1.0, -2.5]


@pytest.mark.parametrize(
    "view", [(0, (7,), (1,)), (6, (), ()), (-1, (1,), (1,)), (5, (2,), (-1,)), (0, (2, 2), (1,))]
)
def test_a_view_cannot_leave_its_storage(view):
    with pytest.raises(BadInputError, match="damaged"):
        load(tensor(*view))


@pytest.mark.parametrize("protocol", [2, 4])
def test_any_other_global_is_named_and_never_called(tmp_path, protocol):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with pytest.raises(BadInputError, match="mkdir"):
        load(pickle.dumps(MakesFolder(), protocol))
    assert not (tmp_path / "made").exists()


def test_a_small_file_cannot_stand_for_a_huge_value():
    doubled, endless = ["x" * 1000], []
    for _ in range(60):
        doubled = [doubled, doubled]
    endless.append(endless)
    too_long = b"\x80\x04\x8e" + (2**60).to_bytes(8, "little")
    for pickled in (
        pickle.dumps(doubled),
        pickle.dumps(endless),
        tensor(0, (2**40,), (0,)),
        too_long,
    ):
        with pytest.raises(BadInputError):
            load(pickled)
    assert load(tensor(0, (2**20, 2**20), (0, 0))) == "(array of int32, 1048576 x 1048576)"
    assert load(b"\x80\x02Nr\xff\xff\xff\xff.") is None


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.sampled_from([pickle.dumps(VALUES, 2), tensor(0, (3, 2), (1, 3))]), st.data())
def test_a_damaged_pickle_is_read_or_refused_but_never_crashes(pickled, data):
    damaged = bytearray(pickled)
    damaged[data.draw(st.integers(0, len(pickled) - 1))] = data.draw(st.integers(0, 255))
    with suppress(BadInputError):
        load(bytes(damaged))


def test_a_numpy_string_that_is_not_text_is_refused():
    with pytest.raises(BadInputError, match="not text"):
        load(pickle.dumps(np.str_("a"), 4).replace(b"a\0\0\0", b"\xff" * 4))
