"""What the pages about tasks share: kinds, steps, and counts of solved episodes."""

from typing import Literal

from rollscope.model import Split
from rollscope.tasks import Span, Standing, Tally, TaskKind
from rollscope_app import links
from rollscope_app.formatting import MISSING
from rollscope_app.markup import Element, Node, el, link

KINDS: dict[TaskKind, tuple[str, Literal["", ".high", ".low"], str]] = {
    "learned": ("↗ Learned", ".high", "Solved more often late than early, beyond chance."),
    "regressed": ("↘ Regressed", ".low", "Solved less often late than early, beyond chance."),
    "unstable": ("Unstable", "", "Solved at times, with no change both large and beyond chance."),
    "never_solved": ("Never solved", ".low", "No episode solved it."),
    "always_solved": ("Always solved", ".high", "Every judged episode solved it."),
    "seen_once": ("Seen once", "", "Judged at fewer than two training steps, so it has no trend."),
    "unscored": ("Unscored", "", "None of its episodes can be judged."),
}


def kind_badge(kind: TaskKind) -> Element:
    words, tone, meaning = KINDS[kind]
    return el(f"span.badge{tone}", words, title=meaning)


def step_words(steps: Span | Tally | Standing) -> str:
    if steps.first_step is None:
        return "No training step"
    if steps.first_step == steps.last_step:
        return f"Step {steps.first_step:,}"
    return f"Steps {steps.first_step:,}–{steps.last_step:,}"


def solved_link(run_id: str, split: Split, task: str, tally: Tally | None) -> Node:
    if tally is None or not tally.judged:
        return el("span.muted", MISSING)
    href = links.in_steps(run_id, split, tally.first_step, tally.last_step, f"task={task}")
    return link(href, f"{tally.solved:,} of {tally.judged:,}", title=step_words(tally))
