"""Browsing an episode's source record, to pick a field for a column."""

from itertools import islice
from typing import Any

from rollscope import wire
from rollscope.columns import SourceField, SourceListing
from rollscope.errors import InvalidRequestError, NotFoundError
from rollscope.scanning.values import clipped, parse_source
from rollscope_backend.jobs.scans.scanners import entered, field_at
from rollscope_backend.readers.io.field_paths import ABSENT, plain_path
from rollscope_backend.services.episodes import load_episode
from rollscope_backend.services.run_cache import RunCache
from rollscope_db.blocks import Section

_PAGE = 100
_PREVIEW = 120


def source_fields(cache: RunCache, episode_id: str, path: str, offset: int) -> SourceListing:
    loaded, path = load_episode(cache, episode_id), plain_path(path)
    record = parse_source(loaded.block.piece(Section.SOURCE, loaded.row.slot))
    if (holder := entered(field_at(record, path)) if path else record) is ABSENT:
        raise NotFoundError(f"The record of episode {episode_id} has no field {path!r}.")
    if path and not isinstance(holder, dict | list):
        raise InvalidRequestError(f"{path} is a single value, with no fields inside it.")
    entries = dict(enumerate(holder)) if isinstance(holder, list) else holder
    entries = entries if isinstance(entries, dict) else {}
    if not path:
        entries = entries | {k: text for k, text in loaded.episode.info.items() if k not in entries}
    page = islice(entries.items(), offset, offset + _PAGE)
    return SourceListing(len(entries), [_entry(path, str(name), value) for name, value in page])


def _entry(parent: str, name: str, value: Any) -> SourceField:
    value = entered(value)
    size = len(value) if isinstance(value, dict | list) else None
    if isinstance(value, dict):
        text = ", ".join(islice(value, _PREVIEW))
    else:
        text = wire.encode(value[:3] if isinstance(value, list) else value).decode()
    return SourceField(
        name, f"{parent}.{name}" if parent else name, clipped(text, _PREVIEW) or "", size
    )
