import ast
import inspect
import re
from pathlib import Path

import rollscope
from tests.surface.describe import classes_in, hints_of, public_methods

UNDOCUMENTED = {"EpisodeDetail", "EpisodePage", "EpisodeQuery", "EpisodeSummary", "Snippet"}


def public_classes():
    """Those in `__all__`, and those that their fields hold."""
    found = [one for name in rollscope.__all__ if inspect.isclass(one := getattr(rollscope, name))]
    for kind in found:
        found += set(classes_in(list(hints_of(kind).values()))) - set(found)
    return [kind for kind in found if kind.__module__ != "rollscope.transport"]


def test_every_public_class_has_a_docstring():
    # From the source, because a dataclass makes up a `__doc__` from its signature.
    missing = {
        kind.__name__
        for kind in public_classes()
        if not ast.get_docstring(ast.parse(inspect.getsource(kind)).body[0])
    }
    assert missing - UNDOCUMENTED == set()


def test_every_public_method_and_function_has_a_docstring():
    functions = [getattr(rollscope, name) for name in rollscope.__all__]
    for kind in public_classes():
        functions += [method for name, method, _ in public_methods(kind) if name != "__enter__"]
    assert [f.__qualname__ for f in functions if inspect.isfunction(f) and not f.__doc__] == []


def test_the_manual_lists_every_method_of_the_client():
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `\w+\(.*?\|", page, re.MULTILINE)
    methods = {name for name, _, _ in public_methods(rollscope.Client) if name[0] != "_"}
    assert set(re.findall(r"`(\w+)\(", "".join(rows))) == methods
