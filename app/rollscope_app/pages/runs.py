"""Every run, newest first."""

from rollscope.client import Client
from rollscope.runs import Run
from rollscope.words import counted
from rollscope_app import links, reader
from rollscope_app.markup import Node, el, link, show
from rollscope_app.parts import marks, run_picking
from rollscope_app.parts.frame import empty, heading
from rollscope_app.parts.tables import PAGE_SIZE, Column, lead, page_offset, pager, table
from rollscope_app.parts.top_bar import top_bar
from rollscope_app.words import MISSING, ago, percent


def page(api: Client) -> None:
    runs = api.runs()
    top_bar("Runs", runs=runs)
    add = (
        link(links.importing(), "Import rollouts", kind="button.primary")
        if reader.is_a("editor")
        else None
    )
    if not runs:
        command = el("p.muted", "Or, in a terminal: ", el("code", "rollscope import PATH"))
        words = "No runs yet. Drop in the files that your trainer or collector already writes."
        show("runs", empty(words, add, command) if add else empty("No runs yet."))
        return
    chosen = run_picking.picked(runs)
    compare = run_picking.compare_button(chosen) if len(runs) > 1 else None
    columns: list[Column[Run]] = [
        Column("Run", _name, "wide"),
        Column("Episodes", lambda run: f"{run.episodes:,}"),
        Column("Groups", lambda run: f"{run.groups:,}" if run.groups else MISSING),
        Column("Training steps", _steps),
        Column("Mean reward", lambda run: marks.number(run.mean_reward)),
        Column("Success", lambda run: percent(run.success_rate)),
        Column("Format", lambda run: ", ".join(run.formats), "word"),
        Column("Updated", lambda run: el("span.muted", ago(run.updated_at)), "word"),
    ]
    if compare:
        columns.insert(0, Column("", lambda run: run_picking.tick(run, chosen), "word"))
    total = counted(sum(run.episodes for run in runs), "episode")
    show(
        "runs",
        heading("Runs", compare, add, detail=f"{counted(len(runs), 'run')}, {total}"),
        table(columns, runs[page_offset() :][:PAGE_SIZE]),
        pager(links.RUNS, len(runs)),
    )


def _name(run: Run) -> Node:
    return lead(links.overview(run.id), run.name, run.description)


def _steps(run: Run) -> str:
    if run.first_step is None:
        return MISSING
    last = "" if run.last_step == run.first_step else f"–{run.last_step:,}"
    return f"{run.first_step:,}{last}"
