"""Loop detection: its cost beside `json.loads`, and what it flags in real code and tables.

python benchmarks/loops.py FOLDER_OF_VERL_DUMPS
"""

import json
import sys
import sysconfig
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from rollscope.model import Episode
from rollscope_backend.ingest.endings import name_ending
from rollscope_backend.ingest.loops import find_loop
from rollscope_backend.ingest.moves import count_moves
from rollscope_backend.readers.flat_text import reply_messages

T = TypeVar("T")

_CUT_EVERY = 499
_REPLY_CHARS = 8000


def cost(action: Callable[[T], object], items: Sequence[T]) -> float:
    start = time.process_time()
    for item in items:
        action(item)
    return time.process_time() - start


def describe(episode: Episode) -> None:
    count_moves(episode)
    name_ending(episode, None)


def main() -> None:
    files = sorted(Path(sys.argv[1]).rglob("*.jsonl"))
    lines = [line for path in files for line in path.read_bytes().splitlines()]
    episodes = [Episode(messages=reply_messages(json.loads(line)["output"])) for line in lines]
    ratio = cost(describe, episodes) / cost(json.loads, lines)
    loops = sum(episode.stop_reason == "loop" for episode in episodes)
    print(f"{loops:,} loops in {len(lines):,} episodes; all rules cost {ratio:.2f} x json.loads")
    cuts = flagged = 0
    for path in Path(sysconfig.get_path("stdlib")).rglob("*.py"):
        if "site-packages" not in path.parts:
            text = path.read_text("utf-8", "replace")
            for end in range(_CUT_EVERY, len(text), _CUT_EVERY):
                cuts += 1
                flagged += find_loop(text[max(end - _REPLY_CHARS, 0) : end]) is not None
    print(f"{flagged:,} of {cuts:,} cuts of the standard library are flagged")


if __name__ == "__main__":
    main()
