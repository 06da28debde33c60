"""Example runs, one real and the rest scripted, written in the formats their collectors use.

The demo imports these files like any others, so it exercises the real readers.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rollscope_cli.demo import (
    coding,
    control,
    gui_agent,
    gui_benchmark,
    memagent,
    negotiation,
    point_robot,
    support_bot,
    wordgame,
)

__all__ = ["DEMO_RUNS", "DemoRun"]


@dataclass(frozen=True)
class DemoRun:
    name: str
    description: str
    write: Callable[[Path], None]
    """Fills an existing, empty folder, with the same bytes every time."""
    kind: str = "scripted"


DEMO_RUNS: tuple[DemoRun, ...] = (
    DemoRun(
        "demo-real-support-bot",
        "A real run: distilgpt2, trained with GRPO to answer customers, and rewarded for using "
        "their words. Nothing was planted or scripted.",
        support_bot.write,
        "real",
    ),
    DemoRun(
        "demo-grpo-coding",
        "Forty GRPO steps on small Python tasks, as verl dumps them. The data is scripted.",
        coding.write,
    ),
    DemoRun(
        "demo-grpo-penalised",
        "The same tasks, in groups of four, with a grader that penalises special-cased examples. "
        "The data is scripted.",
        coding.write_penalised,
    ),
    DemoRun(
        "demo-memagent",
        "A MemAgent policy reads documents in chunks and answers from its memory, as vime samples "
        "with token log-probs. The data is scripted.",
        memagent.write,
    ),
    DemoRun(
        "demo-gui-agent",
        "Groups of OpenAdapt rollouts in desktop settings, mail and file apps. "
        "The actions are scripted and the screens are drawn.",
        gui_agent.write,
    ),
    DemoRun(
        "demo-gui-benchmark",
        "Two agents attempt the same desktop tasks in an OpenAdapt benchmark folder. "
        "The actions and reasoning are scripted and the screens are drawn.",
        gui_benchmark.write,
    ),
    DemoRun(
        "demo-negotiation",
        "Buyers haggle with fair, greedy and impatient sellers, logged as HTTP requests and "
        "replies. Both sides are scripted.",
        negotiation.write,
    ),
    DemoRun(
        "demo-openenv-wordgame",
        "A five-letter guessing game, logged as OpenEnv WebSocket frames. "
        "The players are scripted.",
        wordgame.write,
    ),
    DemoRun(
        "demo-qd-point-robot",
        "A MAP-Elites repertoire of point robots that steer round a wall, saved as QDax "
        "transitions. The robot and the search are scripted.",
        point_robot.write,
    ),
    DemoRun(
        "demo-control",
        "Four checkpoints balance a cart-pole before two cameras, as TorchRL's rlrender saves "
        "them. The policies are scripted and the videos are drawn.",
        control.write,
    ),
)
