import numpy as np
import pytest

from rollscope.errors import BadInputError, LimitError
from rollscope.listing import list_files
from rollscope_backend.readers.io.collect_files import gather
from rollscope_backend.readers.io.npz import load_npy, npz_names, open_npz
from rollscope_backend.settings import Settings


def only_file(path, **limits):
    tree = gather(list_files([path]), path.parent, Settings(**limits))
    [name] = tree.paths
    return tree.file(name)


def test_pickled_members_are_left_out_and_the_others_load(tmp_path):
    table = np.asfortranarray(np.arange(6).reshape(2, 3))
    np.savez_compressed(tmp_path / "a.npz", **{"x/y": table, "object": np.array([{}])})
    file = only_file(tmp_path / "a.npz")
    assert npz_names(file) == ["x/y", "object"]
    with open_npz(file) as arrays:
        assert {name: a.tolist() for name, a in arrays.items()} == {"x/y": [[0, 1, 2], [3, 4, 5]]}


def test_a_declared_shape_is_not_believed(tmp_path):
    with (tmp_path / "a.npy").open("wb") as out:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**14,)}
        np.lib.format.write_array_header_1_0(out, header)
        out.write(bytes(80))
    with pytest.raises(BadInputError, match="80 bytes for the shape"):
        load_npy(only_file(tmp_path / "a.npy"))


def test_the_unpacked_size_is_held_to_its_limit(tmp_path):
    np.savez_compressed(tmp_path / "a.npz", x=np.zeros(200_000))
    file = only_file(tmp_path / "a.npz", max_document_mb=1)
    with pytest.raises(LimitError, match="MAX_DOCUMENT_MB"), open_npz(file):
        pass
