"""OpenAdapt Rollout objects, one to a line. Each step holds the screen AFTER its action."""

from base64 import b64encode
from pathlib import Path
from random import Random

from rollscope_cli.demo.desktop.canvas import HEIGHT, WIDTH
from rollscope_cli.demo.desktop.play import DesktopTask, Step, action_record, play
from rollscope_cli.demo.desktop.screen import Screen
from rollscope_cli.demo.desktop.tasks import (
    ARCHIVE_REPORT,
    FORWARD_INVOICE,
    MUTE_CALENDAR,
    RENAME_NOTES,
)
from rollscope_cli.demo.jsonl import write_jsonl

STUCK_WINDOW = 3

GROUPS = (
    (MUTE_CALENDAR, ("stuck", "detour", "wrong_row", "wanders", "everything_off")),
    (FORWARD_INVOICE, ("wrong_month", "direct", "unparsable", "discards", "recovers")),
    (ARCHIVE_REPORT, ("wrong_folder", "stuck", "careful", "wrong_file", "direct")),
    (RENAME_NOTES, ("appends", "cancels", "appends", "unconfirmed", "appends")),
    (MUTE_CALENDAR, ("direct", "miss_then_retry", "direct", "wrong_row", "detour")),
    (FORWARD_INVOICE, ("shortcut", "typo", "direct", "shortcut", "wrong_month")),
    (ARCHIVE_REPORT, ("direct", "careful", "direct", "direct", "careful")),
    (RENAME_NOTES, ("direct", "appends", "shortcut", "cancels", "direct")),
)


def write(folder: Path) -> None:
    rng = Random(2)
    rollouts = (
        _rollout(task, play(rng, task, script)) for task, scripts in GROUPS for script in scripts
    )
    write_jsonl(folder / "rollouts.jsonl", rollouts)


def _rollout(task: DesktopTask, steps: list[Step]) -> dict[str, object]:
    reward = float(steps[-1].achieved)
    records = []
    for number, step in enumerate(steps, start=1):
        info: dict[str, object] = {"step": number}
        if step.intent.type == "error":
            info["evaluation_error"] = "Agent returned a terminal error action"
            info["evaluation_error_type"] = "agent"
        records.append(
            {
                "observation": _observation(step.after, task.instruction),
                "action": action_record(step, fractions=False),
                "reward": reward if number == len(steps) else 0.0,
                # The collector leaves this false when its step limit ends the episode.
                "done": step.intent.type in ("done", "error") or _is_stuck(steps[:number]),
                "info": info,
            }
        )
    return {
        "task_id": task.id,
        "steps": records,
        "reward": reward,
        "num_steps": len(steps),
        "instruction": task.instruction,
    }


def _is_stuck(steps: list[Step]) -> bool:
    return len(steps) >= STUCK_WINDOW and len({s.after.png for s in steps[-STUCK_WINDOW:]}) == 1


def _observation(screen: Screen, instruction: str) -> dict[str, object]:
    children = [
        {"role": control.role, "name": control.name, "id": str(number), "bbox": control.box}
        for number, control in enumerate(screen.controls, start=1)
    ]
    return {
        "screenshot": b64encode(screen.png).decode(),
        "screenshot_path": None,
        "viewport": [WIDTH, HEIGHT],
        "accessibility_tree": {"role": "window", "name": screen.title, "children": children},
        "dom_html": None,
        "url": None,
        "window_title": screen.title,
        "app_name": screen.title.rpartition(" - ")[2],
        "focused_element": None,
        "raw_observation": {"instruction": instruction},
    }
