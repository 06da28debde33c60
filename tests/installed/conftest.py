import pytest

from tests.support.chromium import chromium


@pytest.fixture
def browser():
    with chromium() as launched:
        yield launched
