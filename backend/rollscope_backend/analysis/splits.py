"""Which splits a run has."""

from rollscope.model import Split
from rollscope_db.columns import Columns

SPLITS: tuple[Split, ...] = ("train", "eval")


def splits_of(columns: Columns) -> list[Split]:
    return [split for split in SPLITS if split in columns.labels["split"].names]


def main_split(columns: Columns) -> Split:
    """The one that is shown unless another is asked for."""
    return next(iter(splits_of(columns)), "train")
