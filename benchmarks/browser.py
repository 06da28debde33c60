"""Chromium, and the time that a link takes in it."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, Error, sync_playwright

from benchmarks.table import BenchError, MissingError

TRANSCRIPT = ".transcript .exact"

# The whole browser also draws its own toolbar for each new window, which would pad both times.
_PROGRAMS = ("chromium-headless-shell", "chromium", "google-chrome")
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
_IS_SHOWN = "selector => document.querySelector(selector)?.offsetHeight"


@contextmanager
def chromium() -> Iterator[Browser]:
    program = next(filter(None, map(shutil.which, _PROGRAMS)), None)
    if program is None:
        raise MissingError("Chromium is not installed")
    try:
        with sync_playwright() as playwright:
            yield playwright.chromium.launch(executable_path=program, args=_QUIET)
    except Error as error:
        raise BenchError(f"Chromium: {error.message.splitlines()[0]}") from None


def seconds_until_shown(browser: Browser, link: str, selector: str = TRANSCRIPT) -> float:
    """With nothing cached."""
    with browser.new_context(viewport={"width": 1440, "height": 900}) as cold:
        page = cold.new_page()
        page.set_default_timeout(120_000)
        start = time.perf_counter()
        page.goto(link, wait_until="commit")
        page.wait_for_function(_IS_SHOWN, arg=selector)
        return time.perf_counter() - start
