"""Twenty readers, while a million episodes are uploaded and imported, and afterwards.

Each reader begins a request once a second on average, at random moments. Three in four concern a
finished run of a million episodes, and the others the run that is arriving.
"""

import shutil
import time
from collections.abc import Iterator
from functools import partial

from benchmarks.bench import Bench
from benchmarks.program import RUN, import_files, serving
from benchmarks.readers import READERS, p95, read_during, warm
from benchmarks.table import Figure, Row

_ARRIVING = "arriving"
_QUIET_SECONDS = 40


def measure(bench: Bench) -> Iterator[Row]:
    corpus = bench.million
    episodes, first_step = corpus.truth.episodes, corpus.files[0]
    begun = len(first_step.read_bytes().splitlines())
    with bench.scratch() as folder:
        data = shutil.copytree(corpus.store(), folder / "data")
        import_files(data, first_step, run=_ARRIVING, new=begun)
        with serving(data) as server:
            api = server.api
            links = {run: warm(api, run) for run in (RUN, _ARRIVING)}
            upload = partial(
                import_files,
                folder / "client",
                corpus.folder,
                "--server",
                server.url,
                run=_ARRIVING,
            )
            busy = read_during(
                api, links, "import", lambda: upload(new=episodes - begun, existing=begun)
            )
            warm(api, _ARRIVING)
            pause = bench.scaled(_QUIET_SECONDS, 5)
            quiet = read_during(api, links, "no import", lambda: time.sleep(pause))
    what = f"{READERS} readers, each with a request a second, during an import of {corpus.size}"
    yield Row(f"{what}: p95", p95(busy, ""), p95(quiet, "no import, "), 3)
    errors = [request.error for request in busy + quiet if request.error]
    failed = Figure(len(errors), "", errors[0] if errors else "")
    yield Row("The same: failed requests", failed, under=1)
