"""The tokenizers that one import can use: the one it names, its run's, and those in its files."""

import posixpath
from collections import Counter
from contextlib import suppress
from functools import cached_property

from rollscope.errors import NotFoundError, RollscopeError
from rollscope.imports import SkippedFile
from rollscope.reader_kinds import TokenIdReader, TokenizerMismatchError
from rollscope.reading import Entry, Problem, Reader
from rollscope.wire import printable
from rollscope_backend.ingest.report import ReportBuilder
from rollscope_backend.ingest.tokenizers import redecode
from rollscope_backend.ingest.tokenizers.hub import hub_tokenizer
from rollscope_backend.ingest.tokenizers.stored import (
    describe_tokenizer,
    keep_tokenizer,
    tokenizer_of,
)
from rollscope_backend.readers.io.file_tree import Tree
from rollscope_backend.readers.registry import readers
from rollscope_backend.tokenizer import RunTokenizer
from rollscope_db.queries.jobs import Job, get_job
from rollscope_db.queries.runs import RunRow, run_named
from rollscope_db.store import Store

HOW_TO_DECODE = (
    "To read them, give the policy's tokenizer with `rollscope tokenizer PATH_OR_MODEL --run "
    "NAME`, or in the run's settings."
)
_MAX_FOUND = 4
"""Only so many are tried, since each checkpoint folder holds a copy."""


class ImportTokenizers:
    def __init__(self, store: Store, job: Job, tree: Tree, reporter: ReportBuilder) -> None:
        self._store, self._job, self._tree, self._reporter = store, job, tree, reporter
        self.files = {
            name
            for name in tree.paths
            if posixpath.basename(name) == "tokenizer.json" or name == job.options.tokenizer
        }
        self._fits: Counter[str] = Counter()
        self._mismatches: dict[RunTokenizer, Exception] = {}
        self.undecoded = 0

    def may_decode(self, reader: Reader) -> bool:
        return isinstance(reader, TokenIdReader) and bool(self._candidates)

    def decode(self, reader: TokenIdReader, entry: Entry) -> bool:
        """Use the first tokenizer that gives back the episode's known text, if there is one."""
        for tokenizer in self._candidates:
            try:
                if reader.decode(entry.episode, entry.source, tokenizer):
                    self._fits[tokenizer.digest] += 1
                    return True
            except TokenizerMismatchError as error:
                self._mismatches.setdefault(tokenizer, error)
        return False

    def finish(self) -> None:
        """The run keeps the tokenizer, for the episodes that it has and those to come."""
        run = self._run() if self.files or self._job.options.tokenizer else None
        if self._named and run:
            if error := self._give(run, self._named):
                self._reporter.problem(Problem(error))
        elif run and any(
            one.uses_tokenizer and one.title in run.formats for one in readers().values()
        ):
            self._offer_found(run)
        elif not self._job.options.tokenizer:
            for name in sorted(self.files):
                reason = "a tokenizer. `rollscope tokenizer PATH --run NAME` gives it to a run."
                self._reporter.skip(SkippedFile(name, reason))
        if self.undecoded:
            self._explain_undecoded()

    def _offer_found(self, run: RunRow) -> None:
        if own := describe_tokenizer(self._store, run):
            if any(found.digest != own.digest for found in self._found):
                self._reporter.note(f"The run keeps its tokenizer, {own.name}.")
            return
        for tokenizer in self._found:
            if not (error := self._give(run, tokenizer)):
                return
            self._reporter.note(error)

    def _give(self, run: RunRow, tokenizer: RunTokenizer) -> str | None:
        """Give the run this tokenizer. Return the error if it does not match."""
        is_proven = bool(self._fits[tokenizer.digest])
        try:
            redecode.give_tokenizer(self._store, run, tokenizer, only_undecoded=is_proven)
        except TokenizerMismatchError as error:
            if not is_proven:
                self._mismatches.pop(tokenizer, None)
                return str(error)
            keep_tokenizer(self._store, run, tokenizer)
        self._reporter.note(f"Token ids are decoded with {tokenizer.name}.")
        return None

    def _explain_undecoded(self) -> None:
        for tokenizer, error in self._mismatches.items():
            self._reporter.note(f"{tokenizer.name} does not fit some episodes: {error}.")
        count = f"Episodes whose text is still token ids: {self.undecoded:,}."
        self._reporter.note(f"{count} {HOW_TO_DECODE}")

    def _run(self) -> RunRow | None:
        name = self._job.run_name
        with self._store.reading() as connection:
            with suppress(NotFoundError):  # A preview's job is not stored.
                name = get_job(connection, self._job.id).run_name
            return run_named(connection, name)

    @cached_property
    def _candidates(self) -> list[RunTokenizer]:
        run = self._run()
        ranked = [self._named, tokenizer_of(self._store, run) if run else None, *self._found]
        return _distinct(ranked)

    @cached_property
    def _named(self) -> RunTokenizer | None:
        """A file of this import, else a model on the hub. Never a path on this machine."""
        name = self._job.options.tokenizer
        if not name:
            return None
        try:
            return (
                self._load(name) if name in self.files else hub_tokenizer(name, self._tree.settings)
            )
        except (RollscopeError, OSError) as error:
            self._reporter.problem(Problem(printable(str(error))))
            return None

    @cached_property
    def _found(self) -> list[RunTokenizer]:
        names = sorted(self.files - {self._job.options.tokenizer}, key=lambda n: (n.count("/"), n))
        found: list[RunTokenizer | None] = []
        for name in names[:_MAX_FOUND]:
            try:
                found.append(self._load(name))
            except (RollscopeError, OSError) as error:
                self._reporter.skip(SkippedFile(name, printable(str(error))))
        return _distinct(found)

    def _load(self, name: str) -> RunTokenizer:
        with self._tree.file(name).open_whole() as stream:
            return RunTokenizer(name, stream.read())


def _distinct(tokenizers: list[RunTokenizer | None]) -> list[RunTokenizer]:
    by_digest: dict[str, RunTokenizer] = {}
    for tokenizer in filter(None, tokenizers):
        by_digest.setdefault(tokenizer.digest, tokenizer)
    return list(by_digest.values())
