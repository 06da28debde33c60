"""One file of 2 GB against one of 200 MB, sent to a server and imported there.

CPU and memory are those of the command and the server's processes together.
"""

from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.growth import Sized, growth
from benchmarks.program import import_files, serving
from benchmarks.table import Figure, Row
from benchmarks.usage import Usage, watching


def measure(bench: Bench) -> Iterator[Row]:
    floor, small, large = (_upload(bench, episodes) for episodes in (0, 70_000, 700_000))
    yield from growth("Upload and import of one file", small, large, floor.usage)


def _upload(bench: Bench, episodes: int) -> Sized:
    corpus = bench.corpus(episodes, one_file=True)
    [file] = corpus.files
    with (
        bench.scratch() as folder,
        serving(folder / "data") as server,
        watching(server.pid) as theirs,
    ):
        ours = import_files(
            folder / "client", file, "--server", server.url, new=corpus.truth.episodes
        )
    size = file.stat().st_size
    usage = Usage(ours.wall, ours.cpu + theirs.cpu, ours.megabytes + theirs.megabytes)
    return Sized(str(Figure(size / 1e6, "MB")), size, usage)
