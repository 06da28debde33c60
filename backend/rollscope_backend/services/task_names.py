"""Finding tasks by what a user knows of them. Many are named only by a hash of their prompt."""

import re

from rollscope_backend import ids
from rollscope_backend.services.run_cache import Derived, RunCache, RunData
from rollscope_db.prepared_rows import Task
from rollscope_db.queries.episodes import tasks_keyed
from rollscope_db.queries.runs import RunRow

_TASKS = Derived[list[Task]](keep=1)
_CONTAINING = Derived[list[Task]](keep=8)
_SHORTEST_WORDS = 4
_SUGGESTIONS = 3
_TITLE_CHARS = 60


def resolve_task(cache: RunCache, run: RunRow, data: RunData, value: str) -> int:
    """Return the key of the task of this name, or else of the only one whose text it picks out."""
    found = [] if _is_literal(cache, run, value) else _by_text(cache, run, data, value)
    return ids.task_key(found[0].name if len(found) == 1 else value)


def explain_task(cache: RunCache, run: RunRow, data: RunData, value: str) -> str | None:
    """Say how a value that is no task's name was read, or why it matches nothing."""
    if _is_literal(cache, run, value):
        return None
    if (bare := value.removeprefix("=").strip()) != value:
        return explain_task(cache, run, data, bare)
    if len(found := _by_text(cache, run, data, value)) == 1:
        return f"No task is named {value!r}, so it stands for {_title(found[0])}."
    if not (found := found or tasks_containing(cache, run, data, value)):
        return f"No task is named {value!r}, and none has it in the start of its text."
    some = "; ".join(map(_title, found[:_SUGGESTIONS]))
    more = f"; and {len(found) - _SUGGESTIONS:,} more" if found[_SUGGESTIONS:] else ""
    return f"No task is named {value!r}. Name one of those that contain it: {some}{more}."


def tasks_containing(cache: RunCache, run: RunRow, data: RunData, text: str) -> list[Task]:
    """Search names and the stored beginnings of texts, ignoring case."""

    def load() -> list[Task]:
        with cache.store.reading() as connection:
            return list(tasks_keyed(connection, run.id).values())

    def search() -> list[Task]:
        tasks, wanted = data.cached(_TASKS).get(None, load), text.casefold()
        return [one for one in tasks if wanted in f"{one.name}\0{one.text or ''}".casefold()]

    return data.cached(_CONTAINING).get(text, search)


def _is_literal(cache: RunCache, run: RunRow, value: str) -> bool:
    with cache.store.reading() as connection:
        return value == "null" or bool(tasks_keyed(connection, run.id, [ids.task_key(value)]))


def _by_text(cache: RunCache, run: RunRow, data: RunData, value: str) -> list[Task]:
    """Return the tasks with this very text, or else with it as whole words."""
    if not value or value != value.removeprefix("=").strip():  # The filter retries it trimmed.
        return []
    found = [one for one in tasks_containing(cache, run, data, value) if one.text]
    exact = [one for one in found if (one.text or "").strip() == value]
    # `task=7` means a name, even in a run that lacks it and has a 7 in some prompt.
    if exact or len(value) < _SHORTEST_WORDS or not any(map(str.isalpha, value)):
        return exact
    words = re.compile(rf"(?<!\w){re.escape(value)}(?!\w)", re.IGNORECASE)
    return [one for one in found if words.search(one.text or "")]


def _title(task: Task) -> str:
    text = " ".join((task.text or "").split())
    short = text if len(text) <= _TITLE_CHARS else f"{text[:_TITLE_CHARS]}…"
    return f"{task.name} ({short})" if text else task.name
