"""New Python environments with a wheel in them, installed without constraints.txt."""

import json
import os
import subprocess
import sys
import tomllib

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from tests.support.programs import program

PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check", "-q"]
UV = [sys.executable, "-m", "uv", "--quiet"]
_LEAKS = ("PIP_CONSTRAINT", "UV_CONSTRAINT", "PYTHONPATH", "PYTHONDONTWRITEBYTECODE")


def run(*command, env=None, **options):
    """Returns what the command printed, and fails with its output if it fails."""
    env = {name: value for name, value in (env or os.environ).items() if name not in _LEAKS}
    command = list(map(str, command))
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == 0, f"{' '.join(command)}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def build_wheel(project, folder):
    run(*PIP, "wheel", "--no-deps", "-w", folder, project)
    return next(folder.glob("*.whl"))


def metadata_of(project):
    return tomllib.loads((project / "pyproject.toml").read_text())["project"]


def conda_python(folder, version=None):
    """Installs this version of Python from conda-forge, or the newest one there."""
    micromamba = program("micromamba", install="your system's package manager")
    package = f"python={version}" if version else "python"
    run(micromamba, "create", "-y", "-q", "-p", folder, "-c", "conda-forge", package)
    return folder / "bin" / "python"


def install_newest(python, wheel, requirements):
    """Uses pip, as the README does. Fails if a user would need a compiler."""
    report = run(
        python, "-m", "pip", "install", "-q", "--no-compile", "--report=-", wheel, *requirements
    )
    files = [one["download_info"]["url"] for one in json.loads(report)["install"]]
    assert [file for file in files if not file.endswith(".whl")] == []


def install_lowest(python, wheel, requirements):
    """Fails unless each requirement is installed at exactly its lower bound."""
    # uv counts only what its command line names as direct, and not what the wheel requires.
    options = ["--python", python, "--resolution=lowest-direct", "--only-binary=:all:"]
    run(*UV, "pip", "install", *options, wheel, *requirements)
    bounds, oldest = (
        {},
        run(python, "-c", "import sys; print(*sys.version_info[:2], sep='.')").strip(),
    )
    for requirement in map(Requirement, requirements):
        if requirement.marker and not requirement.marker.evaluate({"python_version": oldest}):
            continue
        lower = [Version(one.version) for one in requirement.specifier if one.operator == ">="]
        assert lower or requirement.marker, f"{requirement} has no lower bound"
        bounds |= {canonicalize_name(requirement.name): version for version in lower}
    installed = versions_in(python)
    assert {name: installed[name] for name in bounds} == bounds, "Raise these lower bounds."


def versions_in(python):
    listed = json.loads(run(*UV[:-1], "pip", "list", "--python", python, "--format=json"))
    return {canonicalize_name(one["name"]): Version(one["version"]) for one in listed}
