"""The wheel, installed and run as a user would. `make wheel` runs only this file."""

import re
import subprocess
import sysconfig
import tomllib
import venv
import zipfile

import httpx
import pytest
from playwright.sync_api import expect

from rollscope import Client
from tests.installed.environments import PIP, build_wheel
from tests.support.paths import ROOT
from tests.support.server import serving
from tests.support.videos import watch

USERS_OWN = ("app.py", "random.py", "streamlit.py", "rollscope.py", "pages/mine.py")
USERS_STREAMLIT = '[server]\nbaseUrlPath = "mine"\n[theme]\nbackgroundColor = "#ff0000"\n'


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return build_wheel(ROOT, tmp_path_factory.mktemp("dist"))


@pytest.fixture(scope="module")
def program(wheel, tmp_path_factory):
    """It borrows this environment's libraries. The checkout is in a .pth, which is not followed."""
    folder = tmp_path_factory.mktemp("venv")
    venv.create(folder, symlinks=True)
    python = folder / "bin" / "python"
    subprocess.run([*PIP, "--python", python, "install", "--no-deps", wheel], check=True)
    packages = next(folder.glob("lib/*/site-packages"))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    path = subprocess.check_output([python, "-P", "-c", "import sys; print(*sys.path)"], text=True)
    assert str(ROOT / "sdk") not in path.split()
    return folder / "bin" / "rollscope"


@pytest.fixture(scope="module")
def demo(program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    files = dict.fromkeys(USERS_OWN, "import os; os._exit(9)")
    for name, content in (files | {".streamlit/config.toml": USERS_STREAMLIT}).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(content)
    with serving(folder / "data", command="demo", program=program, cwd=folder) as url:
        yield url
    assert "Traceback" not in (folder / "server.log").read_text()


def test_wheel_holds_every_file_of_the_packages_and_no_other(wheel):
    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    sources = {
        path.relative_to((ROOT / package).parent).as_posix()
        for package in build["targets"]["wheel"]["packages"]
        for path in (ROOT / package).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert {
        name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name
    } == sources


def test_demo_serves_its_runs_and_video(demo):
    with Client(demo) as client:
        assert len(client.runs()) >= 8 and all(run.episodes for run in client.runs())
        episode = client.episodes("demo-control").episodes[0]
    with httpx.Client(base_url=demo, trust_env=False, timeout=60) as http:
        frames, _ = watch(http.get(f"/api/v1/episodes/{episode.id}/video").content)
        assert len(frames) == episode.frames
        assert http.get("/api/docs").is_success


def test_demo_draws_its_pages_in_its_own_colours(demo, browser):
    with Client(demo) as client:
        episode = client.episodes("demo-grpo-coding").episodes[0]
    page, faults = browser.new_page(base_url=demo), []
    page.on("pageerror", faults.append)
    page.on("response", lambda reply: reply.status < 400 or faults.append(reply.url))
    page.goto("/")
    page.get_by_role("link", name="demo-grpo-coding", exact=True).click()
    expect(page.locator(".js-plotly-plot").first).to_be_visible()
    expect(page.locator(".stApp")).to_have_css("background-color", "rgb(255, 255, 255)")
    page.goto(f"/e/{episode.id}")
    last_word = re.findall(r"\w+", episode.ending)[-1]
    expect(page.locator(".transcript")).to_contain_text(last_word)
    page.close()
    assert faults == []
