"""Two sibling OpenAdapt benchmark runs. Each step holds the screen BEFORE its action."""

import json
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from statistics import fmean

from rollscope_cli.demo.desktop import tasks
from rollscope_cli.demo.desktop.play import STEP_LIMIT, DesktopTask, Step, action_record, play

BENCHMARK = "desktop-basics"
RUNS = ("baseline", "finetuned")
# A task, then the script that each run follows.
ATTEMPTS = (
    (tasks.MUTE_CALENDAR, ("wanders", "miss_then_retry")),
    (tasks.FORWARD_INVOICE, ("wrong_month", "shortcut")),
    (tasks.ARCHIVE_REPORT, ("careful", "wrong_folder")),
    (tasks.RENAME_NOTES, ("appends", "direct")),
    (tasks.NIGHT_LIGHT, ("direct", "direct")),
    (tasks.DELETE_DIGEST, ("direct", "direct")),
)
OUTAGE = ("baseline", tasks.DELETE_DIGEST.id)


@dataclass(frozen=True)
class Result:
    task_id: str
    success: bool
    score: float
    num_steps: int
    error: str | None
    reason: str | None
    error_type: str | None


def write(folder: Path) -> None:
    rng = Random(4)
    for index, run in enumerate(RUNS):
        root = folder / "benchmark_results" / run
        started = datetime(2025, 4, 8, 10 + index, 42, tzinfo=UTC)
        header = {"benchmark_name": BENCHMARK, "run_name": run, "model_id": f"scripted-{run}"}
        created_at = started.replace(tzinfo=None).isoformat()
        _write_json(root / "metadata.json", {**header, "created_at": created_at})

        results: list[Result] = []
        durations: list[float] = []
        for task, scripts in ATTEMPTS:
            steps = play(rng, task, scripts[index])
            results.append(_result(task, steps, outage=(run, task.id) == OUTAGE))
            start = started.timestamp() + sum(durations)
            durations.append(_write_task(rng, root, task, steps, results[-1], start))
        _write_json(root / "summary.json", {**header, **_summary(results, durations)})


def _result(task: DesktopTask, steps: list[Step], outage: bool) -> Result:
    # The runner does not count the closing `done`.
    count = sum(step.intent.type != "done" for step in steps)
    if outage:
        reason = "The evaluator did not respond within 60 seconds"
        return Result(task.id, False, 0.0, count, None, reason, "infrastructure")
    if steps[-1].achieved:
        return Result(task.id, True, 1.0, count, None, None, None)
    return Result(task.id, False, 0.0, count, None, "The final state does not match", None)


def _write_task(
    rng: Random, root: Path, task: DesktopTask, steps: list[Step], result: Result, start: float
) -> float:
    """Write one task's folder and return the seconds that the attempt took."""
    folder = root / "tasks" / task.id
    (folder / "screenshots").mkdir(parents=True)
    elapsed, records = 0.0, []
    logs = [_log(elapsed, f"Resetting environment for task {task.id}")]
    for index, step in enumerate(steps):
        elapsed += rng.uniform(1.8, 4.5)
        screenshot = f"screenshots/step_{index:03d}.png"
        (folder / screenshot).write_bytes(step.before.png)
        records.append(
            {
                "step_idx": index,
                "screenshot_path": screenshot,
                "action": action_record(step, fractions=True),
                "reasoning": step.intent.why,
                "timestamp": round(start + elapsed, 3),
                "agent_logs": None,
            }
        )
        logs.append(_log(elapsed, f"Step {index}: Agent chose action: {step.intent.type}"))
    elapsed += 60.0 if result.error_type else 0.8
    if result.success:
        logs.append(_log(elapsed, f"Task {task.id} succeeded (score: 1.00)"))
    else:
        logs.append(_log(elapsed, f"Task {task.id} failed: {result.reason}", "ERROR"))

    definition = {
        "task_id": task.id,
        "instruction": task.instruction,
        "domain": task.domain,
        "initial_state_ref": None,
        "time_limit_steps": STEP_LIMIT,
        "raw_config": {"synthetic": True},
        "evaluation_spec": None,
    }
    execution = {
        **asdict(result),
        "model_id": f"scripted-{root.name}",
        "total_time_seconds": round(elapsed, 3),
        "steps": records,
        "logs": logs,
    }
    _write_json(folder / "task.json", definition)
    _write_json(folder / "execution.json", execution)
    return elapsed


def _summary(results: list[Result], durations: list[float]) -> dict[str, object]:
    scored = [result for result in results if result.error_type is None]
    return {
        "num_tasks": len(results),
        "num_outcome_tasks": len(scored),
        "num_success": sum(result.success for result in scored),
        "num_infrastructure_failures": len(results) - len(scored),
        "num_evaluation_failures": 0,
        "num_agent_failures": 0,
        "success_rate": fmean(result.success for result in scored),
        "avg_score": fmean(result.score for result in scored),
        "avg_steps": fmean(result.num_steps for result in results),
        "avg_time_seconds": round(fmean(durations), 3),
        "tasks": [asdict(result) for result in results],
    }


def _log(seconds: float, message: str, level: str = "INFO") -> dict[str, object]:
    return {"timestamp": round(seconds, 3), "level": level, "message": message}


def _write_json(path: Path, document: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(json.dumps(document, indent=2).encode())
