from contextlib import ExitStack

import pytest

from tests.backend.site import Site


@pytest.fixture
def open_site(tmp_path, database_url):
    """Each call opens the same store again, as a restart or a second process would."""
    with ExitStack() as stack:

        def open_site(**limits):
            site = Site(tmp_path, database_url, **limits)
            stack.callback(site.service.close)
            return site

        yield open_site


@pytest.fixture
def site(open_site):
    return open_site()
