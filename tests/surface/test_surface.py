import re
from pathlib import Path

import pytest

import rollscope
from tests.surface.describe import classes_in, hints_of, pinned, public_methods, surface

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def current():
    return surface()


def fail_with(lines, advice):
    if lines:
        pytest.fail("\n".join([advice, *lines]), pytrace=False)


def test_nothing_that_users_rely_on_is_removed_or_changed(current):
    fail_with(
        sorted(set(pinned()) - set(current)),
        "This breaks users' scripts or links. Keep the old form working beside the new one. If the "
        "break is meant, delete these lines from tests/surface/surface.txt and raise the version:",
    )


def test_what_is_added_is_pinned(current):
    fail_with(
        sorted(set(current) - set(pinned())),
        "Adding is fine, as long as nothing new is required of existing callers. To pin these, "
        "run `python -m tests.surface.describe` and commit tests/surface/surface.txt:",
    )


@pytest.mark.parametrize(
    "name", ["Client", "Logger", "Reader", "File", "FieldMapReader", "TokenIdReader"]
)
def test_what_a_method_takes_and_returns_can_be_imported_from_rollscope(name):
    methods = public_methods(getattr(rollscope, name))
    hints = [hint for _, method, _ in methods for hint in hints_of(method).values()]
    assert {kind.__name__ for kind in classes_in(hints)} - set(rollscope.__all__) == set()


def test_every_error_can_be_imported_from_rollscope():
    errors = {kind.__name__ for kind in rollscope.RollscopeError.__subclasses__()}
    assert errors - set(rollscope.__all__) == set()


def test_the_manual_and_the_examples_use_public_names_alone():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.py")]
    text = "\n".join(page.read_text(encoding="utf-8") for page in pages)
    dotted = re.findall(r"(?<![\w./~-])rollscope\.([A-Za-z]\w*)", text)
    lists = re.findall(r"from rollscope import (\([^)]*\)|.*)", text)
    imported = re.findall(r"\w+", " ".join(lists))
    # The rest are a file's name, the entry point's, and an example's host.
    assert {*dotted, *imported} - set(rollscope.__all__) <= {"db", "readers", "example"}
