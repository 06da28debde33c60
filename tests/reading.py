"""Running readers over files, without a store."""

import json
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from rollscope.errors import RollscopeError
from rollscope.listing import list_files
from rollscope.reading import ImportOptions, Problem
from rollscope_backend.files.gathering import gather
from rollscope_backend.readers.registry import readers
from rollscope_backend.settings import Settings

SAMPLES = Path(__file__).parent / "samples"


@dataclass
class Read:
    entries: list = field(default_factory=list)
    problems: list = field(default_factory=list)
    formats: set = field(default_factory=set)
    media: dict = field(default_factory=dict)

    @property
    def episodes(self):
        return [entry.episode for entry in self.entries]


def read(path, **options):
    """Everything that the registered readers make of a file or folder."""
    result = Read()
    with tempfile.TemporaryDirectory() as scratch:
        tree = gather(list_files([path]), Path(scratch), Settings())
        result.problems += tree.problems
        for file in map(tree.file, tree.paths):
            try:
                reader = next((one for one in readers().values() if one.recognises(file)), None)
                if reader is not None:
                    result.formats.add(reader.name)
                    for item in reader.read(file, ImportOptions(**options)):
                        is_problem = isinstance(item, Problem)
                        (result.problems if is_problem else result.entries).append(item)
            except RollscopeError as error:
                result.problems.append(Problem(str(error), file=file.name))
        result.media = tree.media
    return result


def write_jsonl(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path
