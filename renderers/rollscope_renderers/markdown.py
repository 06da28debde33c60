"""Renders Markdown, code and maths as a tree of elements with no scripts or URLs to load.

An element is `[tag, attributes, children]`, and a string is always text. HTML and images in the
source stay as they were written.
"""

import html
import re
from typing import Any
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.tree import SyntaxTreeNode
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments.lexers import get_lexer_by_name
from pygments.token import Token
from pygments.util import ClassNotFound

Tree = list[Any] | str

MAX_CHARS = 200_000
_MAX_FORMULA = 4000
_MAX_COLOURED = 20_000

_BRACKETED = re.compile(r"\\\((.{1,4000}?)\\\)|\\\[(.{1,4000}?)\\\]", re.DOTALL)
_CODE_CLASSES = {
    Token.Comment: "comment",
    Token.Keyword: "keyword",
    Token.Literal.String: "string",
    Token.Literal.Number: "constant",
    Token.Name.Function: "name",
    Token.Name.Class: "name",
}
# `href` and `style` are left out, because LaTeX commands could set them.
_MATH_ATTRIBUTES = frozenset(
    ("accent", "columnalign", "displaystyle", "form", "linethickness", "mathvariant", "stretchy")
)


def render(text: str) -> Tree | None:
    """Return the element tree, or None if the text is longer than `MAX_CHARS`."""
    if len(text) > MAX_CHARS:
        return None
    return ["div", {}, _children(SyntaxTreeNode(_PARSER.parse(text)))]


def _children(node: SyntaxTreeNode) -> list[Tree]:
    return [_convert(child) for child in node.children]


def _convert(node: SyntaxTreeNode) -> Tree:
    match node.type:
        case "text":
            return node.content
        case "softbreak" | "hardbreak":
            return ["br", {}, []]
        case "code_inline":
            return ["code", {}, [node.content]]
        case "fence" | "code_block":
            return ["pre", {}, _coloured(node.content, node.info)]
        case "math_inline":
            return _formula(node.content, "inline")
        case "math_block" | "math_inline_double":
            return _formula(node.content, "block")
        case "link":
            return ["span", {}, [*_children(node), f" ({node.attrs['href']})"]]
        case "ordered_list":
            return ["ol", {"start": node.attrs.get("start", 1)}, _children(node)]
    return ["span" if node.hidden else node.tag or "span", {}, _children(node)]


def _coloured(code: str, info: str) -> list[Tree]:
    try:
        lexer = get_lexer_by_name(info.strip().partition(" ")[0], stripnl=False, ensurenl=False)
    except ClassNotFound:
        return [code]
    if len(code) > _MAX_COLOURED:
        return [code]
    pieces: list[Tree] = []
    for kind, piece in lexer.get_tokens(code):
        name = next((name for known, name in _CODE_CLASSES.items() if kind in known), None)
        pieces.append([f"span.{name}", {}, [piece]] if name else piece)
    return pieces


def _formula(latex: str, display: str) -> Tree:
    source = latex.replace(r"\begin{aligned}", r"\begin{array}{rl}")
    source = source.replace(r"\end{aligned}", r"\end{array}")
    try:
        if len(source) <= _MAX_FORMULA:
            children = [_mathml(child) for child in convert_to_element(source)]
            return ["math", {"display": display}, children]
    except Exception:  # Policies write broken LaTeX, and the converter fails in many ways.
        pass
    return ["code", {}, [latex]]


def _mathml(element: Element) -> Tree:
    attributes = {name: value for name, value in element.items() if name in _MATH_ATTRIBUTES}
    text = [html.unescape(element.text)] if element.text else []
    tag = "mrow.boxed" if element.get("notation") == "box" else element.tag
    return [tag, attributes, [*text, *map(_mathml, element)]]


def _bracketed_maths(state: StateInline, silent: bool) -> bool:
    """Parse the forms that language models favour: \\(x\\), \\[x\\] and a bare \\boxed{x}."""
    if found := _BRACKETED.match(state.src, state.pos, state.posMax):
        end, latex = found.end(), found[1] or found[2]
    elif end := _end_of_boxed(state.src, state.pos, state.posMax):
        latex = state.src[state.pos : end]
    else:
        return False
    if not silent:
        kind = "math_inline_double" if found and found[2] else "math_inline"
        state.push(kind, "math", 0).content = latex
    state.pos = end
    return True


def _end_of_boxed(source: str, start: int, limit: int) -> int:
    if not source.startswith("\\boxed{", start):
        return 0
    depth = 0
    for index in range(start + len("\\boxed"), min(limit, start + _MAX_FORMULA)):
        depth += {"{": 1, "}": -1}.get(source[index], 0)
        if not depth:
            return index + 1
    return 0


_PARSER = (
    MarkdownIt("commonmark", {"html": False})
    .enable(["table", "strikethrough"])
    .disable(["image", "autolink", "reference", "lheading"])
    .use(
        dollarmath_plugin,
        allow_labels=False,
        allow_space=False,
        allow_digits=False,
        double_inline=True,
    )
)
_PARSER.inline.ruler.before("escape", "bracketed_maths", _bracketed_maths)
