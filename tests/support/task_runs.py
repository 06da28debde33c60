"""Runs in which tasks recur."""

from tests.support.site import rollout


def task_step(task, step, rewards, **fields):
    named = {"task": task, "prompt": f"Do {task}", "train_step": step, **fields}
    return [rollout(f"{task} {step} {n}", reward, **named) for n, reward in enumerate(rewards)]


def practised(**solved):
    """For each task, how many of its 8 rollouts are rewarded at steps 1, 2 and so on."""
    return [
        row
        for task, counts in solved.items()
        for step, count in enumerate(counts, 1)
        for row in task_step(task, step, [1] * count + [0] * (8 - count), group=task)
    ]


EVERY_KIND = practised(
    always=(8, 8), never=(0, 0), noisy=(3, 5), down=(8, 0), up=(0, 8), once=(2,)
) + task_step("blank", 1, [None])
