"""Work in the background leaves the processor to the pages that people are waiting for."""

import os


def give_way() -> None:
    if hasattr(os, "nice"):
        os.nice(5)
