"""Versions of sources. Each row of `supplies` becomes one, and no episode is touched.

These versions only add episodes, as they did when they were imported.
"""

import struct
from typing import Any

import sqlalchemy as sa
import xxhash
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for name in ("superseded", "revisions"):
        key = ["run_id", "number", *(["until"] if name == "revisions" else [])]
        op.create_table(
            name,
            *_episode_columns(),
            *(sa.Column(column, sa.BigInteger(), nullable=False) for column in key[2:]),
            sa.PrimaryKeyConstraint(*key, name=f"pk_{name}"),
            sqlite_with_rowid=False,
        )
    _index("superseded", "run_id", "stream", "identity", unique=True)
    _index("revisions", "run_id", "stream")
    op.create_table(
        "episode_keys",
        sa.Column("run_id", sa.Integer(), nullable=False),
        *_required(sa.BigInteger, "key", "episode", "stream"),
        sa.PrimaryKeyConstraint("run_id", "key", "episode", "stream", name="pk_episode_keys"),
        sqlite_with_rowid=False,
    )
    versions = op.create_table(
        "versions",
        sa.Column("run_id", sa.Integer(), nullable=False),
        *_required(sa.BigInteger, "number", "stream"),
        sa.Column("import_id", sa.Text(), nullable=False),
        sa.Column("round", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        *_required(sa.BigInteger, "name_key", "origin_key"),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("kind", sa.Text()),
        sa.Column("digest", sa.BigInteger()),
        sa.Column("follows", sa.JSON(none_as_null=True)),
        sa.Column("options", sa.JSON(none_as_null=True)),
        sa.Column("base", sa.BigInteger()),
        *_required(sa.BigInteger, "shared", "size", "added", "revised", "superseded"),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.Column("episodes", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", "number", name="pk_versions"),
    )
    for column in ("stream", "name_key", "origin_key"):
        _index("versions", "run_id", column, "number")
    _index("versions", "import_id", "round")
    hashes = op.create_table(
        "version_hashes",
        sa.Column("run_id", sa.Integer(), nullable=False),
        *_required(sa.BigInteger, "number", "stream", "shared"),
        *_required(sa.LargeBinary, "records", "parts", "chunks"),
        sa.PrimaryKeyConstraint("run_id", "number", name="pk_version_hashes"),
    )
    _index("version_hashes", "run_id", "stream")
    _copy_supplies(versions, hashes)
    op.drop_table("supplies")
    with op.batch_alter_table("streams") as streams:
        for column in ("problems", "digest", "records"):
            streams.drop_column(column)
        streams.add_column(sa.Column("group_scope", sa.BigInteger()))
        streams.add_column(sa.Column("is_apart", sa.Boolean()))
        streams.add_column(sa.Column("last_steps", sa.JSON(none_as_null=True)))
    # A scope of 0 keeps the keys, and so the links, of the groups that exist.
    op.execute("UPDATE streams SET group_scope = 0")
    op.add_column("imports", sa.Column("round", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("imports", sa.Column("mode", sa.JSON(none_as_null=True)))


_SUPPLIES = sa.text("""
    SELECT s.stream, s.import_id, s.records AS length, s.digest, s.added, s.revised, s.grouping,
           s.episodes, s.file_key, t.name, t.format, t.digest AS current_digest,
           i.created_at, i.options
    FROM supplies s
    JOIN streams t ON t.run_id = s.run_id AND t.number = s.stream
    LEFT JOIN imports i ON i.id = s.import_id
    WHERE s.run_id = :run ORDER BY i.created_at, s.stream, s.records
""").columns(grouping=sa.JSON, options=sa.JSON, episodes=sa.LargeBinary)
_RECORDS = sa.text("SELECT records FROM streams WHERE run_id = :run AND number = :stream")


def _copy_supplies(versions: sa.Table, hashes: sa.Table) -> None:
    connection = op.get_bind()
    runs = sa.text("SELECT id, next_stream, components FROM runs").columns(components=sa.JSON)
    for run, number, components in connection.execute(runs).all():
        longest: dict[int, int] = {}
        for old in connection.execute(_SUPPLIES, {"run": run}).all():
            records = bytes(connection.scalar(_RECORDS, {"run": run, "stream": old.stream}))
            records = records[: 8 * old.length]
            longest[old.stream] = max(old.length, longest.get(old.stream, 0))
            bounds = _integers(old.episodes)
            has_options = any(value is not None for value in (old.options or {}).values())
            key = {"run_id": run, "number": number, "stream": old.stream, "shared": 0}
            version = {
                "import_id": old.import_id,
                "round": 0,
                "name": old.name,
                "name_key": old.file_key ^ old.stream,
                "origin_key": _key(f"{old.import_id}/{old.file_key ^ old.stream}"),
                "created_at": old.created_at or 0,
                "kind": "adds",
                "digest": old.digest if old.digest == old.current_digest else None,
                "options": old.options if has_options else None,
                "size": sum(bounds[1::2]) - sum(bounds[::2]),
                "added": old.added,
                "revised": old.revised,
                "superseded": 0,
                "episodes": old.episodes,
                "details": {
                    "format": old.format,
                    "known_as": old.format,
                    "records": old.length,
                    "content_key": sum(_integers(records)) % 2**63,
                    "may_revise": old.length == longest[old.stream],
                    "grouping": old.grouping,
                    "components": components,
                },
            }
            connection.execute(versions.insert(), key | version)
            connection.execute(
                hashes.insert(), key | {"records": records, "parts": b"", "chunks": b""}
            )
            number += 1
        counter = sa.text("UPDATE runs SET next_stream = :number WHERE id = :run")
        connection.execute(counter, {"run": run, "number": number})


def _episode_columns() -> list[sa.Column[Any]]:
    return [
        sa.Column("run_id", sa.Integer(), nullable=False),
        *_required(sa.BigInteger, "number", "stream", "block"),
        sa.Column("slot", sa.Integer(), nullable=False),
        *_required(sa.BigInteger, "identity", "digest"),
        sa.Column("line", sa.BigInteger()),
        sa.Column("train_step", sa.BigInteger()),
        sa.Column("split", sa.Text(), nullable=False),
        sa.Column("task_key", sa.BigInteger()),
        sa.Column("group_key", sa.BigInteger()),
        sa.Column("reward", sa.Double()),
        sa.Column("invalid_reward", sa.Text()),
        sa.Column("logged_advantage", sa.Double()),
        *_required(sa.BigInteger, "turns", "frames"),
        sa.Column("chars", sa.BigInteger()),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("stop_reason", sa.Text()),
        sa.Column("success", sa.Boolean()),
        sa.Column("partial", sa.Boolean(), nullable=False),
        sa.Column("metrics", sa.JSON(), nullable=False),
        sa.Column("ending", sa.Text(), nullable=False),
        sa.Column("output_key", sa.BigInteger()),
        sa.Column("context_key", sa.BigInteger(), nullable=False),
    ]


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind(), nullable=False) for name in names]


def _index(table: str, *columns: str, unique: bool = False) -> None:
    op.create_index(f"ix_{table}_{'_'.join(columns)}", table, list(columns), unique=unique)


def _integers(data: bytes) -> tuple[int, ...]:
    return struct.unpack(f"<{len(data) // 8}q", data)


def _key(text: str) -> int:
    return xxhash.xxh3_64_intdigest(text.encode()) >> 1 or 1
