import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_sdk_loads_no_other_layer_and_nothing_heavy():
    program = "import sys; from rollscope import Client, Logger, Recorder; print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    loaded = {name.partition(".")[0] for name in output.split()}
    assert {name for name in loaded if name.startswith("rollscope")} == {"rollscope"}
    assert loaded.isdisjoint({"numpy", "pandas", "PIL", "starlette", "fastapi", "pydantic"})


def test_sdk_needs_two_of_the_full_distributions_dependencies():
    sdk, full = (
        tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        for folder in (ROOT / "sdk", ROOT)
    )
    shared = [
        one
        for one in full["dependencies"]
        if one.startswith(("cloudpickle>", "httpx>", "msgspec>"))
    ]
    assert sdk["dependencies"] == shared
    assert not any(one.startswith("rollscope") for one in full["dependencies"])
