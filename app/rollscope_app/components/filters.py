"""Controls for the conditions and the order of a list."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import streamlit as st

from rollscope.episodes import Field
from rollscope.fields import COLUMN, EPISODE_FIELDS, field_named
from rollscope.formatting import in_words
from rollscope.wire import printable
from rollscope_app import query_params
from rollscope_app.components import superseded
from rollscope_app.markup import Element, el, link, show

_COMPARISONS = {"=": "is", "!=": "is not"}
_ORDERINGS = {"<": "<", "<=": "≤", ">": ">", ">=": "≥"}
_PRESENCE = {"=null": "is missing", "!=null": "is present"}
_CONDITION = re.compile(r"(.+?)\s*(<=|>=|!=|<|>|=)=?\s*(.*)", re.DOTALL)
_FEW_CHOICES = 30
_FLAGS = {"true": "yes", "false": "no"}
_SNAKE_CASE_CHOICES = ("outcome", "stop_reason", "split", "audit")

Findings = Callable[[], Mapping[str, str]]
"""Returns the audit's titles by rule. It is called only when needed, because an audit is slow."""
Names = Callable[[str], Mapping[str, str]]
"""Returns the titles of tasks or groups by name, given the field."""


def filter_button(fields: Sequence[Field], findings: Findings, titles: Names) -> None:
    """Draw the menu that adds one condition to the URL."""
    by_name = {field.name: field for field in (*fields, EPISODE_FIELDS["audit"])}
    # A new key closes the panel once the condition is in the URL.
    panel = f"filter_{hash(query_params.texts('where'))}"
    with st.popover("Add filter", icon=":material/filter_list:", key=panel):
        names = list(by_name)
        first = names.index("reward") if "reward" in names else 0
        labels = _labels(list(by_name.values()))
        field = by_name[st.selectbox("Field", names, first, labels.__getitem__, width=300)]
        show("field_description", el("p.muted", field.description, style="max-width: 300px"))
        tests = (_ORDERINGS if field.kind == "number" else {}) | _COMPARISONS | _PRESENCE
        choices = findings() if field.name == "audit" else _choices(field)
        if field.kind == "text":
            choices = _distinct(titles(field.name))
        if field.name == "audit" and not choices:
            st.caption("The audit found nothing in this run.")
            return
        test = st.selectbox("Condition", list(tests), format_func=tests.__getitem__, width=300)
        with st.form("filter", border=False):
            key = f"filter_value_{names.index(field.name)}"
            if test not in _PRESENCE:
                _value_input(field, choices, key)
            st.form_submit_button("Apply", type="primary", on_click=_add, args=(field, test, key))


def field_box(label: str, fields: Sequence[Field], binding: dict[str, Any]) -> None:
    """Draw a menu that picks one field or none. `binding` is from `query_params.bound`."""
    # A user's own fields come first, since they were made to be asked about.
    labels = _labels(sorted(fields, key=lambda field: not field.name.startswith(COLUMN)))
    if current := st.session_state[binding["key"]]:
        labels.setdefault(current, printable(current))
    st.selectbox(
        label,
        list(labels),
        index=None,
        format_func=lambda name: f"{label} {labels[name]}" if name == current else labels[name],
        placeholder=f"{label}…",
        label_visibility="collapsed",
        width=220,
        **binding,
    )


def sort_box(fields: Sequence[Field]) -> None:
    orders = {"": "Import order"}
    for field in fields:
        # A list holds either superseded episodes or the others, and groups have their own list.
        if field.name == "superseded" or field.name.startswith("group."):
            continue
        words = ("highest first", "lowest first") if field.kind == "number" else ("Z–A", "A–Z")
        if field.kind == "flag":
            words = ("yes first", "no first")
        orders[f"-{field.name}"] = f"{printable(field.label)}, {words[0]}"
        orders[field.name] = f"{printable(field.label)}, {words[1]}"
    current = query_params.text("sort")
    orders.setdefault(current, current)
    st.selectbox(
        "Sort",
        list(orders),
        format_func=orders.__getitem__,
        label_visibility="collapsed",
        width=230,
        **query_params.bound("sort", current),
    )


