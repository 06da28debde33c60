"""Sending a spool's batches to the server."""

import logging
from collections.abc import Iterator
from contextlib import suppress

from rollscope.batches import Receipt
from rollscope.errors import BadInputError, InvalidRequestError, LimitError
from rollscope.logging.spool import Spool
from rollscope.transport import Transport

log = logging.getLogger("rollscope")

_PROBLEMS_SHOWN = 3


def send_batch(transport: Transport, content: bytes) -> Receipt:
    reply = transport.send("POST", "batches", content, "application/zip")
    receipt = transport.decode(reply, Receipt)
    for problem in receipt.problems[:_PROBLEMS_SHOWN]:
        log.warning("Rollscope could not read %s", problem)
    return receipt


def send_waiting(transport: Transport, spool: Spool, logger: str | None) -> Iterator[Receipt]:
    """Send the waiting batches, oldest first. Raises RollscopeError if a retry may help."""
    for path in spool.waiting(logger):
        with suppress(FileNotFoundError):  # Another logger has sent it.
            try:
                receipt = send_batch(transport, path.read_bytes())
            except (BadInputError, InvalidRequestError, LimitError) as error:
                log.warning("Rollscope rejected %s: %s", spool.mark_rejected(path), error)
                continue
            path.unlink(missing_ok=True)
            yield receipt
