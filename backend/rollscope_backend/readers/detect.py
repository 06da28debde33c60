"""Choosing a reader for each file, or saying why there is none."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from rollscope.errors import RollscopeError
from rollscope.imports import SkippedFile
from rollscope.reading import ImportOptions, Problem, Reader
from rollscope_backend.readers.formats.homemade.field_map import usual_paths
from rollscope_backend.readers.formats.homemade.reader import HomemadeReader, plan_of
from rollscope_backend.readers.io.collect_files import cause_of
from rollscope_backend.readers.io.file_tree import Tree, TreeFile
from rollscope_backend.readers.io.npz import NPY_MAGIC
from rollscope_backend.readers.io.parquet import parquet_columns
from rollscope_backend.readers.io.zip_reader import ZIP_MAGIC
from rollscope_backend.readers.registry import reader_named, readers

_KINDS = (
    (b"\x89PNG", "a PNG picture"),
    (b"\xff\xd8\xff", "a JPEG picture"),
    (b"%PDF", "a PDF"),
    (b"<!DOCTYPE html", "a web page"),
    (b"<!doctype html", "a web page"),
    (b"<html", "a web page"),
    (b"PAR1", "a Parquet file"),
    (b"SQLite format 3", "a SQLite database"),
    (NPY_MAGIC, "a numpy array"),
    (ZIP_MAGIC, "a zip-based file"),
)
_PICKLES = tuple(bytes((0x80, protocol)) for protocol in range(2, 6))
_OLD_PICKLES = (b"(lp0\n", b"(dp0\n", b"]q\x00", b"}q\x00")
_NOT_ASKED_FOR = "not the one that was asked for"


@dataclass(frozen=True)
class DetectedFile:
    name: str
    reader: Reader
    companions: tuple[str, ...]
    usual_reader: Reader | None = None
    """The one that a map displaced. The file keeps its identity, and so never counts twice."""


Detection = DetectedFile | SkippedFile | Problem


def unread(tree: Tree) -> list[Detection]:
    """The files that could not be reached, or were left out on purpose."""
    return [*tree.problems, *(SkippedFile(name, reason) for name, reason in tree.skipped.items())]


def detect_formats(tree: Tree, options: ImportOptions) -> list[Detection]:
    candidates = [reader_named(options.format)] if options.format else list(readers().values())
    verdicts = {name: detect_format(tree.file(name), candidates) for name in tree.paths}
    if options.map or options.format == HomemadeReader.name:
        verdicts |= _mapped(tree, options)
    found = [verdict for verdict in verdicts.values() if isinstance(verdict, DetectedFile)]
    if not found and not options.format:
        verdicts = {name: _advised(tree, one) for name, one in verdicts.items()}
    if options.format:
        verdicts = {name: _of_another_format(tree, one) for name, one in verdicts.items()}
        if not found:
            return list(_forced(tree, verdicts, candidates[0]))
    taken = {name for verdict in found for name in verdict.companions if name != verdict.name}
    return [verdict for name, verdict in verdicts.items() if name not in taken]


def detect_format(file: TreeFile, candidates: list[Reader]) -> Detection:
    try:
        for reader in candidates:
            if reader.recognises(file):
                names = tuple(companion.name for companion in reader.companions(file))
                return DetectedFile(file.name, reader, names)
        return _unrecognised(file)
    except (RollscopeError, OSError) as error:
        return Problem(cause_of(error), file=file.name)
    except Exception as error:  # A fault in one reader must not cost the other files.
        return Problem(f"a reader failed on it ({type(error).__name__}: {error})", file=file.name)


def _mapped(tree: Tree, options: ImportOptions) -> dict[str, Detection]:
    """The files that the map fits. If there are none, those that can say what is wrong with it."""
    fitting: list[str] = []
    others: list[str] = []
    tables: list[str] = []
    for name in tree.paths:
        with suppress(RollscopeError, OSError):  # The file's verdict names the fault.
            plan = plan_of(tree.file(name), options)
            if plan.has_transcript and not plan.lacking:
                fitting.append(name)
            elif plan.rows.sample:
                (others if plan_of(tree.file(name)).has_transcript else tables).append(name)
    verdicts: dict[str, Detection] = {}
    homemade = reader_named(HomemadeReader.name)
    for name in fitting or others or tables:
        usual = detect_format(tree.file(name), list(readers().values()))
        verdicts[name] = (
            replace(usual, reader=homemade, usual_reader=usual.reader)
            if isinstance(usual, DetectedFile)
            else DetectedFile(name, homemade, ())
        )
    return verdicts


def _advised(tree: Tree, verdict: Detection) -> Detection:
    """Where nothing else was found, a file of records is probably what the user meant."""
    if isinstance(verdict, SkippedFile):
        plan = plan_of(tree.file(verdict.file))
        if plan.rows.sample and (objection := plan.objection()):
            if "response" in plan.paths:
                return Problem(objection, plan.rows.sample[0].line, verdict.file)
            advice = "If it holds rollouts, name their fields with --map response=FIELD"
            return SkippedFile(verdict.file, f"{verdict.reason}. {advice} --map reward=FIELD.")
    return verdict


def _of_another_format(tree: Tree, verdict: Detection) -> Detection:
    """A file that only `--format` keeps out must not be said to hold no rollouts."""
    if isinstance(verdict, SkippedFile):
        other = detect_format(tree.file(verdict.file), list(readers().values()))
        if isinstance(other, DetectedFile):
            return SkippedFile(verdict.file, f"its format is {other.reader.name}, {_NOT_ASKED_FOR}")
    return verdict


def _forced(tree: Tree, verdicts: dict[str, Detection], reader: Reader) -> Iterator[Detection]:
    """The user insists on a reader that knows none of the files, so let it say what is wrong.

    It gets the files that look like data. Only if there are none does it get plain text.
    """
    data, text = set(), set()
    for name, verdict in verdicts.items():
        if isinstance(verdict, SkippedFile):
            file = tree.file(name)
            is_dump = file.head.startswith((ZIP_MAGIC, *_PICKLES))
            if file.sample or (is_dump and not verdict.reason.endswith(_NOT_ASKED_FOR)):
                data.add(name)
            elif file.head.strip() and not file.is_binary:
                text.add(name)
    for name, verdict in verdicts.items():
        yield DetectedFile(name, reader, ()) if name in (data or text) else verdict


def _unrecognised(file: TreeFile) -> SkippedFile | Problem:
    """A Problem where data is evidently missing; else it is just another kind of file."""
    head = file.head.lstrip()
    if not head:
        return SkippedFile(file.name, "it is empty")
    if head.startswith(b"version https://git-lfs"):
        return Problem("it is a Git LFS pointer, not the data. Run `git lfs pull`.", file=file.name)
    if head.startswith((*_PICKLES, *_OLD_PICKLES)):
        reason = "a raw pickle, which could run code and is never loaded. Save it as JSONL."
        return SkippedFile(file.name, reason)
    columns = parquet_columns(file)
    plan = plan_of(file)
    if plan.has_transcript and not plan.is_vague and (objection := plan.objection()):
        return Problem(objection, plan.rows.sample[0].line, file.name)
    if columns or (plan.rows.dialect and plan.rows.sample):
        names = ", ".join(name[:40] for name in (columns or list(plan.rows.sample[0].fields))[:12])
        kind = "a Parquet file" if columns else "a table"
        return SkippedFile(file.name, f"{kind} in no known format; its columns are {names}")
    if (
        plan.rows.dialect
        and plan.rows.dialect.header_line > head.rstrip().count(b"\n")
        and ("response" in usual_paths({name: [] for name in plan.rows.dialect.names}, {}))
    ):
        return SkippedFile(file.name, "a table with a header but no rows")
    if file.sample:
        names = ", ".join(name[:40] for name in list(file.sample[0])[:12]) or "none"
        return SkippedFile(file.name, f"JSON in no known format; its fields are {names}")
    if head.startswith((b'{"', b"{\n", b"{\r\n", b"[{")):
        first = next(file.records(), None)
        if isinstance(first, Problem):
            return Problem(first.cause, first.line, file.name)
    if file.head[4:8] == b"ftyp" or head.startswith(b"GIF8"):
        reason = "a video that no other file describes. If rlrender wrote it, import its folder."
        return SkippedFile(file.name, reason)
    other = "a binary file" if file.is_binary else "text"
    kind = next((kind for magic, kind in _KINDS if head.startswith(magic)), other)
    return SkippedFile(file.name, f"{kind} that holds no rollouts in a known format")
