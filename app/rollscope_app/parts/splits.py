"""Choosing between training and evaluation."""

from collections.abc import Sequence

from rollscope.model import Split
from rollscope_app import address
from rollscope_app.markup import Element
from rollscope_app.parts.frame import switch


def split_in_address() -> Split | None:
    named: dict[str, Split] = {"train": "train", "eval": "eval"}
    return named.get(address.text("split"))


def split_switch(at: str, splits: Sequence[Split], current: Split) -> Element | None:
    choices = [(one.capitalize(), address.changed(at, split=one), one == current) for one in splits]
    return switch("Split", choices) if len(splits) > 1 else None
