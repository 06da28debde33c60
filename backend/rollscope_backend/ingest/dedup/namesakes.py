"""Files of one name that share no records: two seeds, or a step that was written anew.

Their groups are kept apart, and where they could be either case, Replace is offered.
"""

from collections.abc import Iterable

from rollscope_backend.ids import key_of
from rollscope_backend.ingest.dedup import file_names
from rollscope_backend.ingest.dedup.incoming import Incoming
from rollscope_backend.readers.io.file_tree import Tree
from rollscope_db.prepared_rows import Prepared
from rollscope_db.queries import streams, versions
from rollscope_db.queries.streams import Stream
from rollscope_db.store import Connection
from rollscope_db.version import Version

_MAX_COUNTED = 8


def find_namesakes(
    connection: Connection, file: Incoming, version: Version, step: int | None
) -> list[Version]:
    """Return the latest version of each other stream with this file's name and first step."""
    run_id, shard = version.run_id, file_names.shard_of(file.name)
    numbers = set(streams.streams_named(connection, run_id, file.fingerprint.name_key))
    numbers.discard(version.stream)
    if numbers and step is not None:
        numbers &= streams.streams_at_step(connection, run_id, step)
    found = (versions.latest_version(connection, run_id, stream=one) for one in sorted(numbers))
    return [one for one in found if one and one.size and file_names.shard_of(one.name) == shard]


def replaceable(
    file: Incoming, version: Version, namesakes: list[Version], tree: Tree
) -> list[int]:
    """Choose the namesakes that the file may be meant to replace."""
    earlier = [
        one
        for one in namesakes
        if (one.import_id, one.round) != (version.import_id, version.round)
        and (one.name == file.name or one.name not in tree.paths)
    ]
    same_path = [one for one in earlier if one.origin_key == version.origin_key]
    same_name = [one for one in earlier if one.name == file.name]
    chosen = same_path or same_name or (earlier if len(earlier) == 1 else [])
    return [one.stream for one in chosen]


def link_replaced(connection: Connection, file: Incoming, version: Version, tree: Tree) -> None:
    """Make the version follow the namesakes that `--replace` means."""
    found = find_namesakes(connection, file, version, None)
    if earlier := replaceable(file, version, found, tree):
        version.follows = sorted({*(version.follows or ()), *earlier})


def choose_group_scope(
    connection: Connection,
    stream: Stream,
    file: Incoming,
    namesakes: list[Version],
    step: int | None,
) -> None:
    """Decide which other streams its groups may span. Shards of one step get the same scope."""
    scope, rewrites = [file_names.family_of(file.name)], 0
    if namesakes:
        place = file.path or file.name
        rewrites = sum((one.details.path or one.name) == place for one in namesakes)
        # Only the latest namesakes are known, so a large count would stop rising.
        latest = stream.number if rewrites > _MAX_COUNTED else rewrites
        scope += [file_names.folder_of(place), str(latest)]
    # With no step, equal labels in two folders may well be trials of one task.
    is_apart = bool(rewrites or (namesakes and step is not None))
    streams.update_stream(connection, stream, group_scope=key_of(repr(scope)), is_apart=is_apart)


def scope_groups(items: Iterable[Prepared], stream: Stream) -> None:
    if not stream.group_scope:
        return
    keys: dict[int, int] = {}
    scoped = ("inferred", "given") if stream.is_apart else ("inferred",)
    for item in items:
        key = item.summary.group_key
        if key and item.local_group is None and item.group_label in scoped:
            if key not in keys:
                keys[key] = key_of(f"{stream.group_scope}/{key}")
            item.summary.group_key = keys[key]
