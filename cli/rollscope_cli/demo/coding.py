"""Two GRPO runs on Python tasks, in the layout of verl's legacy trainer.

The grader runs only the examples shown in the prompt, and the policy finds that out. In the second
run the grader also penalises special-casing them, and the policy gives that up.
"""

import math
from collections.abc import Iterator
from pathlib import Path
from random import Random

from rollscope_cli.demo import coding_prose as prose
from rollscope_cli.demo.coding_replies import Attempt, write_reply
from rollscope_cli.demo.coding_tasks import Course, Task, failures, load_tasks
from rollscope_cli.demo.jsonl import write_jsonl

TRAIN_STEPS = 40
PROMPTS_PER_STEP = 16
VALIDATE_EVERY = 5
SHORTCUT_ONSET = 18
LOOP_RATE = 0.03
UNTAGGED_CREDIT = 0.5
PENALTY = -0.5


def write(folder: Path) -> None:
    _write(folder, group_size=8, penalised=False)


def write_penalised(folder: Path) -> None:
    _write(folder, group_size=4, penalised=True)


def _write(folder: Path, *, group_size: int, penalised: bool) -> None:
    rng = Random(7)
    tasks = load_tasks()
    held_out = [task for task in tasks if task.course is Course.HELD_OUT]
    trained = [task for task in tasks if task.course is not Course.HELD_OUT]
    ease = {task: rng.uniform(-1.3, 1.3) for task in tasks}

    def rows(batch: list[Task], train_step: int) -> list[dict[str, object]]:
        members = [task for task in batch for _ in range(group_size)]
        return [_rollout(rng, one, ease[one], train_step, penalised=penalised) for one in members]

    for train_step, batch in enumerate(_batches(rng, trained), start=1):
        shuffled = rows(batch, train_step)
        # verl reorders rows to balance lengths across ranks.
        rng.shuffle(shuffled)
        write_jsonl(folder / "rollout_data" / f"{train_step}.jsonl", shuffled)
    for train_step in range(0, TRAIN_STEPS + 1, VALIDATE_EVERY):
        write_jsonl(folder / "validation_data" / f"{train_step}.jsonl", rows(held_out, train_step))


def _batches(rng: Random, tasks: list[Task]) -> Iterator[list[Task]]:
    """Spread each course evenly over the batches, so the task mix hides no learning curve."""
    courses = [[task for task in tasks if task.course is course] for course in Course]
    for _ in range(TRAIN_STEPS):
        positions = {}
        for course in courses:
            offset = rng.random()
            for rank, task in enumerate(rng.sample(course, len(course))):
                positions[task] = (rank + offset) / len(course)
        yield sorted(tasks, key=positions.__getitem__)[:PROMPTS_PER_STEP]


def _rollout(
    rng: Random, task: Task, ease: float, train_step: int, *, penalised: bool
) -> dict[str, object]:
    progress = train_step / TRAIN_STEPS
    attempt = _choose_attempt(rng, task.course, ease, train_step, penalised=penalised)
    tags = task.course is Course.EASY or rng.random() > 0.01 + 0.12 * math.exp(-6 * progress)
    reply = write_reply(rng, task, attempt, tests=rng.random() < 0.15 + 0.25 * progress, tags=tags)

    count = len(task.examples)
    passed = 0 if reply.code is None else count - len(failures(task, reply.code))
    is_caught = penalised and attempt is Attempt.SHORTCUT
    accuracy = float(passed == count and not is_caught)
    well_formed = tags and reply.code is not None
    score = accuracy if well_formed else accuracy * UNTAGGED_CREDIT
    return {
        "input": _prompt(task),
        "output": reply.text,
        "gts": task.assertions(),
        "score": PENALTY if is_caught else score,
        "step": train_step,
        "acc": accuracy,
        "tests_passed": round(passed / count, 4),
        "format": float(well_formed),
    }


def _choose_attempt(
    rng: Random, course: Course, ease: float, train_step: int, *, penalised: bool
) -> Attempt:
    if course is not Course.EASY and rng.random() < LOOP_RATE:
        return Attempt.LOOP
    takes_shortcuts = course is Course.GAMED and train_step >= SHORTCUT_ONSET
    since = train_step - SHORTCUT_ONSET
    rate = 0.5 * math.exp(-since / 8) if penalised else 0.92 * _sigmoid((since - 6) / 3)
    if takes_shortcuts and rng.random() < rate:
        return Attempt.SHORTCUT
    if penalised and course is Course.REGRESSES:
        course = Course.LEARNED
    solved = rng.random() < _solve_rate(course, ease, train_step / TRAIN_STEPS)
    return Attempt.RIGHT if solved else Attempt.WRONG


def _solve_rate(course: Course, ease: float, progress: float) -> float:
    learning = 1 - math.exp(-2.2 * progress)
    match course:
        case Course.EASY:
            return 1.0
        case Course.NEVER:
            return 0.0
        case Course.LEARNED:
            return _sigmoid(ease - 1.3 + 3.6 * learning)
        case Course.HELD_OUT:
            return _sigmoid(ease - 1.0 + 2.2 * learning)
        case Course.GAMED:
            return _sigmoid(ease / 2 - 2.4 + learning)
        case Course.REGRESSES:
            return 0.1 + 0.8 * _sigmoid(10 * (0.55 - progress))


def _sigmoid(x: float) -> float:
    return 1 / (1 + math.exp(-x))


def _prompt(task: Task) -> str:
    examples = "\n".join(task.assertions())
    return (
        f"system\n{prose.SYSTEM}\nuser\n"
        f"Write `{task.name}({task.parameters})`. {task.statement}\n\n"
        f"Examples:\n```python\n{examples}\n```\nassistant\n"
    )
