"""The columns of a few episodes, read without loading their run."""

from collections.abc import Sequence

import numpy as np

from rollscope.episodes import ColumnDetail, Value
from rollscope.model import POLICY_ROLE, Episode, Message, ToolResult
from rollscope.text import text_of_message
from rollscope_backend.analysis.text_search import Search, search_of
from rollscope_backend.ingest.summarize import TOOL_ROLES
from rollscope_backend.services.columns.values import values_at
from rollscope_db.loaded_column import LoadedColumn, load_column
from rollscope_db.queries.episodes import EpisodeRow
from rollscope_db.queries.scan_values import details_of
from rollscope_db.queries.scans import scans_of
from rollscope_db.store import Connection


def values_of(
    connection: Connection, run_id: int, rows: Sequence[EpisodeRow]
) -> dict[int, dict[str, Value]]:
    """Return each episode's `columns`, by its number."""
    rows = sorted(rows, key=lambda row: row.number)
    found = values_at(_load(connection, run_id, rows), np.arange(len(rows)))
    return {row.number: values for row, values in zip(rows, found, strict=True)}


def values_and_details(
    connection: Connection, run_id: int, row: EpisodeRow, episode: Episode
) -> tuple[dict[str, Value], dict[str, ColumnDetail]]:
    columns, details = _load(connection, run_id, [row]), {}
    (values,) = values_at(columns, np.arange(1))
    for column in columns:
        name, scan = column.row.name, column.row.scan
        if len(column.stale) or len(column.failed):
            error = next(iter(column.errors.names), None)
            details[name] = ColumnDetail(error=error, is_stale=error is None)
        elif scan.kind == "regex" and values[name] is not None and values[name] is not False:
            # Found here, since it would cost the scan a decoding of every match.
            details[name] = _first_match(search_of(scan), episode.messages)
        elif column.scanned and scan.kind != "source":
            for explanation, turn in details_of(connection, column.row, [row.number]).values():
                details[name] = ColumnDetail(explanation, turn)
    return values, details


def _load(connection: Connection, run_id: int, rows: Sequence[EpisodeRow]) -> list[LoadedColumn]:
    numbers = np.array([row.number for row in rows], np.int64)
    digests = np.array([row.summary.digest for row in rows], np.int64)
    scans = (scan for scan in scans_of(connection, run_id) if scan.is_column)
    return [load_column(connection, scan, numbers, digests) for scan in scans]


def _first_match(search: Search, messages: Sequence[Message]) -> ColumnDetail:
    """A tool's result belongs to the turn that called it, and a prompt to the turn that answers."""
    places, turns = [], 0
    for message in messages:
        if message.role == POLICY_ROLE:
            places.append(("policy", turns, message))
            turns += 1
        elif message.role in TOOL_ROLES or ToolResult in map(type, message.parts):
            places.append(("tools", max(turns - 1, 0), message))
        else:
            places.append(("prompts", turns, message))
    for scope in ("policy", "prompts", "tools") if search.within == "all" else (search.within,):
        for _, turn, message in (place for place in places if place[0] == scope):
            if (text := search.first_match(text_of_message(message))) is not None:
                return ColumnDetail(text, turn)
    return ColumnDetail()