def chips(
    at: str,
    conditions: Sequence[str],
    fields: Sequence[Field],
    title_of: Callable[[str, str], str],
    findings: Findings,
) -> list[Element]:
    """The conditions in words, each with a link that removes it."""

    def chip(condition: str) -> Element:
        words = _condition_label(condition, fields, title_of, findings)
        rest = [other for other in query_params.texts("where") if other != condition]
        remove = link(
            query_params.changed(at, where=rest), "×", aria_label=f"Remove filter {words}"
        )
        return el("span.chip", el("span", words, title=words), remove)

    return [chip(condition) for condition in conditions]


def fields_filtered() -> list[str]:
    parsed = (_CONDITION.fullmatch(condition) for condition in query_params.texts("where"))
    return [found[1].strip() for found in parsed if found]


def fields_used() -> list[str]:
    """Return the names that the URL filters, splits or sorts by."""
    ordered = (query_params.text("by"), query_params.text("sort").removeprefix("-"))
    return [*fields_filtered(), *ordered]


def _labels(fields: Sequence[Field]) -> dict[str, str]:
    return _distinct({field.name: field.label for field in fields})


def _distinct(labels: Mapping[str, str]) -> dict[str, str]:
    """A menu tells its options apart by their labels."""
    short = {name: printable(" ".join(label.split())) for name, label in labels.items()}
    counts = Counter(short.values())
    return {name: f"{one} ({name})" if counts[one] > 1 else one for name, one in short.items()}


def _choices(field: Field) -> Mapping[str, str]:
    """Return labels by value, or nothing for a field whose value is typed in."""
    if field.kind == "flag":
        return _FLAGS
    return {value: value_label(field, value) for value in map(printable, field.choices)}


def value_label(field: Field, value: str) -> str:
    if field.kind == "flag":
        return _FLAGS.get(value, value)
    if field.name in _SNAKE_CASE_CHOICES and value.islower():
        return in_words(value).lower()
    return field.choice_labels.get(value, value)


def _value_input(field: Field, choices: Mapping[str, str], key: str) -> None:
    if field.kind == "text" or len(choices) > _FEW_CHOICES:  # These lists may be cut short.
        st.selectbox(
            "Value",
            list(choices),
            index=None,
            format_func=lambda value: choices.get(value, value),
            placeholder="Pick one, or type it",
            accept_new_options=True,
            key=key,
            width=560 if field.kind == "text" else 300,
        )
    elif choices:
        st.selectbox("Value", list(choices), format_func=choices.__getitem__, key=key, width=300)
    else:
        st.text_input("Value", key=key, width=300)


def _add(field: Field, test: str, key: str) -> None:
    value = "" if test in _PRESENCE else str(st.session_state.get(key) or "")
    value = value if value in field.choices else value.strip()
    if value or test in _PRESENCE:
        conditions = (*query_params.texts("where"), f"{field.name}{test}{value}")
        query_params.change(where=list(dict.fromkeys(conditions)))


def _condition_label(
    condition: str, fields: Sequence[Field], title_of: Callable[[str, str], str], findings: Findings
) -> str:
    found = _CONDITION.fullmatch(condition)
    if not found:
        return condition
    name, test, value = found.groups()
    field = next((one for one in fields if one.name == name), None) or field_named(name)
    if test + value in _PRESENCE:
        return f"{field.label} {_PRESENCE[test + value]}"
    if superseded.is_filter(condition):
        return field.label
    if name == "audit" and test == "=" and (title := findings().get(value)):
        return f"Audit: {title}"
    if name == "rescored" and test == "=":
        change, _, weights = value.partition(":")
        return f"{in_words(change)} under the reward {weights.replace(COLUMN, '')}"
    if name.startswith("metrics.fact_") and test + value == "=1" and "_at_" not in name:
        return field.label
    value = title_of(name, value) if field.kind == "text" else value_label(field, value)
    return f"{field.label} {(_COMPARISONS | _ORDERINGS)[test]} {value}"
