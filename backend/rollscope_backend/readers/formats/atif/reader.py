"""The reader. It starts from a trajectory, or from a result that has none."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence

from rollscope.errors import BadInputError
from rollscope.model import Episode
from rollscope.reading import Entry, File, ImportOptions, Problem, Reader, Record
from rollscope_backend.readers.formats.atif import split_trials
from rollscope_backend.readers.formats.atif.episodes import add_result, episode_of
from rollscope_backend.readers.formats.atif.trials import (
    MAIN,
    Trial,
    find,
    image_paths,
    is_document,
    is_in_a_trial,
    is_result,
    is_trajectory,
    steps_of,
    trial_of,
)
from rollscope_backend.readers.toolkit import fields, paths
from rollscope_backend.readers.toolkit.images import (
    ImageLoader,
    convert_with_images,
    referenced_files,
)


class AtifReader(Reader):
    name = "atif"
    title = "Harbor ATIF"
    when_empty = f"it is a part of the {MAIN} beside it, which does not refer to it yet"

    def recognises(self, file: File) -> bool:
        if any(map(is_trajectory, file.sample)):
            return True
        # A trial that failed early, or whose agent writes no ATIF, still counts in its group.
        return any(map(is_result, file.sample[:1])) and not find(file, f"agent/{MAIN}")

    def scope(self, file: File) -> str:
        return str(paths.explicit_step_of(file.name))

    def companions(self, file: File) -> Iterable[File]:
        return [*trial_of(file).files, *referenced_files(file, image_paths)]

    def marks(self, file: File) -> Sequence[bytes] | None:
        """A running agent writes the whole document anew after each step."""
        if not is_document(file) or not is_trajectory(document := file.sample[0]):
            return None
        trial, folders = trial_of(file), file.name.split("/")[:-1]
        folder = folders[-2:-1] if folders[-1:] == ["agent"] else []
        session = document.get("session_id")
        name = [session, folder, self.scope(file), None if session or folder else file.name]
        documents = [document, *(one.fields for one in trial.continuations)]
        said = [step.get("message") for one in documents for step in steps_of(one)]
        end = [{"result": trial.result.fields.get("id")}] if trial.result else []
        return [fields.json_bytes(mark) for mark in (name, *said, *end)]

    def merge(self, stored: Entry, new: Entry) -> Entry | None:
        return split_trials.merge(stored, new)

    def read(self, file: File, options: ImportOptions) -> Iterator[Entry | Problem]:
        base = posixpath.basename(file.name)
        main = find(file, MAIN) if base.startswith("trajectory.") else None
        if main and main.name != file.name:
            return
        trial = trial_of(file)
        step, split = paths.explicit_step_of(file.name), paths.split_of(file.name)
        is_marked = self.marks(file) is not None

        def convert(record: Record, loader: ImageLoader) -> Entry:
            if is_result(record.fields):
                episode = Episode(info={"transcript": f"no agent/{MAIN} is in the import"})
                add_result(episode, record.fields, options)
            else:
                episode = episode_of([record, *trial.continuations], loader)
                _finish(episode, file, trial, options)
            paths.infer_step(episode, step)
            paths.infer_split(episode, split)
            keys = split_trials.keys_of(file.name, episode) if is_document(file) else ()
            return Entry(episode, record.raw, grouping=episode.inferred.get("group"), keys=keys)

        others = [*trial.continuations, *trial.subagents, *filter(None, [trial.result])]
        for item in convert_with_images(file, convert):
            if isinstance(item, Entry):
                item.source = b"\n".join([item.source, *(one.raw for one in others)])
                item.identity = b"trajectory" if is_marked else item.identity
                if item.episode.group is None:
                    item.notes = ["ATIF holds no rewards. They come from each trial's result.json."]
            yield item
        yield from trial.problems


def _finish(episode: Episode, file: File, trial: Trial, options: ImportOptions) -> None:
    if trial.lost_its_end:
        episode.info["transcript"] = "it continues in a file that could not be read"
    if trial.result:
        try:
            add_result(episode, trial.result.fields, options)
        except BadInputError as error:
            trial.problems.append(Problem(str(error), trial.result.line, trial.files[-1].name))
    elif is_in_a_trial(file) and find(file, "../config.json"):
        episode.outcome = "unfinished"
        episode.inferred["outcome"] = "its trial has a config.json, but no result yet"
