"""Controls for the conditions and the order of a list."""

import re
from collections.abc import Mapping, Sequence

import streamlit as st

from rollscope.episodes import Field
from rollscope.wire import printable
from rollscope_app import address
from rollscope_app.markup import Element, el, link
from rollscope_app.words import field_label

_COMPARISONS = {"=": "is", "!=": "is not"}
_ORDERINGS = {"<": "<", "<=": "≤", ">": ">", ">=": "≥"}
_PRESENCE = {"=null": "is missing", "!=null": "is present"}
_CONDITION = re.compile(r"(.+?)\s*(<=|>=|!=|<|>|=)=?\s*(.*)", re.DOTALL)


def filter_button(fields: Sequence[Field]) -> None:
    """Adds one condition to the address."""
    by_name = {field.name: field for field in fields}
    # A new key closes the panel once the condition is in the address.
    panel = f"filter_{hash(address.texts('where'))}"
    with st.popover("Add filter", icon=":material/filter_list:", key=panel):
        names = list(by_name)
        first = names.index("reward") if "reward" in names else 0
        field = by_name[st.selectbox("Field", names, first, format_func=_option, width=300)]
        tests = (_ORDERINGS if field.kind == "number" else {}) | _COMPARISONS | _PRESENCE
        test = st.selectbox("Condition", list(tests), format_func=tests.__getitem__, width=300)
        with st.form("filter", border=False):
            key = f"filter_value_{names.index(field.name)}"
            if test not in _PRESENCE:
                _value_input(field, key)
            st.form_submit_button("Apply", type="primary", on_click=_add, args=(field, test, key))


def sort_box(fields: Sequence[Field]) -> None:
    orders = {"": "In order of arrival"}
    for field in fields:
        words = ("highest first", "lowest first") if field.kind == "number" else ("Z–A", "A–Z")
        if field.kind == "flag":
            words = ("yes first", "no first")
        orders[f"-{field.name}"] = f"{_option(field.name)}, {words[0]}"
        orders[field.name] = f"{_option(field.name)}, {words[1]}"
    current = address.text("sort")
    orders.setdefault(current, current)
    st.selectbox(
        "Sort",
        list(orders),
        format_func=orders.__getitem__,
        label_visibility="collapsed",
        width=230,
        **address.bound("sort", current),
    )


def chips(at: str, conditions: Sequence[str], names: Mapping[str, str]) -> list[Element]:
    """The conditions in words, each with a link that removes it. `names` has words for ids."""

    def chip(condition: str) -> Element:
        words = _in_words(condition, names)
        rest = [other for other in address.texts("where") if other != condition]
        remove = link(address.changed(at, where=rest), "×", aria_label=f"Remove filter {words}")
        return el("span.chip", el("span", words, title=words), remove)

    return [chip(condition) for condition in conditions]


def fields_used() -> list[str]:
    """What the address filters or sorts by."""
    parsed = (_CONDITION.fullmatch(condition) for condition in address.texts("where"))
    return [*(found[1] for found in parsed if found), address.text("sort").removeprefix("-")]


def _option(name: str) -> str:
    return printable(field_label(name)) + (" (metric)" if name.startswith("metrics.") else "")


def _value_input(field: Field, key: str) -> None:
    if field.kind in ("choice", "flag"):
        choices = [printable(choice) for choice in field.choices] or ["true", "false"]
        st.selectbox("Value", choices, key=key, width=300)
    else:
        st.text_input("Value", key=key, width=300)


def _add(field: Field, test: str, key: str) -> None:
    value = "" if test in _PRESENCE else str(st.session_state.get(key, "")).strip()
    if value or test in _PRESENCE:
        conditions = (*address.texts("where"), f"{field.name}{test}{value}")
        address.change(where=list(dict.fromkeys(conditions)))


def _in_words(condition: str, names: Mapping[str, str]) -> str:
    found = _CONDITION.fullmatch(condition)
    if not found:
        return condition
    name, test, value = found.groups()
    if test + value in _PRESENCE:
        return f"{field_label(name)} {_PRESENCE[test + value]}"
    if name in ("signal", "stop_reason", "audit"):
        value = value.replace("_", " ")
    elif name == "task":
        value = names.get(value, value)
    return f"{field_label(name)} {(_COMPARISONS | _ORDERINGS)[test]} {value}"
