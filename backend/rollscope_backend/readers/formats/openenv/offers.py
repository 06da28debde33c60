"""The moves of a price negotiation."""

import re
from typing import Any

from rollscope.model import Action, Message
from rollscope_backend.readers.toolkit import fields

_MOVE = re.compile(r"(offer)\s+(-?[0-9]{1,15}(?:\.[0-9]+)?)|accept|reject", re.IGNORECASE)


def move_in(text: str) -> Action | None:
    """`OFFER 415`, `ACCEPT` or `REJECT`."""
    found = _MOVE.fullmatch(text.strip())
    if found is None:
        return None
    return Action("offer", price=float(found[2])) if found[1] else Action(found[0].lower())


def opponent(kind: str, price: Any) -> Message:
    return Message("opponent", [Action(kind.lower(), price=fields.as_number(price))])
