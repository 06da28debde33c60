"""One server and one Chromium for all browser tests. Each test has a fresh context."""

import pytest
from playwright.sync_api import expect, sync_playwright

from rollscope.client import Client
from rollscope.queries import NewImport
from tests.programs import program
from tests.serving import serving

_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
_PATIENCE = 60_000


@pytest.fixture(scope="package")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    path = program(*names, install="apt-get install chromium")
    expect.set_options(timeout=_PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_QUIET)


@pytest.fixture(scope="package")
def site(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with serving(folder / "data") as url:
        yield url
    assert "Traceback" not in (folder / "server.log").read_text()


@pytest.fixture(scope="package")
def api(site):
    with Client(site) as client:
        yield client


@pytest.fixture
def imported(api, request):
    """Imports paths into a run named after the test, and returns the run."""

    def run_of(*paths, name=request.node.name):
        api.import_paths(paths, NewImport(name))
        return api.run(name)

    return run_of


@pytest.fixture
def new_page(browser, site):
    """Opens fresh browsers. The test fails on a script error, or a request to another origin."""
    contexts, faults = [], []

    def open_page(url=site):
        context = browser.new_context(base_url=url, viewport={"width": 1440, "height": 900})
        context.set_default_timeout(_PATIENCE)
        context.grant_permissions(["clipboard-read", "clipboard-write"])
        contexts.append(context)
        ours = (url, "data:", "blob:")
        context.on("request", lambda one: one.url.startswith(ours) or faults.append(one.url))
        context.on("weberror", lambda one: faults.append(str(one.error)))
        context.on(
            "console", lambda one: _is_fault(one) and faults.append((one.text, one.location))
        )
        context.on("dialog", lambda one: (faults.append(one.message), one.dismiss()))
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def page(new_page):
    return new_page()


def _is_fault(message):
    # The browser logs every refusal by the API, and some tests ask for one.
    return message.type == "error" and "/api/v1/" not in message.location["url"]
