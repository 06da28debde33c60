"""Starting Chromium. A process can have only one Playwright open at a time."""

import os
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.programs import program

TIMEOUT_MS = int(os.environ.get("BROWSER_TIMEOUT_MS", 60_000))
_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
# Tabs of one context then share a process, which keeps the scripts that it has compiled.
_WARM = ["--process-per-site", "--js-flags=--no-flush-bytecode"]


@contextmanager
def chromium():
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    path = program(*names, install="apt-get install chromium-headless-shell")
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_QUIET + _WARM)
