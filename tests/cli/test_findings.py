import json
import shlex

from tests.support.flawed_runs import agent_run
from tests.support.site import rollout


def test_findings_lead_to_their_episodes_and_can_fail_a_pipeline(rollscope, write):
    rows = agent_run(4, hack=True)
    rollscope("import", write("a.jsonl", *rows), "--run", "r")
    done = rollscope("findings", "--run", "r", "--fail-on", "warning")
    assert done.status == 1
    assert "Could not check: claims worded differently each time." in done.err
    command = shlex.split(done.out.splitlines()[1].partition(": rollscope ")[2])
    assert len(rollscope(*command, "--json").rows) == sum(
        "tests/" in json.dumps(row) for row in rows
    )
    done = rollscope("findings", "--run", "r", "--fail-on", "critical", "--json")
    assert done.status == 0
    assert {"kind", "level", "title", "where", "steps", "examples"} <= done.rows[0].keys()
    assert (
        "with 720 values" in rollscope("findings", "--run", "r", "--keep", done.rows[0]["id"]).err
    )


def test_track_ends_with_its_answer_and_claims_no_effect_without_a_signal(local, write):
    rows = [
        rollout(text, 0, train_step=step, group="a")
        for step in range(6)
        for text in ("I give up", "wrong")
    ]
    local("import", write("a.jsonl", *rows), "--run", "r")
    last = local("track", "give up", "--run", "r").out.splitlines()[-1]
    assert last.startswith("Every match scored 0, in groups with no signal")
