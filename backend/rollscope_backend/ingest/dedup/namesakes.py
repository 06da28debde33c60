"""Files of one name that share no records: two seeds, or a step that was written anew.

Their groups are kept apart, and where they could be either case, Replace is offered.
"""

from collections.abc import Iterable, Sequence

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
_MAX_STEPS = 8
_MAX_SHARDS = 16


def find_namesakes(
    connection: Connection, file: Incoming, version: Version, steps: Sequence[int] = ()
) -> list[Version]:
    """Return the latest version of each other stream with this file's name and one of its steps."""
    run_id, shard = version.run_id, file_names.shard_of(file.name)
    numbers = set(streams.streams_named(connection, run_id, file.fingerprint.name_key))
    numbers.discard(version.stream)
    if numbers and steps:
        tried = steps[:: len(steps) // _MAX_STEPS + 1]
        numbers &= {n for step in tried for n in streams.streams_at_step(connection, run_id, step)}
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


def link_replaced(
    connection: Connection, file: Incoming, version: Version, here: Version | None, tree: Tree
) -> None:
    """Make the version follow the namesakes that `--replace` means.

    Where the file has changed at its own path, that is what it replaces, and not another seed's.
    """
    found = find_namesakes(connection, file, version)
    if here and here.details.content_key != version.details.content_key:
        found = [one for one in found if one.details.path in (None, file.path)]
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
    if not rewrites and (sibling := _other_shard(connection, stream, file, step)):
        shared = {"group_scope": sibling.group_scope, "is_apart": sibling.is_apart}
        streams.update_stream(connection, stream, **shared)
        return
    # With no step, equal labels in two folders may well be trials of one task.
    is_apart = bool(rewrites or (namesakes and step is not None))
    streams.update_stream(connection, stream, group_scope=key_of(repr(scope)), is_apart=is_apart)


def _other_shard(
    connection: Connection, stream: Stream, file: Incoming, step: int | None
) -> Stream | None:
    """Find a stream of the same step, folder and name but for its rank."""
    if step is None or not (shard := file_names.shard_of(file.name)):
        return None
    numbers = streams.streams_at_step(connection, stream.run_id, step) - {stream.number}
    for number in sorted(numbers, reverse=True)[:_MAX_SHARDS]:
        one = versions.latest_version(connection, stream.run_id, stream=number)
        if one is None or file_names.shard_of(one.name) in ([], shard):
            continue
        names = (
            (one.details.path, file.path)
            if one.details.path and file.path
            else (one.name, file.name)
        )
        if len({(file_names.folder_of(name), file_names.family_of(name)) for name in names}) == 1:
            other = streams.get_stream(connection, stream.run_id, number)
            return other if other and other.group_scope is not None else None
    return None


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
