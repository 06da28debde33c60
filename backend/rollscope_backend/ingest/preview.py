"""Reading files as an import would, and storing nothing."""

import math
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from rollscope.errors import BadInputError, RollscopeError
from rollscope.imports import ImportReport, SkippedFile
from rollscope.listing import Listing
from rollscope.model import POLICY_ROLE
from rollscope.previews import Preview, PreviewedEpisode, SourceFields
from rollscope.reading import Entry, ImportOptions, Problem
from rollscope.text import text_of_message
from rollscope.wire import printable
from rollscope_backend.ingest.batches import INVALID_REWARDS, guarded
from rollscope_backend.ingest.report import ReportBuilder
from rollscope_backend.ingest.summarize import prepare
from rollscope_backend.readers.detect import DetectedFile, detect_formats, unread
from rollscope_backend.readers.formats.homemade.field_names import TARGETS, flattened
from rollscope_backend.readers.formats.homemade.reader import HomemadeReader, plan_of
from rollscope_backend.readers.io.collect_files import gather
from rollscope_backend.readers.io.file_tree import Tree
from rollscope_backend.readers.toolkit import fields
from rollscope_backend.settings import Settings

_EPISODES_SHOWN = 8
_RECORDS_SHOWN = 3
_PATHS_SHOWN = 200
_FILES_TRIED = 20
_CHARS_SHOWN = 160


def preview(
    settings: Settings,
    listing: Callable[[Path], Listing],
    options: ImportOptions,
    seconds: float = math.inf,
    *,
    only_if_unclear: bool = False,
) -> Preview:
    """`listing` is given a scratch folder. `seconds` bounds the reading, but not the unpacking."""
    # Beside the store, because the system's temporary folder is often held in memory.
    with tempfile.TemporaryDirectory(prefix="preview-", dir=settings.data) as scratch:
        tree = gather(listing(Path(scratch)), Path(scratch), settings)
        verdicts = [*unread(tree), *detect_formats(tree, options)]
        found = [one for one in verdicts if isinstance(one, DetectedFile)]
        doubtful = [one.file or "" for one in verdicts if isinstance(one, Problem)]
        doubtful += [one.name for one in found if isinstance(one.reader, HomemadeReader)]
        if not found:
            doubtful += [one.file for one in verdicts if isinstance(one, SkippedFile)]
        result = Preview(report=ImportReport(), source=_source(tree, doubtful, options))
        result.unclear = result.source is not None
        if only_if_unclear and not result.unclear:
            result.complete = False
            return result
        result.source = result.source or _source(tree, [one.name for one in found], options)
        deadline, builder = time.monotonic() + seconds, ReportBuilder(result.report)
        for verdict in verdicts:
            if isinstance(verdict, Problem):
                builder.problem(verdict)
            elif isinstance(verdict, SkippedFile):
                builder.skip(verdict)
            elif result.complete:
                _read(result, tree, verdict, options, deadline)
    if result.complete and not result.report.episodes:
        builder.found_nothing()
    return result


def _read(
    result: Preview, tree: Tree, found: DetectedFile, options: ImportOptions, deadline: float
) -> None:
    report, builder, reader = result.report, ReportBuilder(result.report), found.reader
    counts = builder.format_of(reader)
    counts.files += 1
    before = report.new + report.problem_count
    for entry in guarded(reader, tree.file(found.name), options):
        tree.media.clear()
        if report.new + report.problem_count >= _EPISODES_SHOWN and time.monotonic() > deadline:
            result.complete = False
            return
        if isinstance(entry, Problem):
            builder.problem(Problem(entry.cause, entry.line, entry.file or found.name))
            continue
        try:
            is_invalid = prepare(entry, options)[0].summary.invalid_reward
        except BadInputError as error:
            builder.problem(Problem(str(error), entry.line, found.name))
            continue
        report.new += 1
        counts.episodes += 1
        if entry.grouping and entry.grouping not in counts.grouping:
            counts.grouping.append(entry.grouping)
        for note in entry.notes:
            builder.note(note)
        if is_invalid:
            builder.note(INVALID_REWARDS)
        if len(result.episodes) < _EPISODES_SHOWN:
            result.episodes.append(_shown(found.name, entry))
    if report.new + report.problem_count == before:
        builder.skip(SkippedFile(found.name, reader.when_empty))


def _shown(name: str, entry: Entry) -> PreviewedEpisode:
    episode = entry.episode
    turns = (text_of_message(one) for one in episode.messages if one.role == POLICY_ROLE)
    return PreviewedEpisode(
        file=name,
        line=entry.line,
        train_step=episode.train_step,
        split=episode.split,
        group=episode.group and _short(episode.group),
        reward=episode.reward,
        metrics=episode.metrics,
        prompt=episode.task_text and _short(episode.task_text),
        response=_short("\n".join(turns)),
    )


def _source(tree: Tree, names: list[str], options: ImportOptions) -> SourceFields | None:
    """Of the files that hold records, one with a transcript, else the one with the most."""
    plans = []
    for name in names[:_FILES_TRIED]:
        with suppress(RollscopeError, OSError):
            if name in tree.paths and (plan := plan_of(tree.file(name))).rows.sample:
                plans.append(plan)
    if not plans:
        return None
    plan = max(plans, key=lambda one: (one.has_transcript, len(one.rows.sample)))
    paths = list(plan.seen)[:_PATHS_SHOWN]
    records = [
        {
            path: _short(fields.as_text(value) or "")
            for path, value in flattened(record.fields)
            if path in paths and not isinstance(value, dict)
        }
        for record in plan.rows.sample[:_RECORDS_SHOWN]
    ]
    mapped = plan_of(plan.rows.file, options)
    assumed = {
        target: (plan if target in mapped.given else mapped).paths.get(target) for target in TARGETS
    }
    return SourceFields(file=plan.rows.file.name, records=records, paths=paths, assumed=assumed)


def _short(text: str) -> str:
    return printable(text if len(text) <= _CHARS_SHOWN else f"{text[:_CHARS_SHOWN]}…")
