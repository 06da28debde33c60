import pytest

from tests.support.server import serving


@pytest.fixture(scope="session")
def url(tmp_path_factory):
    """A server for tests that keep to runs of their own."""
    with serving(tmp_path_factory.mktemp("sdk") / "data", "--no-worker") as url:
        yield url
