import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rollscope_renderers.markdown import render


def words(tree):
    return tree if isinstance(tree, str) else "".join(map(words, tree[2]))


def elements(tree):
    if not isinstance(tree, str):
        yield tree
        for child in tree[2]:
            yield from elements(child)


@pytest.mark.parametrize("text", ["It costs $5 and $10.", "<think>a & b</think>", "\\boxed{open"])
def test_what_only_looks_like_markup_stays(text):
    assert words(render(text)) == text


@pytest.mark.parametrize(
    "text", ["$x \\le 1$", "\\(x \\le 1\\)", "\\[\nx \\le 1\n\\]", "$$x\\le1$$"]
)
def test_every_usual_delimiter_gives_maths(text):
    (formula,) = (one for one in elements(render(text)) if one[0] == "math")
    assert words(formula) == "x≤1"


def test_maths_can_neither_link_nor_style():
    tree = render("\\(\\href{http://a.test}{b} \\style{background:url(x)}{y}\\)")
    assert "a.test" not in json.dumps(tree)
    assert "url(" not in json.dumps(tree)


PIECES = [
    "*",
    "`",
    "```c\n",
    "\n",
    "|",
    "-|-\n",
    "[a](b)",
    "![",
    "<a ",
    "$",
    "\\(",
    "\\frac",
    "}",
    "> ",
    "x",
]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_renders_to_elements_that_load_nothing(text):
    for tag, attributes, _ in elements(render(text)):
        assert tag not in ("a", "img", "script")
        assert not {"href", "src", "style"} & attributes.keys()
