"""What a file's path says about its episodes."""

import re
from functools import lru_cache

from rollscope.model import Episode, Split

_EVAL = re.compile(r"(?<![a-z])(val|valid|validation|evals?|evaluation)(?![a-z])")
_TRAIN = re.compile(r"(?<![a-z])(train|training|rollouts?)(?![a-z])")
_STEP_IN_NAME = re.compile(r"(?:^|(?<![a-z])(?:step|eval|rollout)[_-]?)([0-9]{1,9})(?![0-9a-z])")
_STEP_IN_FOLDER = re.compile(r"(?<![a-z])step[_-]?([0-9]{1,9})(?![0-9])")
_DATE = re.compile(r"20[0-9]{2}-?[01][0-9]-?[0-3][0-9]")
_RANK = re.compile(r"(?<![a-z])(?:rank|worker|shard)[_-]?([0-9]{1,9})")

SPLIT_RULE = "its path names validation or evaluation"
STEP_RULE = "the number in the file's path"


def infer_step(episode: Episode, step: int | None) -> None:
    """Give it the step that its path names, if any."""
    if step is not None:
        episode.train_step, episode.inferred["train_step"] = step, STEP_RULE


def infer_split(episode: Episode, split: Split) -> None:
    """Give it the split that its path names. Training is the default, and needs no rule."""
    if split == "eval":
        episode.split, episode.inferred["split"] = split, SPLIT_RULE


# Cached, since some readers ask for every record.
@lru_cache(64)
def split_of(name: str) -> Split:
    """The nearest part of the path that names a split decides."""
    for part in reversed(name.lower().split("/")):
        if _EVAL.search(part):
            return "eval"
        if _TRAIN.search(part):
            return "train"
    return "train"


@lru_cache(64)
def step_of(name: str) -> int | None:
    """From names like `12.jsonl`, `eval_12.pt` and `global_step_12/samples.jsonl`."""
    *folders, base = name.lower().split("/")
    found = [_STEP_IN_NAME.search(_DATE.sub("date", base))]
    found += [_STEP_IN_FOLDER.search(folder) for folder in reversed(folders)]
    return next((int(match[1]) for match in found if match), None)


@lru_cache(64)
def named_step_of(name: str) -> int | None:
    """Only where the path says `step`, for collectors that number their files by other things."""
    steps = _STEP_IN_FOLDER.findall(name.lower())
    return int(steps[-1]) if steps else None


def rank_of(name: str) -> int | None:
    ranks = _RANK.findall(name.lower())
    return int(ranks[-1]) if ranks else None
