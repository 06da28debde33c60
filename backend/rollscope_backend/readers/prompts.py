"""Naming a task by its prompt, for sources that give it no id."""

import json
from typing import Any

import xxhash

GROUP_RULE = "same prompt within a step; two groups that share a prompt cannot be told apart"


def digest(prompt: Any) -> str:
    text = prompt if isinstance(prompt, str) else json.dumps(prompt, sort_keys=True)
    return xxhash.xxh3_64_hexdigest(text.encode("utf-8", "surrogatepass"))
