"""Import's wall time on two cores against one, chosen by CPU affinity."""

from collections.abc import Iterator

from benchmarks.bench import Bench, Corpus
from benchmarks.program import available_cores, import_files
from benchmarks.table import Figure, Row, Unmeasured


def measure(bench: Bench) -> Iterator[Row | Unmeasured]:
    if len(available_cores()) < 2:
        yield Unmeasured("Import on two cores", "it needs Linux and two cores")
        return
    for one_file, layout in ((False, "a file for each step"), (True, "one file")):
        corpus = bench.corpus(200_000, one_file=one_file)
        one, two = (_wall_time(bench, corpus, cores) for cores in (1, 2))
        yield Row(f"Import of {corpus.size} on two cores, {layout}", two, one, 0.7)


def _wall_time(bench: Bench, corpus: Corpus, cores: int) -> Figure:
    with bench.scratch() as data:
        usage = import_files(data, corpus.folder, new=corpus.truth.episodes, cores=cores)
    return Figure(usage.wall, "s", f"{'one core, ' * (cores == 1)}CPU {usage.cpu:.1f} s")
