import pytest

from rollscope.listing import list_files
from rollscope_backend.readers.io.collect_files import gather
from rollscope_backend.settings import Settings


@pytest.fixture
def tree_of(tmp_path):
    """The tree of an import that holds one file, `in/a`, with the given content."""

    def build(content, **limits):
        (tmp_path / "in").mkdir(exist_ok=True)
        (tmp_path / "in" / "a").write_bytes(content)
        return gather(list_files([tmp_path / "in"]), tmp_path, Settings(**limits))

    return build


@pytest.fixture
def file_of(tree_of):
    return lambda content, **limits: tree_of(content, **limits).file("in/a")
