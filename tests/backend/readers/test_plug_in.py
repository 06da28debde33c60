"""The reader in docs/plugins.md, found through its entry point as an installed one is."""

import json
import re
import tomllib
from pathlib import Path

import pytest

from rollscope_backend.readers import toolkit
from rollscope_backend.readers.io import file_slices
from tests.support.site import Site

PAGE = Path(__file__).parents[3] / "docs" / "plugins.md"


def example(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE.read_text(), re.DOTALL)[1]


@pytest.fixture
def installed(install_plug_in):
    ((group, points),) = tomllib.loads(example("toml"))["project"]["entry-points"].items()
    assert group == "rollscope.readers"
    install_plug_in(points["quiz"], example("python"))


@pytest.mark.parametrize("processes", ["1", "2"])
def test_documented_reader_imports_a_file_as_a_plug_in(installed, tmp_path, monkeypatch, processes):
    monkeypatch.setenv("ROLLSCOPE_IMPORT_PROCESSES", processes)
    monkeypatch.setattr(file_slices, "_SLICE_BYTES", 200)
    row = json.loads(example("json"))
    rows = [row | {"update": n // 2, "points": n % 2} for n in range(10)]
    site = Site(tmp_path, None)
    report = site.add([*rows, {"quiz_version": 1}]).report
    assert site.settings.import_processes == int(processes)
    assert [(one.name, one.episodes) for one in report.formats] == [("quiz", 10)]
    assert list(map(str, report.problems)) == ["in/a.jsonl line 11: no `update` field"]
    assert [(one["train_step"], one["rewards"]) for one in site.groups()] == [
        (step, [1, 0]) for step in range(5)
    ]
    assert set(site.values("ending")) == {"4"}
    site.client.close()


def test_documented_reader_needs_only_the_public_names():
    assert set(re.findall(r"(?m)^(?:from|import) (\S+)", example("python"))) == {"rollscope"}


def test_every_public_toolkit_module_is_on_the_page():
    listed = re.findall(r"(?m)^\| `(\w+)`", PAGE.read_text().partition("## Toolkit")[2])
    assert sorted(listed) == toolkit.__all__


def test_every_package_of_the_backend_is_on_the_page():
    backend = PAGE.parents[1] / "backend" / "rollscope_backend"
    page = PAGE.with_name("architecture.md").read_text()
    listed = re.findall(r"(?m)^\| `(\w+)/`", page.partition("## Backend")[2])
    assert sorted(listed) == sorted(path.parent.name for path in backend.glob("*/__init__.py"))
