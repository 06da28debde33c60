"""The Parquet files that TRL's GRPOTrainer writes with `log_completions=True`."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from rollscope.errors import BadInputError, LimitError
from rollscope.model import Episode
from rollscope.reading import Entry, File, ImportOptions, Problem, Reader, Record
from rollscope_backend.readers.formats.trl.batches import OWN_COLUMNS, REFERENCES, Layout, layout_of
from rollscope_backend.readers.formats.trl.weights import ESTIMATOR
from rollscope_backend.readers.io.json_memory import parse_embedded
from rollscope_backend.readers.toolkit import chat, chat_templates, fields, group_rules, paths
from rollscope_backend.readers.toolkit.images import ImageLoader
from rollscope_backend.readers.toolkit.loaders import parquet_columns, parquet_records


class TrlReader(Reader):
    name = "trl"
    title = "TRL completions table"
    estimator = ESTIMATOR

    def recognises(self, file: File) -> bool:
        columns = set(parquet_columns(file))
        # A table that names its groups is someone's own.
        return {"prompt", "completion", "advantage"} <= columns and not (
            columns & {"group", "group_id", "group_index"}
        )

    def read(self, file: File, options: ImportOptions) -> Iterator[Entry | Problem]:
        layout = layout_of(file, options)
        for record in parquet_records(file):
            if isinstance(record, Problem):
                yield record
                continue
            loader = ImageLoader(file, record.line)
            try:
                yield _entry(record, file, layout, loader)
            except (BadInputError, LimitError) as error:
                yield Problem(str(error), record.line)
            yield from loader.problems


def _entry(record: Record, file: File, layout: Layout, loader: ImageLoader) -> Entry:
    row = record.fields
    task = group_rules.prompt_hash(row.get("prompt"))
    texts = row | {name: _unpacked(row.get(name)) for name in ("prompt", "completion")}
    asked = chat.prompt(texts, "prompt", loader)
    inferred = {"group": layout.grouping}
    if isinstance(texts.get("completion"), list):
        replies = chat.messages(texts, "completion", loader)
    elif len(replies := chat_templates.reply_messages(fields.text(texts, "completion"))) > 1:
        inferred["turns"] = chat_templates.TURNS_RULE
    scores = {name: fields.number(row, name) for name in layout.weights}
    # NaN is how TRL writes that a function does not apply to a row.
    given = {name: one for name, one in scores.items() if one is not None and not math.isnan(one)}
    if layout.reward_rule:
        inferred["reward"] = layout.reward_rule
    extras = {k: v for k, v in row.items() if k not in OWN_COLUMNS and isinstance(v, str)}
    episode = Episode(
        messages=asked + replies,
        train_step=fields.integer(row, "step"),
        task=task,
        task_text=chat_templates.last_user_text(asked),
        reference=next((fields.as_text(row[name]) for name in REFERENCES if name in row), None),
        group=f"block {layout.groups.get(record.line)}",
        reward=fields.total(layout.weights[name] * score for name, score in given.items()),
        logged_advantage=fields.number(row, "advantage"),
        metrics=fields.numbers(row, skip={*OWN_COLUMNS, *REFERENCES}),
        components=list(given),
        info={name: text for name, text in extras.items() if text and name not in REFERENCES},
        inferred=inferred,
    )
    paths.infer_split(episode, paths.split_of(file.name))
    return Entry(
        episode,
        record.raw,
        record.line,
        grouping=layout.grouping,
        local_group=True,
        notes=layout.notes,
    )


def _unpacked(value: Any) -> Any:
    """Messages of mixed shape do not fit one Parquet type, and are stored as JSON text."""
    if isinstance(value, str) and value.startswith("[{"):
        found = _parsed(value)
        is_chat = isinstance(found, list) and all("role" in fields.as_mapping(one) for one in found)
        return found if is_chat else value
    if isinstance(value, list):
        return [_parsed(one) if isinstance(one, str) else one for one in value]
    return value


def _parsed(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return parse_embedded(text)
    return text
