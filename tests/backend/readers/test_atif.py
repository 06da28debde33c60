import pytest

from rollscope.model import Reasoning, Text, ToolCall, ToolResult
from tests.support.readers import SAMPLES, read, write_jsonl
from tests.support.site import counts

ASK = {"source": "user", "message": "Go."}
REPLY = {"source": "agent", "message": "Done.", "metrics": {"completion_tokens": 5}}


def trajectory(trial, steps, name="trajectory.json", **more):
    write_jsonl(trial / "agent" / name, [{"schema_version": "ATIF-v1.6", "steps": steps} | more])


def verdict(trial, model="m", **rewards):
    agent = {"name": "a", "model_info": {"name": model}}
    result = {"task_name": "t", "trial_name": trial.name, "agent_info": agent}
    write_jsonl(trial / "result.json", [result | {"verifier_result": {"rewards": rewards}}])


@pytest.fixture
def job(tmp_path):
    return tmp_path / "job"


def test_a_step_is_a_turn_followed_by_what_it_observed():
    episode = read(SAMPLES / "harbor/atif/input/arith-4-5__0a6c554").episodes[0]
    assert episode.messages[1].parts == [
        Reasoning("The shell can do this."),
        Text("Running a command."),
        ToolCall("bash", '{"command": "echo $((4*5))"}', "c1"),
    ]
    assert episode.messages[2].parts == [ToolResult("20", "bash", "c1")]
    assert "response_tokens" not in episode.metrics  # The last turn has no count.


def test_continuations_and_subagents_are_one_episode_and_copies_do_not_count(site, job):
    helper = {"subagent_trajectory_ref": [{"trajectory_path": "trajectory.summary.json"}]}
    steps = [ASK, REPLY, {"source": "system", "observation": {"results": [helper]}}]
    trajectory(job / "a", steps, continued_trajectory_ref="trajectory.cont-1.json")
    trajectory(job / "a", [REPLY | {"is_copied_context": True}, REPLY], "trajectory.cont-1.json")
    trajectory(job / "a", [ASK, REPLY], "trajectory.summary.json")
    verdict(job / "a", reward=1, score=7)
    assert site.add_path(job).report.skipped == []
    [episode] = site.episodes()
    assert (episode["turns"], episode["reward"]) == (2, 1)
    assert episode["metrics"]["response_tokens"] == 10


def test_a_running_trial_is_completed_in_place(site, job):
    write_jsonl(job / "a" / "config.json", [{}])
    trajectory(job / "a", [ASK, REPLY])
    site.add_path(job)
    assert site.values("outcome") == ["unfinished"]
    trajectory(job / "a", [ASK, REPLY, REPLY])
    verdict(job / "a", reward=1)
    assert counts(site.add_path(job)) == (0, 1, 0)
    assert (site.values("turns"), site.values("reward")) == ([2], [1])


def test_groups_hold_identical_trials_and_those_without_a_trajectory_but_one_model(site, job):
    for name, model in (("a", "m"), ("b", "m"), ("c", "other")):
        trajectory(job / name, [ASK, REPLY])
        verdict(job / name, model, reward=1)
    verdict(job / "d", reward=0)
    site.add_path(job)
    assert sorted(sorted(one["rewards"]) for one in site.groups()) == [[0, 1, 1], [1]]


def test_a_bad_reward_is_blamed_on_the_result_and_the_transcript_is_kept(job):
    trajectory(job / "a", [ASK, REPLY])
    verdict(job / "a", reward="high")
    result = read(job)
    assert [one.reward for one in result.episodes] == [None]
    assert [one.file for one in result.problems] == ["job/a/result.json"]
