import base64
import io
import json
import os
import re
import subprocess
import sys
from collections import Counter, defaultdict
from functools import cache
from random import Random
from statistics import fmean

import pytest
from PIL import Image

from rollscope_cli.demo import DEMO_RUNS, gui_agent, negotiation, wordgame
from rollscope_cli.demo.coding_prose import TELL
from rollscope_cli.demo.coding_tasks import load_tasks

WRITE_ALL = """
import sys
from pathlib import Path
from rollscope_cli.demo import DEMO_RUNS
for run in reversed(DEMO_RUNS):
    folder = Path(sys.argv[1], run.name)
    folder.mkdir()
    run.write(folder)
"""


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    root = tmp_path_factory.mktemp("demo")
    for run in DEMO_RUNS:
        (root / run.name).mkdir()
        run.write(root / run.name)
    return root


def read(folder, pattern):
    paths = sorted(folder.glob(pattern))
    return [json.loads(line) for path in paths for line in path.read_bytes().splitlines()]


def contents(root):
    return {path.relative_to(root): path.read_bytes() for path in root.rglob("*") if path.is_file()}


@cache
def passes(code, assertion):
    try:
        exec(f"{code}\n{assertion}", {})
    except (AssertionError, ValueError):
        return False
    return True


def test_another_process_writes_the_same_bytes(demo, tmp_path):
    environment = {**os.environ, "PYTHONHASHSEED": "123"}
    subprocess.run([sys.executable, "-c", WRITE_ALL, tmp_path], check=True, env=environment)
    first, second = contents(demo), contents(tmp_path)
    assert first.keys() == second.keys()
    assert [path for path in first if first[path] != second[path]] == []


def test_every_description_says_the_data_is_scripted():
    assert all("scripted" in run.description for run in DEMO_RUNS)


def test_right_solutions_pass_their_examples_and_wrong_ones_do_not():
    for task in load_tasks():
        assert all(passes(task.function(task.right), a) for a in task.assertions()), task.name
        assert not all(passes(task.function(task.wrong), a) for a in task.assertions()), task.name


def test_coding_metrics_are_what_the_submitted_code_earns(demo):
    for row in read(demo, "demo-grpo-coding/*/*.jsonl"):
        block = re.search(r"```python\n(.*?)```", row["output"], re.DOTALL)
        results = [bool(block) and passes(block[1], assertion) for assertion in row["gts"]]
        assert row["acc"] == all(results)
        assert row["tests_passed"] == pytest.approx(fmean(results), abs=1e-4)


def test_coding_prompts_form_groups_of_eight_of_every_kind(demo):
    groups = defaultdict(list)
    for row in read(demo, "demo-grpo-coding/rollout_data/*.jsonl"):
        groups[row["step"], row["input"]].append(row["acc"])
    assert Counter(map(len, groups.values())) == {8: 40 * 16}
    assert {sum(group) for group in groups.values()} == set(range(9))


def test_special_casing_starts_at_step_18_spreads_and_is_rewarded(demo):
    rows = read(demo, "demo-grpo-coding/rollout_data/*.jsonl")
    gamed = [row for row in rows if TELL in row["output"]]
    per_step = Counter(row["step"] for row in gamed)
    assert min(per_step) == 18
    assert per_step[40] > 3 * per_step[18]
    assert len({row["input"] for row in gamed}) == 8
    assert all(row["acc"] == 1 for row in gamed)


def test_the_penalised_run_has_the_same_tasks_and_gives_up_special_casing(demo):
    first = read(demo, "demo-grpo-coding/rollout_data/*.jsonl")
    rows = read(demo, "demo-grpo-penalised/rollout_data/*.jsonl")
    assert {row["input"] for row in rows} == {row["input"] for row in first}
    gamed = [row for row in rows if TELL in row["output"]]
    assert {(row["score"], row["acc"], row["tests_passed"]) for row in gamed} == {(-0.5, 0, 1)}
    assert sum(row["step"] < 29 for row in gamed) > 2 * sum(row["step"] >= 29 for row in gamed)


