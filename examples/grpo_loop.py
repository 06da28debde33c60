"""GRPO on a small numpy policy that learns to add two digits, logged to Rollscope.

Start `rollscope serve`, run this, and watch the run "grpo-addition" grow.
"""

import argparse
import time

import numpy as np

import rollscope

GROUP_SIZE, TASKS_PER_STEP, LEARNING_RATE = 8, 16, 3.0


def train(log: rollscope.Logger, steps: int, pause: float) -> None:
    rng = np.random.default_rng(0)
    logits = np.zeros((5, 5, 9))  # For each pair of digits up to 4, a choice among the sums.
    for step in range(steps):
        for task in rng.choice(25, TASKS_PER_STEP, replace=False):
            a, b = divmod(int(task), 5)
            policy = np.exp(logits[a, b] - logits[a, b].max())
            policy /= policy.sum()
            answers = rng.choice(9, GROUP_SIZE, p=policy)
            rewards = (answers == a + b).astype(float)
            advantages = (rewards - rewards.mean()) / (rewards.std(ddof=1) + 1e-6)
            gradients = np.eye(9)[answers] - policy
            logits[a, b] += LEARNING_RATE * advantages @ gradients / GROUP_SIZE

            episodes = [
                {
                    "prompt": f"What is {a} + {b}?",
                    "response": f"It is {answer}.",
                    "reward": reward,
                    "logged_advantage": advantage,
                }
                for answer, reward, advantage in zip(answers, rewards, advantages, strict=True)
            ]
            log.add(episodes, train_step=step, group=task)
        time.sleep(pause)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--pause", type=float, default=1, help="seconds to wait between steps")
    arguments = parser.parse_args()
    with rollscope.Logger("grpo-addition") as log:
        train(log, arguments.steps, arguments.pause)
