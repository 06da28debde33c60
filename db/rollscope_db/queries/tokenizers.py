"""Rows of `tokenizers`: the one that decodes a run's token ids."""

from dataclasses import dataclass, replace

import zstandard
from sqlalchemy import Connection, delete, insert, select

from rollscope_db.queries.runs import lock_run, save_run
from rollscope_db.tables import episodes, streams, tokenizers


@dataclass(frozen=True)
class TokenizerRow:
    name: str
    """The file or the hub model that it came from."""
    digest: str


def find_tokenizer(connection: Connection, run_id: int) -> TokenizerRow | None:
    query = select(tokenizers.c.name, tokenizers.c.digest).where(tokenizers.c.run_id == run_id)
    row = connection.execute(query).first()
    return TokenizerRow(*row) if row else None


def tokenizer_json(connection: Connection, run_id: int) -> bytes:
    query = select(tokenizers.c.data).where(tokenizers.c.run_id == run_id)
    return zstandard.decompress(connection.execute(query).scalar_one())


def save_tokenizer(connection: Connection, run_id: int, row: TokenizerRow, json: bytes) -> None:
    run = lock_run(connection, run_id)
    connection.execute(delete(tokenizers).where(tokenizers.c.run_id == run_id))
    values = {"name": row.name, "digest": row.digest, "data": zstandard.compress(json)}
    connection.execute(insert(tokenizers).values(run_id=run_id, **values))
    save_run(connection, replace(run, version=run.version + 1))


def episodes_of_format(connection: Connection, run_id: int, title: str) -> list[int]:
    """Their numbers, stream by stream and block by block."""
    theirs = select(streams.c.number).where(streams.c.run_id == run_id, streams.c.format == title)
    column = episodes.c
    query = select(column.number).where(column.run_id == run_id, column.stream.in_(theirs))
    return list(connection.scalars(query.order_by(column.stream, column.block, column.slot)))
