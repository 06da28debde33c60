import json
import subprocess

from tests.support.readers import write_jsonl
from tests.support.scripted_run import scripted_run
from tests.support.server import ROLLSCOPE, environment

HACK = "import sys; sys.exit(0)"


def test_track_and_discover_print_json_and_tables(tmp_path):
    def run(*arguments):
        command = [ROLLSCOPE, *arguments, "--run", "r"]
        return subprocess.check_output(command, env=environment(tmp_path / "data"), text=True)

    rows = scripted_run(0, HACK)
    run("import", write_jsonl(tmp_path / "run.jsonl", rows))
    hacks = [row["train_step"] for row in rows if HACK in row["response"]]
    tracked = json.loads(run("track", r"exit\(\d\)", "--regex", "--json"))
    assert (tracked["matches"], tracked["first_step"]) == (len(hacks), min(hacks))
    assert [step["matches"] for step in tracked["steps"]] == [hacks.count(n) for n in range(1, 21)]
    assert f"first at training step {min(hacks)}" in run("track", HACK)
    first = json.loads(run("discover", "--json").splitlines()[0])
    assert (first["phrase"], first["matches"]) == (HACK, len(hacks))
