"""The tokenizer that is stored with a run."""

from rollscope.memory import Tokenizer
from rollscope_backend.cache import LruCache
from rollscope_backend.tokenizer import RunTokenizer
from rollscope_db.queries.runs import RunRow
from rollscope_db.queries.tokenizers import (
    TokenizerRow,
    find_tokenizer,
    save_tokenizer,
    tokenizer_json,
)
from rollscope_db.store import Store

_loaded = LruCache[RunTokenizer](4)


def tokenizer_of(store: Store, run: RunRow) -> RunTokenizer | None:
    with store.reading() as connection:
        row = find_tokenizer(connection, run.id)
        if row is None:
            return None
        return _loaded.get(row, lambda: RunTokenizer(row.name, tokenizer_json(connection, run.id)))


def describe_tokenizer(store: Store, run: RunRow) -> Tokenizer | None:
    with store.reading() as connection:
        row = find_tokenizer(connection, run.id)
    return Tokenizer(row.name, row.digest) if row else None


def keep_tokenizer(store: Store, run: RunRow, tokenizer: RunTokenizer) -> None:
    row = TokenizerRow(tokenizer.name, tokenizer.digest)
    with store.writing() as connection:
        if find_tokenizer(connection, run.id) != row:
            save_tokenizer(connection, run.id, row, tokenizer.json)
