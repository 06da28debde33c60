"""What the pages about tasks share: kinds, steps, and counts of solved episodes."""

from typing import Literal

from rollscope.model import Split
from rollscope.tasks import Span, Standing, Tally, TaskKind
from rollscope_app import links
from rollscope_app.formatting import MISSING
from rollscope_app.markup import Element, Node, el, link

KINDS: dict[TaskKind, tuple[str, Literal["", ".high", ".low"], str]] = {
    "learned": (
        "↗ Learned",
        ".high",
        "Solved significantly more often late in training than early.",
    ),
    "regressed": (
        "↘ Regressed",
        ".low",
        "Solved significantly less often late in training than early.",
    ),
    "unstable": ("Unstable", "", "Sometimes solved, with no large, significant change."),
    "never_solved": ("Never solved", ".low", "No episode solved it."),
    "always_solved": ("Always solved", ".high", "Every episode with a known result solved it."),
    "seen_once": ("Seen once", "", "It has results at fewer than two training steps, so no trend."),
    "unscored": ("Unscored", "", "None of its episodes has a usable reward or success value."),
}


def kind_badge(kind: TaskKind) -> Element:
    words, tone, meaning = KINDS[kind]
    return el(f"span.badge{tone}", words, title=meaning)


def step_label(steps: Span | Tally | Standing) -> str:
    if steps.first_step is None:
        return "No training step"
    if steps.first_step == steps.last_step:
        return f"Step {steps.first_step:,}"
    return f"Steps {steps.first_step:,}–{steps.last_step:,}"


def solved_link(run_id: str, split: Split, task: str, tally: Tally | None) -> Node:
    if tally is None or not tally.judged:
        return el("span.muted", MISSING)
    href = links.in_steps(run_id, split, tally.first_step, tally.last_step, f"task={task}")
    return link(href, f"{tally.solved:,} of {tally.judged:,}", title=step_label(tally))
