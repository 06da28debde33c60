"""A broken plug-in costs only itself."""

from contextlib import closing

import pytest

from rollscope import ImportOptions, InvalidRequestError
from tests.support.site import Site, numbered

READER = """
import rollscope

class Quiz(rollscope.Reader):
    name, title = "quiz", "Quiz log"

    def recognises(self, file):
        return file.name.endswith("quiz.jsonl")

    def read(self, file, options):
        yield rollscope.Entry(rollscope.Episode(reward=7), b"first")
"""


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path, None)
    site.write(numbered(3))
    with closing(site.client):
        yield site


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import not_installed", "ModuleNotFoundError: No module named 'not_installed'"),
        ("def (", "SyntaxError"),
        ("import sys; sys.exit('needs a GPU')", "SystemExit: needs a GPU"),
        ("", "AttributeError"),
        ("class Quiz: name = 'quiz'", "not a subclass of rollscope.Reader"),
        (READER.replace("name, title", "name, label"), "no attribute 'title'"),
        (READER.replace("def read", "def parse"), "abstract"),
    ],
    ids=["import", "syntax", "exit", "no class", "no Reader", "no title", "no read"],
)
def test_one_that_does_not_load_is_skipped_with_a_note(site, install_plug_in, source, cause):
    install_plug_in("quiz:Quiz", source)
    report = site.add_path(site.folder / "in").report
    assert (report.new, report.problem_count) == (3, 0)
    (note,) = report.notes
    assert "plug-in quiz (quiz:Quiz) was skipped" in note and cause in note
    assert site.client.preview_paths(site.folder / "in", ImportOptions()).report.notes == [note]
    assert "verl" in [one.name for one in site.client.formats()]
    with pytest.raises(InvalidRequestError, match=r"No format is named 'quiz'.*was skipped"):
        site.add_path(site.folder / "in", format="quiz")


@pytest.mark.parametrize("hook", ["recognises", "explain_skip"])
@pytest.mark.parametrize(
    "error",
    [
        "KeyError('x')",
        "FileNotFoundError(2, 'no config')",
        "SystemExit(3)",
        "rollscope.BadInputError('no `kind`')",
    ],
)
def test_one_that_crashes_on_every_file_leaves_them_to_the_others(
    site, install_plug_in, hook, error
):
    install_plug_in("quiz:Quiz", f"{READER}\n    def {hook}(self, *_, **__): raise {error}")
    for name in ("notes.txt", "todo.txt"):
        (site.folder / "in" / name).write_text("hello")
    report = site.add_path(site.folder / "in").report
    assert (report.new, report.problem_count, report.skipped_count) == (3, 0, 2)
    (note,) = report.notes
    assert "plug-in quiz failed on in/" in note and error.partition("(")[0].split(".")[-1] in note


@pytest.mark.parametrize(
    "fault",
    [
        *(f"def {hook}(self, *_): 1 / 0" for hook in ("companions", "scope", "estimator_for")),
        "def read(self, *_): 1 / 0",
        "def read(self, *_): return None",
        "def read(self, *_): yield {'reward': 1}",
        "def read(self, *_): yield rollscope.Entry(None, b'')",
        "def read(self, *_): yield rollscope.Entry(rollscope.Episode(), b'', identity=7)",
    ],
)
def test_a_crash_on_its_own_file_costs_that_file(site, install_plug_in, fault):
    install_plug_in("quiz:Quiz", f"{READER}\n    {fault}")
    site.write([{"points": 1}], "0-quiz.jsonl")
    done = site.add_path(site.folder / "in")
    assert (done.status, done.report.error) == ("done", None)
    assert site.values("reward") == [0, 1, 2]
    (problem,) = done.report.problems
    assert problem.file == "in/0-quiz.jsonl" and "reader failed" in problem.cause
