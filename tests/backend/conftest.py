import uuid
from contextlib import ExitStack, closing

import psycopg
import pytest

from tests.support.migrated_databases import postgresql_template
from tests.support.site import Site


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    """As for all other tests, except that PostgreSQL's tables are there already."""
    if request.param == "sqlite":
        return None
    server, name = request.getfixturevalue("postgresql_server"), f"test_{uuid.uuid4().hex}"
    template = postgresql_template(server)
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
    return f"{server}/{name}"


@pytest.fixture
def open_site(tmp_path, database_url):
    """Each call opens the same store again, as a restart or a second process would."""
    with ExitStack() as stack:

        def open_site(**limits):
            site = Site(tmp_path, database_url, **limits)
            stack.callback(site.client.close)
            return site

        yield open_site


@pytest.fixture
def site(open_site):
    return open_site()


@pytest.fixture
def quick_site(tmp_path):
    """On SQLite alone, for tests of the analysis and not of the store."""
    site = Site(tmp_path, None)
    with closing(site.client):
        yield site
