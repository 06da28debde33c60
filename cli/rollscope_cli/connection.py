"""The store or the server that a command works on."""

import os
from contextlib import closing
from typing import TYPE_CHECKING

from rollscope.errors import UnavailableError
from rollscope.service import Service
from rollscope_cli.heavy_imports import loading

if TYPE_CHECKING:
    from rollscope_backend.local import LocalService


def connect(server: str | None, *, to_import: bool = False) -> closing[Service]:
    if server:
        from rollscope.client import Client

        return closing(Client(server))
    return closing(open_local(to_import=to_import))


def open_local(*, to_import: bool = False) -> "LocalService":
    with loading():
        from rollscope_backend.local import LocalService
        from rollscope_backend.settings import load_settings

    settings = load_settings()
    # The store may open without this, and then fail at the first picture or upload.
    if to_import and os.access(settings.data, os.F_OK) and not os.access(settings.data, os.W_OK):
        raise UnavailableError(
            f"The data folder {settings.data} cannot be written to. "
            "Choose another with ROLLSCOPE_DATA."
        )
    return LocalService(settings)
