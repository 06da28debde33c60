"""Prints how many episodes Inspect's log writer takes in per CPU second.

It is a script for a Python that has inspect-ai, so it imports nothing of ours. Its arguments are
the log to write, then verl dumps. Python's start and the imports are not counted.
"""

import json
import sys
import time
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from inspect_ai.log import (
    EvalConfig,
    EvalDataset,
    EvalLog,
    EvalSample,
    EvalSpec,
    read_eval_log_sample_summaries,
    write_eval_log,
)
from inspect_ai.model import ChatMessageAssistant, ChatMessageUser
from inspect_ai.scorer import Score

_EPISODES = 4000


def _sample(number: int, line: bytes) -> EvalSample:
    row = json.loads(line)
    return EvalSample(
        id=number,
        epoch=1,
        input=row["input"],
        target=row["gts"],
        messages=[
            ChatMessageUser(content=row["input"]),
            ChatMessageAssistant(content=row["output"]),
        ],
        scores={"reward": Score(value=row["score"])},
        metadata={"step": row["step"]},
    )


def main(log: str, *dumps: str) -> None:
    every_line = (line for dump in dumps for line in Path(dump).read_bytes().splitlines())
    lines = list(islice(every_line, _EPISODES))
    spec = EvalSpec(
        created=datetime.now(UTC).isoformat(),
        task="bench",
        dataset=EvalDataset(),
        model="scripted/policy",
        config=EvalConfig(),
    )

    def write(some: list[bytes]) -> None:
        samples = [_sample(number, line) for number, line in enumerate(some, 1)]
        write_eval_log(EvalLog(status="success", eval=spec, samples=samples), log)

    write(lines[:1])  # Its first write loads more modules.
    start = time.process_time()
    write(lines)
    seconds = time.process_time() - start
    print(len(read_eval_log_sample_summaries(log)) / seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
