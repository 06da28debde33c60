"""Importing the large libraries without the garbage collector, which takes a third of that time."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading() -> Iterator[None]:
    if gc.get_freeze_count():  # Once only, since frozen garbage is never freed.
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # Modules live as long as the process, so no later pass need visit them.
        gc.enable()
