"""From a batch's files to episodes, through the same readers as any import."""

from collections.abc import Iterator

from rollscope import wire
from rollscope.batches import JOINED, MANIFEST, Batch, Item
from rollscope.disk import writing_to
from rollscope.errors import BadInputError
from rollscope.imports import SkippedFile
from rollscope.model import FrameStream
from rollscope.reading import Entry, ImportOptions, Problem, Reader
from rollscope_backend.ingest.rows import Entries
from rollscope_backend.readers.detect import FormatDetector
from rollscope_backend.readers.io.file_tree import Tree, TreeFile
from rollscope_backend.readers.io.npz import load_npy
from rollscope_backend.readers.registry import logger_reader, reader_named
from rollscope_backend.readers.toolkit import control

ARCHIVE = "batch.zip"

_BY_ARGUMENT = "by the logger's `group`, within each step"


def manifest_of(tree: Tree) -> Batch:
    """It also puts the batch's joined files in the tree, each by itself."""
    try:
        if tree.problems:
            raise BadInputError(tree.problems[0].cause)
        with _file(tree, MANIFEST).open_whole() as stream:
            batch = wire.decode(stream.read(), Batch)
        if batch.joined:
            _separate(tree, batch.joined)
        return batch
    except (BadInputError, ValueError) as error:
        raise BadInputError(f"This is not a logger's batch: {error}") from None


def _separate(tree: Tree, sizes: dict[str, int]) -> None:
    path = _file(tree, JOINED).path
    if min(sizes.values()) < 0 or sum(sizes.values()) != path.stat().st_size:
        raise BadInputError(f"{JOINED} is not as long as its files")
    if len(sizes) > tree.settings.max_archive_files:
        raise tree.settings.past_limit("The number of packed files", "max_archive_files")
    with path.open("rb") as joined:
        for number, (name, size) in enumerate(sizes.items()):
            own = tree.paths[f"{ARCHIVE}/{name}"] = path.with_name(f"{path.name}-{number}")
            with writing_to(own):
                own.write_bytes(joined.read(size))


def reader_of(tree: Tree, item: Item, detector: FormatDetector) -> Reader | None:
    """None for an empty list. Raises a RollscopeError that says why there is no reader."""
    file = _file(tree, item.file)
    if not file.head:
        return None
    if item.format and item.kind != "episodes":
        return reader_named(item.format)
    if (own := logger_reader(item.kind)) and own.recognises(file):
        return own
    found = detector.detect(file) or detector.explain(file)
    if isinstance(found, SkippedFile | Problem):
        raise BadInputError(found.reason if isinstance(found, SkippedFile) else found.cause)
    return found.reader


def entries_of(tree: Tree, item: Item, reader: Reader) -> Iterator[Entry | Problem]:
    """Read one item, and apply the arguments that `Logger.add` was given."""
    found = list(Entries(reader, _file(tree, item.file), ImportOptions()))
    entries = [one for one in found if isinstance(one, Entry)]
    for entry in entries:
        episode = entry.episode
        for name in ("train_step", "split", "group", "task"):
            if (value := getattr(item, name)) is not None:
                setattr(episode, name, value)
                episode.inferred = {k: rule for k, rule in episode.inferred.items() if k != name}
        if item.group is not None:
            entry.local_group, entry.grouping = False, _BY_ARGUMENT
    if item.frames and entries:
        try:
            _add_frames(tree, item, entries)
        except BadInputError as error:
            yield Problem(f"{error} It is stored without them.")
    yield from found


def _add_frames(tree: Tree, item: Item, entries: list[Entry]) -> None:
    if len(entries) > 1:
        raise BadInputError(f"`frames` are of one episode, but there are {len(entries)}.")
    episode, streams = entries[0].episode, []
    for camera, name in item.frames.items():
        file = _file(tree, name)
        values = load_npy(file)
        images = control.as_images("pixels", values)
        if images is None:
            raise BadInputError(
                f"`frames` are {control.describe(values)}, not (time, height, width, 3)."
            )
        fps = item.fps if item.fps and 0 < item.fps <= 1000 else control.DEFAULT_FPS
        streams.append(FrameStream(control.store_images(file, images), camera, fps=fps))
    episode.frames = [*episode.frames, *streams]
    if episode.turns is None and not episode.messages:
        episode.turns = streams[0].length - 1
        episode.inferred["turns"] = "one fewer than its frames"


def _file(tree: Tree, name: str) -> TreeFile:
    if f"{ARCHIVE}/{name}" not in tree.paths:
        raise BadInputError(f"it lacks {name}")
    return tree.file(f"{ARCHIVE}/{name}")
