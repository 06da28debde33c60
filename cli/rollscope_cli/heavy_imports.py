"""Importing the large libraries."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading() -> Iterator[None]:
    """Only for imports, at a point where the command has nothing to clean up."""
    with _leaving_on_ctrl_c(), _without_collector():
        yield


@contextmanager
def _leaving_on_ctrl_c() -> Iterator[None]:
    """Some libraries turn a KeyboardInterrupt into an ImportError, and some swallow it."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, lambda *_: os._exit(130))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@contextmanager
def _without_collector() -> Iterator[None]:
    """It would take a third of the time."""
    known = len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > known:  # No more often, since frozen garbage is never freed.
            gc.freeze()  # Modules last as long as the process, so no pass need visit them.
        gc.enable()
