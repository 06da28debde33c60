"""A reader plug-in for an invented format. Its package registers it in pyproject.toml:

[project.entry-points."rollscope.readers"]
duel = "duel_reader:DuelReader"
"""

from collections.abc import Iterator

from rollscope import (
    BadInputError,
    Entry,
    Episode,
    File,
    ImportOptions,
    Message,
    Problem,
    Reader,
    Record,
    Text,
    convert_each,
)


class DuelReader(Reader):
    """Lines like {"round": 3, "riddle": "What has keys?", "riposte": "A piano", "points": 1}."""

    name = "duel"
    title = "Riddle duels"

    def recognises(self, file: File) -> bool:
        return any("riposte" in row for row in file.sample)

    def read(self, file: File, options: ImportOptions) -> Iterator[Entry | Problem]:
        return convert_each(file, _entry)


def _entry(record: Record) -> Entry:
    match record.fields:
        case {
            "round": int(step),
            "riddle": str(riddle),
            "riposte": str(reply),
            "points": int(points) | float(points),
        }:
            messages = [Message("user", [Text(riddle)]), Message("assistant", [Text(reply)])]
            episode = Episode(
                messages=messages, train_step=step, task_text=riddle, group=riddle, reward=points
            )
            return Entry(episode, record.raw, grouping="by `riddle`, within each round")
    raise BadInputError("a duel needs round, riddle, riposte and points")
