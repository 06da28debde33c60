"""What all of our child processes share."""

import os
import sys
from typing import IO

from rollscope.errors import UnavailableError


class ProcessDiedError(UnavailableError):
    """It ended without an answer, as when it is killed for lack of memory."""


def python(*arguments: str) -> list[str]:
    """The command for this interpreter. -P keeps the user's working folder off the module path."""
    return [sys.executable, "-P", *arguments]


def give_way() -> None:
    """Work in the background leaves the processor to the pages that people are waiting for."""
    if hasattr(os, "nice"):
        os.nice(5)


def take_standard_output() -> IO[bytes]:
    """For answers to the parent. Whatever a library or a plug-in prints goes to standard error."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    return answers
