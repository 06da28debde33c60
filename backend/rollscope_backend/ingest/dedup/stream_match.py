"""Matching a file to its run and its stream."""

from dataclasses import dataclass, replace

from rollscope.model import Estimator
from rollscope.reading import Reader
from rollscope_backend.analysis.advantages import formula
from rollscope_backend.ids import key_of
from rollscope_backend.ingest.dedup.fingerprints import Fingerprint, Relation, relation
from rollscope_db.queries import jobs, provenance, runs, streams
from rollscope_db.queries.jobs import Job
from rollscope_db.queries.provenance import Supply
from rollscope_db.queries.streams import Stream
from rollscope_db.store import Store


@dataclass(frozen=True)
class StreamMatch:
    stream: Stream
    supply: Supply
    is_known: bool
    """The very same file has been read to its end before, so `supply` is complete already."""
    is_older_copy: bool
    """The stream has grown past this file, whose unfinished episodes must not replace its own."""
    notes: list[str]
    estimator: Estimator
    had_other_reader: bool = False
    """A map took the file from its usual reader, or has given it back."""


def match_stream(
    store: Store,
    job: Job,
    name: str,
    reader: Reader,
    fingerprint: Fingerprint,
    estimator: Estimator,
) -> StreamMatch:
    """Under the run's lock, so that two imports of one file agree on one stream."""
    with store.writing(flush=False) as connection:
        run = jobs.lock_run_of(connection, job)
        similar = streams.similar_streams(
            connection, run.id, fingerprint.start_key, fingerprint.name_key
        )
        related = [(relation(fingerprint, stream), stream) for stream in similar]
        kind, stream = _closest(related, fingerprint)
        notes = []
        if stream is None:
            new = Stream(
                run.id,
                0,
                name,
                reader.title,
                fingerprint.start_key,
                fingerprint.name_key,
                fingerprint.records,
            )
            stream = streams.add_stream(connection, run, new)
            notes += [
                f"{name} differs from an earlier {other.name}, so both are kept whole. "
                "If it replaces that file, undo the earlier import."
                for other_kind, other in related
                if other_kind == "overlaps" or other.name == name
            ]
        elif kind == "continues" and stream.records != fingerprint.records:
            streams.update_stream(
                connection, stream, records=fingerprint.records, start_key=fingerprint.start_key
            )
        if had_other_reader := stream.format != reader.title:
            stream = replace(stream, format=reader.title)
            streams.update_stream(connection, stream, format=stream.format)
        earlier = (
            []
            if kind == "unrelated"
            else provenance.find_supplies(connection, run.id, stream.number)
        )
        # A followed file can be overwritten, and so supply one stream after another.
        file_key = key_of(name) ^ stream.number
        supply = _supply(Supply(run.id, job.id, file_key, stream.number, fingerprint.size), earlier)
        identical = next(
            (one for one in earlier if one.digest == fingerprint.digest == stream.digest), None
        )
        if identical:
            supply = replace(
                supply,
                digest=identical.digest,
                grouping=identical.grouping,
                ranges=identical.ranges,
            )
            provenance.save_supply(connection, supply)
        elif not any(_is_same_file(one, supply) for one in earlier):
            provenance.save_supply(connection, supply)
    if run.formats and run.chosen_estimator is None and estimator != run.estimator:
        notes.append(
            f"The run keeps its advantage formula, {formula(run.estimator)}, although the "
            f"{reader.title} has another. It can be changed in the run's settings."
        )
    estimator = run.formats.get(reader.title, estimator)
    return StreamMatch(
        stream,
        supply,
        identical is not None,
        kind == "older_copy",
        notes,
        estimator,
        had_other_reader,
    )


def seems_known(store: Store, job: Job, fingerprint: Fingerprint) -> bool:
    """A guess, without the run's lock, of whether `place_file` will find nothing left to read."""
    with store.reading() as connection:
        run = runs.find_run(connection, job.run_name)
        return run is not None and streams.has_digest(
            connection, run.id, fingerprint.start_key, fingerprint.digest
        )


def finish_file(store: Store, match: StreamMatch, fingerprint: Fingerprint, problems: int) -> None:
    """A file with problems is read afresh each time, so that each report names them."""
    stream, supply = match.stream, match.supply
    with store.writing(flush=False) as connection:
        runs.lock_run(connection, stream.run_id)
        if problems:
            streams.update_stream(connection, stream, problems=max(problems, stream.problems))
        else:
            provenance.save_supply(connection, replace(supply, digest=fingerprint.digest))
            streams.update_stream(connection, stream, digest=fingerprint.digest)


def _closest(
    related: list[tuple[Relation, Stream]], fingerprint: Fingerprint
) -> tuple[Relation, Stream | None]:
    """The same records if possible; else the same name; else the oldest that fits."""
    fitting = [pair for pair in related if pair[0] in ("continues", "older_copy")]
    return min(
        fitting,
        key=lambda pair: (
            pair[1].records != fingerprint.records,
            pair[1].name_key != fingerprint.name_key,
        ),
        default=("unrelated", None),
    )


def _supply(fresh: Supply, earlier: list[Supply]) -> Supply:
    """A job that is run again after a crash still gets credit for what it added before."""
    own = next((one for one in earlier if _is_same_file(one, fresh)), None)
    return replace(fresh, added=own.added, revised=own.revised) if own else fresh


def _is_same_file(one: Supply, other: Supply) -> bool:
    return (one.import_id, one.file_key) == (other.import_id, other.file_key)