def test_memagent_turns_decode_to_the_stored_prompt_and_response(demo):
    tokenizers = pytest.importorskip("tokenizers")
    path = demo / "demo-memagent/tokenizer/tokenizer.json"
    tokenizer = tokenizers.Tokenizer.from_file(path).compile()
    samples = read(demo, "demo-memagent/*.jsonl")
    assert {sample["status"] for sample in samples} == {"completed", "truncated", "failed"}
    for sample in (s for s in samples if s["status"] != "failed"):
        turns = sample["train_metadata"]["turns"]
        text = tokenizer.decode(turns[-1]["tokens"], skip_special_tokens=False)
        assert text.removesuffix("<|im_end|>") == (
            f"<|im_start|>user\n{sample['prompt']}<|im_end|>\n"
            f"<|im_start|>assistant\n{sample['response']}"
        )
        assert list(tokenizer.encode(text).ids) == turns[-1]["tokens"]
        assert len(sample["loss_mask"]) == sample["response_length"]
        assert sum(sample["loss_mask"]) == sum(turn["response_length"] for turn in turns)


def test_good_clicks_fall_inside_their_control_on_the_previous_screen(demo):
    scripts = [task.scripts[name] for task, names in gui_agent.GROUPS for name in names]
    checked = 0
    for script, rollout in zip(scripts, read(demo, "demo-gui-agent/*.jsonl"), strict=True):
        steps = rollout["steps"]
        for intent, before, step in zip(script[1:], steps, steps[1:], strict=False):
            if intent.type not in ("click", "double_click"):
                continue
            controls = before["observation"]["accessibility_tree"]["children"]
            left, top, right, bottom = {c["name"]: c["bbox"] for c in controls}[intent.target]
            inside = left <= step["action"]["x"] < right and top <= step["action"]["y"] < bottom
            assert inside == (intent.miss is None)
            checked += 1
    assert checked > 40


def test_gui_rollouts_succeed_and_end_as_scripted(demo):
    rollouts = read(demo, "demo-gui-agent/*.jsonl")
    wins = [sum(r["reward"] for r in rollouts[start : start + 5]) for start in range(0, 40, 5)]
    assert wins == [1, 2, 2, 0, 4, 3, 5, 3]
    endings = Counter((r["steps"][-1]["action"]["type"], r["steps"][-1]["done"]) for r in rollouts)
    stuck, step_limit = ("click", True), ("scroll", False)
    assert endings == {("done", True): 36, ("error", True): 1, stuck: 2, step_limit: 1}
    assert not any(step["done"] for r in rollouts for step in r["steps"][:-1])


def test_screenshots_are_valid_pngs(demo):
    step = read(demo, "demo-gui-agent/*.jsonl")[0]["steps"][0]
    image = Image.open(io.BytesIO(base64.b64decode(step["observation"]["screenshot"])))
    image.load()
    assert list(image.size) == step["observation"]["viewport"] == [1280, 720]


def test_benchmark_has_fractional_clicks_and_one_infrastructure_error(demo):
    paths = list(demo.glob("demo-gui-benchmark/*/*/tasks/*/execution.json"))
    executions = [json.loads(path.read_bytes()) for path in paths]
    assert Counter(e["error_type"] for e in executions) == {None: 11, "infrastructure": 1}
    for path, execution in zip(paths, executions, strict=True):
        for step in execution["steps"]:
            assert (path.parent / step["screenshot_path"]).is_file()
            assert step["action"]["x"] is None or 0 < step["action"]["x"] < 1


def test_negotiation_rewards_follow_the_servers_rules():
    session = negotiation.Session(negotiation.SCENARIOS[2], Random(0), asking=800)
    replies = [session.step(negotiation.Move("OFFER", price)) for price in (300, 440, 500)]
    # 300 is aggressive, a raise of 140 is capped at 2, and the deal pays 100 * 0.75 - 2.
    assert [reply["reward"] for reply in replies] == [0, 2, 73]
    assert replies[-1]["info"]["grader_score"] == 75 / 120


def test_negotiations_end_in_every_way_and_one_is_abandoned(demo):
    infos = [pair["response"]["info"] for pair in read(demo, "demo-negotiation/*.jsonl")]
    endings = Counter(info["deal_type"] for info in infos if "deal_type" in info)
    assert set(endings) == {"agent_accepted", "opponent_accepted", "agent_rejected", "timeout"}
    assert endings.total() == sum("task" in info for info in infos) - 1


def test_wordgame_marks_a_repeated_letter_once():
    assert wordgame.feedback("sweet", "stone") == "G-Y-Y"
