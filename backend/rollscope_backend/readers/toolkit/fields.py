"""Typed values out of loose source JSON. A value that makes no sense raises BadInputError."""

import json
import math
import reprlib
from collections.abc import Container, Iterable, Mapping
from typing import Any

from rollscope.errors import BadInputError

SUM_RULE = "the sum of the turns' rewards"
ANSWER_FIELDS = frozenset(
    ("pred", "prediction", "gt", "gts", "ground_truth", "answer", "label", "extracted_answer")
)
# Other names for our fields. Reading past one would merge steps or groups, or lose the reward.
OTHER_NAMES = {
    "train_step": ("step", "global_step", "training_step", "iteration", "iter", "epoch"),
    "group": (
        *("group_id", "group_index", "group_idx", "uid", "task_id", "example_id"),
        *("prompt_id", "prompt_index", "problem_id", "question_id"),
    ),
    "reward": ("score", "rewards", "total_reward", "return"),
}
_TRUTH = {"true": True, "false": False}
_NOTHING = ("", "null", "none")
_LARGEST_INTEGER = 2**53
_SCALARS = (float, int, str)


def as_number(value: Any) -> float | None:
    """A number, a boolean, or either as text, which is how numpy values reach some dumps."""
    if value is None or type(value) is float:
        return value
    if isinstance(value, str):
        value = _TRUTH.get(value.strip().lower(), value)
    if not isinstance(value, _SCALARS) or (isinstance(value, str) and "_" in value):
        return None
    try:
        return float(value)
    except ValueError:
        return None
    except OverflowError:
        return math.inf if int(value) > 0 else -math.inf


def as_flag(value: Any) -> bool | None:
    """True or False where the value is a boolean, 0 or 1."""
    number = as_number(value)
    return bool(number) if number in (0, 1) else None


def as_text(value: Any) -> str | None:
    """Text as it is, and anything else but null as JSON."""
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, default=str)


def number(fields: Mapping[str, Any], name: str) -> float | None:
    """An optional number. NaN and infinities pass, for the importer to flag."""
    value = fields.get(name)
    found = as_number(value)
    if found is None and not is_nothing(value):
        raise wrong(name, "a number", value)
    return found


def integer(fields: Mapping[str, Any], name: str) -> int | None:
    if type(value := fields.get(name)) is int and abs(value) < _LARGEST_INTEGER:
        return value
    found = number(fields, name)
    if found is not None and not (found.is_integer() and abs(found) < _LARGEST_INTEGER):
        raise wrong(name, "a whole number", fields[name])
    return None if found is None else int(found)


def text(fields: Mapping[str, Any], name: str) -> str:
    """Required text."""
    value = fields.get(name)
    if not isinstance(value, str):
        raise wrong(name, "text", value) if name in fields else missing(name, fields)
    return value


def flag(fields: Mapping[str, Any], name: str) -> bool | None:
    value = fields.get(name)
    found = as_flag(value)
    if found is None and not is_nothing(value):
        raise wrong(name, "true or false", value)
    return found


def label(fields: Mapping[str, Any], name: str) -> str | None:
    """An optional id, as text. 3 and 3.0 are one id, since data frames turn one into the other."""
    value = fields.get(name)
    if isinstance(value, dict | list):
        raise wrong(name, "text or a number", value)
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return as_text(int(value) if isinstance(value, float) and value.is_integer() else value) or None


def mapping(fields: Mapping[str, Any], name: str) -> dict[str, Any]:
    """An optional object. Left out, it is empty."""
    value = fields.get(name)
    if value is not None and not isinstance(value, dict):
        raise wrong(name, "an object", value)
    return value or {}


def objects(fields: Mapping[str, Any], name: str) -> list[dict[str, Any]]:
    """A required list of objects."""
    value = fields.get(name)
    if not isinstance(value, list):
        raise wrong(name, "a list", value) if name in fields else missing(name, fields)
    for index, item in enumerate(value):
        if not isinstance(item, dict):
            raise wrong(f"{name}[{index}]", "an object", item)
    return value


def as_mapping(value: Any) -> dict[str, Any]:
    """An object, or an empty one for anything else. For extras that no number depends on."""
    return value if isinstance(value, dict) else {}


def total(rewards: Iterable[float | None]) -> float | None:
    """The sum of the rewards that were given. None if none was."""
    scored = [item for item in rewards if item is not None]
    return sum(scored) if scored else None


def reward(
    fields: Mapping[str, Any], name: str, key: str | None = None
) -> tuple[float | None, dict[str, float]]:
    """A reward given as a number, a list to be summed or a dict, and the dict's other numbers."""
    value = fields.get(name)
    if isinstance(value, list):
        return total(number({name: item}, name) for item in value), {}
    if not isinstance(value, dict):
        return number(fields, name), {}
    # A NaN entry counts here, or the one entry beside it would pass for the whole reward.
    parts = [
        k for k, item in value.items() if k not in ANSWER_FIELDS and as_number(item) is not None
    ]
    usual = [key] if key else ["score", "reward", "total", *(parts if len(parts) == 1 else ())]
    chosen = next((candidate for candidate in usual if candidate in value), None)
    if chosen is None and (key or parts):
        raise BadInputError(
            f"`{name}` holds {', '.join(map(str, value))}. "
            "Name the one that counts with --reward-key."
        )
    return (None if chosen is None else number(value, chosen)), numbers(value, skip=(chosen,))


def numbers(fields: Mapping[str, Any], skip: Container[str | None] = ()) -> dict[str, float]:
    """The fields that are finite numbers. Answers stay out, even when they look like one."""
    return {
        str(name): found
        for name, value in fields.items()
        if name not in skip
        and name not in ANSWER_FIELDS
        and (found := as_number(value)) is not None
        and math.isfinite(found)
    }


def texts(fields: Mapping[str, Any]) -> dict[str, str]:
    """The fields that say something, as text."""
    return {name: found for name, value in fields.items() if (found := as_text(value))}


def as_source(value: Any) -> bytes:
    """A record that had to be written anew. NaN and lone surrogates stay as they were."""
    return json.dumps(value, ensure_ascii=False).encode("utf-8", "backslashreplace")


def is_nothing(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value.strip().lower() in _NOTHING)


def wrong(name: str, expected: str, value: Any) -> BadInputError:
    found = "null" if value is None else reprlib.repr(value)
    return BadInputError(f"`{name}` should be {expected}, but is {found}")


def missing(name: str, fields: Mapping[str, Any]) -> BadInputError:
    among = ", ".join(map(str, list(fields)[:12])) or "an empty record"
    return BadInputError(f"no `{name}` field among {among}")
