"""Import's peak memory, over all its processes, at 100,000 episodes and at a million."""

from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.program import import_files
from benchmarks.table import Figure, Row

_FLAT = 1.25


def measure(bench: Bench) -> Iterator[Row]:
    tenth, whole = bench.corpus(100_000, metrics=True), bench.million
    with bench.scratch() as data:
        small = import_files(data, tenth.folder, new=tenth.truth.episodes)
    large = whole.import_afresh()
    yield Row(
        f"Import of {whole.size}, peak memory",
        Figure(large.megabytes, "MB"),
        Figure(small.megabytes, "MB", f"at {tenth.size}"),
        _FLAT,
        under=600,
    )
    time = Figure(large.cpu, "s", f"wall {large.wall:.1f} s")
    yield Row(f"Import of {whole.size} with two metrics, CPU", time, whole.parse)
