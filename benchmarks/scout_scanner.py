"""Prints the CPU seconds that Inspect Scout's grep scanner takes for one transcript.

It is a script for a Python that has inspect-scout, so it imports nothing of ours. Its arguments are
a folder of Inspect logs, a folder for the results, and a phrase. Start-up is not counted.
"""

import sys
import time
from typing import Any

from inspect_scout import grep_scanner, scan, scanner, transcripts_from

_FEW, _MANY = 10, 510


def main(logs: str, results: str, phrase: str) -> None:
    def grep() -> Any:
        return grep_scanner(phrase)

    scanners = [scanner(messages=["assistant"])(grep)()]

    def seconds(limit: int) -> float:
        start = time.process_time()
        found = transcripts_from(logs)
        status = scan(scanners, found, scans=results, limit=limit, max_processes=1, display="none")
        if not status.complete:
            sys.exit("The scan did not finish.")
        return time.process_time() - start

    seconds(1)  # Its first scan loads more modules.
    print((seconds(_MANY) - seconds(_FEW)) / (_MANY - _FEW))


if __name__ == "__main__":
    main(*sys.argv[1:])
