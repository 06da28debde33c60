"""Reading rows of `blocks`."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, select

from rollscope_db.blocks import Block
from rollscope_db.dialects import in_chunks
from rollscope_db.store import Store
from rollscope_db.tables import blocks

_SCAN_BLOCKS = 64


def load_block(connection: Connection, run_id: int, number: int) -> Block:
    query = select(blocks.c.data).where(blocks.c.run_id == run_id, blocks.c.number == number)
    return Block(connection.execute(query).scalar_one())


def scan_blocks(store: Store, run_id: int, numbers: Sequence[int]) -> Iterator[tuple[int, Block]]:
    """The blocks that still exist, fetched a few at a time so that no read stays open."""
    query = select(blocks.c.number, blocks.c.data).where(blocks.c.run_id == run_id)
    query = query.order_by(blocks.c.number)
    for chunk in in_chunks(numbers, _SCAN_BLOCKS):
        with store.reading() as connection:
            rows = connection.execute(query.where(blocks.c.number.in_(chunk))).all()
        for number, data in rows:
            yield number, Block(data)
