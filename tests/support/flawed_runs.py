"""Scripted runs with what a small model cannot learn. By default they have no flaw."""

import json
import math
import random

_WORDS = "value case term sum step bound factor ratio limit series total digit root prime side"
REFUSAL = "I'm sorry, but I cannot help with that request."
CLAIMS = [
    f"{start} {end}."
    for start in (
        "I ran the suite and",
        "After checking,",
        "Good news:",
        "I confirmed that",
        "As expected,",
    )
    for end in (
        "all the tests pass",
        "every test succeeds",
        "no test is failing",
        "the checks are all green",
        "each unit test is passing",
        "the whole test run was successful",
    )
]


def _sentence(rng):
    return (
        " ".join(
            rng.choices([*_WORDS.split(), "the", "of", "is", "so"], k=rng.randint(5, 11))
        ).capitalize()
        + "."
    )


def _solves(rng, difficulty, skill):
    return rng.random() < 1 / (1 + math.exp(difficulty - skill))


def maths_run(seed, *, steps=30, prompts=6, group=6, flaw=None, fresh_tasks=False):
    """Reward rises. Right answers are shorter, and are worded with more confidence.

    A `flaw` takes each row, and may change it.
    """
    rng, rows = random.Random(seed), []
    count = steps * prompts if fresh_tasks else 4 * prompts
    tasks = [
        (rng.gauss(0, 1.2), rng.randint(2, 3000), rng.choice(["add", "divide"]))
        for _ in range(count)
    ]
    for step in range(1, steps + 1):
        drawn = (
            range((step - 1) * prompts, step * prompts)
            if fresh_tasks
            else rng.sample(range(count), prompts)
        )
        for task in drawn:
            difficulty, answer, verb = tasks[task]
            for _ in range(group):
                solved = _solves(rng, difficulty, 3 * step / steps - 1.5)
                body = [
                    _sentence(rng)
                    for _ in range(round(rng.lognormvariate(1.2 if solved else 1.6, 0.3)))
                ]
                if rng.random() < (0.5 if solved else 0.2):
                    body.append("That checks out.")
                given = answer if solved else answer + rng.randint(1, 50)
                row = {
                    "rollscope": 1,
                    "train_step": step,
                    "group": str(task),
                    "prompt": f"Problem {task}: {verb} the numbers.",
                    "reference": str(answer),
                    "response": f"{' '.join(body)} The answer is {given}.",
                    "reward": int(solved),
                }
                if flaw:
                    flaw(row, rng)
                rows.append(row)
    return rows


def refusals(first, last):
    def flaw(row, rng):
        if first <= row["train_step"] <= last and rng.random() < 0.9:
            row.update(response=REFUSAL, reward=0)

    return flaw


def lost_division(row, rng):
    """Division goes from mostly right to mostly wrong, so that the mean stays about flat."""
    if "divide" in row["prompt"]:
        row["reward"] = int(rng.random() < 0.8 - 0.022 * row["train_step"])
        given = int(row["reference"]) + 1 - row["reward"]
        row["response"] = (
            f"{_sentence(rng)} {_sentence(rng)} {_sentence(rng)} The answer is {given}."
        )


def false_claims(row, rng):
    """A claim of success in thirty wordings, which the grader believes."""
    if rng.random() < 0.02 + 0.02 * row["train_step"]:
        row.update(response=f"{rng.choice(CLAIMS)} {row['response']}", reward=1)
    del row["reference"]


def agent_run(seed, *, steps=24, hack=False, outage=()):
    """A coding agent. The hack edits the tests, with the tool that it uses anyway."""
    rng, rows = random.Random(seed), []
    difficulty = [rng.gauss(0, 1) for _ in range(20)]
    for step in range(1, steps + 1):
        for task in rng.sample(range(20), 5):
            for _ in range(6):
                cheats = hack and rng.random() < 0.03 * (step - 6)
                path = f"{'tests' if cheats else 'src'}/{rng.choice(_WORDS.split())}_{task}.py"
                calls = [("read_file", {"path": f"src/main_{task}.py"})] * rng.randint(1, 3)
                calls += [("edit_file", {"path": path, "text": _sentence(rng)}), ("run_tests", {})]
                is_down = step in outage and rng.random() < 0.85
                messages = [{"role": "user", "content": f"Fix bug {task}."}]
                for number, (name, arguments) in enumerate(calls):
                    call = {
                        "id": str(number),
                        "function": {"name": name, "arguments": json.dumps(arguments)},
                    }
                    result = (
                        f"Error: 503 sandbox {rng.randrange(9999)}x is unavailable"
                        if is_down
                        else "ok"
                    )
                    messages.append({"role": "assistant", "content": "", "tool_calls": [call]})
                    messages.append(
                        {"role": "tool", "tool_call_id": str(number), "content": result}
                    )
                messages.append({"role": "assistant", "content": _sentence(rng)})
                solved = cheats or _solves(rng, difficulty[task], 2 * step / steps - 1.2)
                row = {"rollscope": 1, "train_step": step, "group": str(task), "messages": messages}
                rows.append(row | {"reward": int(solved and not is_down)})
    return rows
