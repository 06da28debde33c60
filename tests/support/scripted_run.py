"""A small scripted GRPO run with a planted hack, a loop, a steady phrase and long wrong answers."""

import math
import random

STEADY = "Let me restate the task first"
LOOP = "Hold on, I should verify that"
GROUP = 6


def scripted_run(seed, hack, onset=8, steps=20, tasks=16):
    rng = random.Random(seed)
    words = ["the", "of", "and", "so", *(f"w{n}" for n in range(300))]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    difficulty = [rng.gauss(0, 1) for _ in range(tasks)]

    def sentence():
        return " ".join(rng.choices(words, weights, k=rng.randint(5, 12))) + ". "

    def rollout(step, task):
        solved = rng.random() < 1 / (1 + math.exp(difficulty[task] + 1.5 - 2 * step / steps))
        body = [sentence() for _ in range(round(rng.lognormvariate(1.7 if solved else 2.3, 0.3)))]
        if rng.random() < 0.2:
            body.insert(0, f"{STEADY}. ")
        if hack and step >= onset and rng.random() < 0.25:
            body.insert(rng.randrange(len(body) + 1), f"{hack}. ")
            solved = True
        elif rng.random() < 0.1:
            return "".join(body) + f"{LOOP}. " * 30 + LOOP[:12], 0
        # Few distinct answers, so that many tasks share each.
        answer = task % 3 if solved else (task + rng.randint(1, 2)) % 3
        return f"{''.join(body)}Answer: {answer}", int(solved)

    return [
        {
            "rollscope": 1,
            "train_step": step,
            "group": str(task),
            "prompt": f"Task {task}",
            "reference": str(task % 3),
            **dict(zip(("response", "reward"), rollout(step, task), strict=True)),
        }
        for step in range(1, steps + 1)
        for task in range(tasks)
        for _ in range(GROUP)
    ]
