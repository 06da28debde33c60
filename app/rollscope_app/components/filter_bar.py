"""The filter and the Split by that a run's pages share. The URL holds them as `where` and `by`."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property

import streamlit as st

from rollscope.client import Client
from rollscope.episodes import Field
from rollscope.errors import InvalidRequestError
from rollscope.fields import GROUP_STATISTICS
from rollscope.runs import Run
from rollscope.slices import SummaryQuery
from rollscope_app import links, query_params
from rollscope_app.components import filters, superseded
from rollscope_app.components.episode_table import task_title
from rollscope_app.components.layout import notice
from rollscope_app.markup import Element, Node, el, link, show

COMPARED_MEASURES = ("reward", "success")
"""On Compare runs, these values of `by` choose how tasks are compared, and split nothing."""

_PAGES = ("run", "episodes", "groups", "tasks", "task", "comparison")
_GROUP_STATISTIC = re.compile(rf"\s*(?=({'|'.join(GROUP_STATISTICS)})\s*[<>=!])")
_STEP_BOUND = re.compile(r"train_step([<>])=(-?\d{1,15})")
_NAMES_OFFERED = 1000
_UNHELPFUL = ("superseded", "number")


def carried_by(page: str) -> links.Carried | None:
    """Return what this page's URL filters and splits by, in the terms of a list of episodes."""
    if page not in _PAGES:
        return None
    where, by = query_params.texts("where"), query_params.text("by")
    if page == "groups":
        where = tuple(f"group.{c.lstrip()}" if _GROUP_STATISTIC.match(c) else c for c in where)
    # Only the list of episodes can show superseded ones.
    where = tuple(condition for condition in where if not superseded.is_filter(condition))
    return links.Carried(where, "" if page == "comparison" and by in COMPARED_MEASURES else by)


def ignores_filter(what: str) -> Element | None:
    """Say, if there is a filter, that a part of the page does not follow it."""
    return el("p.muted", f"{what} ignores the filter.") if query_params.texts("where") else None


def steps_in_filter() -> tuple[float, float]:
    """Return the range of steps that a drag has selected, whose ends may be infinite."""
    bounds = list(filter(None, map(_STEP_BOUND.fullmatch, query_params.texts("where"))))
    first = max((int(one[2]) for one in bounds if one[1] == ">"), default=-math.inf)
    return first, min((int(one[2]) for one in bounds if one[1] == "<"), default=math.inf)


def warnings(sentences: Sequence[str]) -> list[Element]:
    return [notice(one) for one in dict.fromkeys(sentences)]


class FilterBar:
    """With several runs, it offers the fields that all of them have."""

    def __init__(self, api: Client, at: str, *runs: Run) -> None:
        self._api, self._at, self._runs = api, at, runs
        carried = carried_by(at) or links.Carried()
        self.where = query_params.texts("where") if at == "episodes" else carried.where
        self.by = carried.by or None
        self._has_row = False

    @cached_property
    def fields(self) -> list[Field]:
        first, *others = (self._api.fields(run.id) for run in self._runs)
        for theirs in ({field.name: field for field in fields} for fields in others):
            first = [one for one in first if one.name in theirs and one.name != "group"]
            for field in first:
                field.choices = list(dict.fromkeys(field.choices + theirs[field.name].choices))
        return first

    @cached_property
    def offered(self) -> list[Field]:
        # These two always have a value, even where it is the same for all.
        fields = [f for f in self.fields if f.name not in ("split", "outcome") or f.choices[1:]]
        return [one for one in fields if one.name != "superseded" or self._at == "episodes"]

    def controls(self) -> None:
        """Draw Add filter and Split by, in the caller's row."""
        filters.filter_button(self.offered, self._findings, self._names)
        left_out = _UNHELPFUL + (COMPARED_MEASURES if self._at == "comparison" else ())
        fields = [one for one in self.offered if one.name not in left_out]
        filters.field_box("Split by", fields, query_params.bound("by", self.by))

    def plot_box(self) -> None:
        fields = [one for one in self.offered if one.name not in (*_UNHELPFUL, "train_step")]
        chosen = query_params.text("plot") or None
        filters.field_box("Plot", fields, query_params.bound("plot", chosen))

    def chips(self, conditions: Sequence[str] | None = None) -> Node:
        """Show the conditions in words, each with a link that removes it."""
        shown = query_params.texts("where") if conditions is None else conditions
        of_groups = [one for field in self.fields for one in field.group_fields]
        fields = [*of_groups, *self.fields] if self._at == "groups" else self.fields
        clear = link(query_params.changed(self._at, where=None), "Clear all")
        chips = filters.chips(self._at, shown, fields, self._title, self._findings)
        return chips, clear if shown[1:] else None

    def row(self, *, plot: bool = False) -> None:
        """Draw the whole bar on a line of its own."""
        self._has_row = True
        with st.container(horizontal=True, vertical_alignment="center"):
            self.controls()
            if plot:
                self.plot_box()
            show("chips", el("div.summary", self.chips()))

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        """Show a refused filter beside the chips that remove it, in place of the page's rest."""
        try:
            yield
        except InvalidRequestError as error:
            chips = el("div.summary", self.chips()) if not self._has_row else None
            show("refused", chips, notice(str(error), kind="bad"))

    def _findings(self) -> dict[str, str]:
        is_eval = "split=eval" in self.where or query_params.text("split") == "eval"
        audits = (self._api.audit(run.id, "eval" if is_eval else None) for run in self._runs)
        return {one.rule: one.title for audit in audits for one in audit.findings}

    def _names(self, field: str, where: Sequence[str] | None = None) -> dict[str, str]:
        """Return the titles of the most frequent values, such as tasks, by their names."""
        scope = [one for one in self.where if not one.startswith(field)] if where is None else where
        query = SummaryQuery(by=field, where=tuple(scope), curves=False, limit=_NAMES_OFFERED)
        names: dict[str, str] = {}
        for run in self._runs:
            with suppress(InvalidRequestError):  # The page itself reports a bad filter.
                for one in self._api.summary(run.id, query).slices:
                    if isinstance(one.value, str):
                        names.setdefault(one.value, task_title(one.label, one.value, ""))
        return names

    def _title(self, field: str, value: str) -> str:
        if field not in ("task", "group"):
            return value
        return self._names(field, [f"{field}={value}"]).get(value, value)
