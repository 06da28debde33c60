"""Choosing between training and evaluation."""

from collections.abc import Sequence

from rollscope.model import Split
from rollscope_app import query_params
from rollscope_app.components.layout import switch
from rollscope_app.markup import Element


def split_in_url() -> Split | None:
    named: dict[str, Split] = {"train": "train", "eval": "eval"}
    return named.get(query_params.text("split"))


def split_switch(at: str, splits: Sequence[Split], current: Split) -> Element | None:
    choices = [
        (one.capitalize(), query_params.changed(at, split=one), one == current) for one in splits
    ]
    return switch("Split", choices) if len(splits) > 1 else None
