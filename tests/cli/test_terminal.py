import pytest

from rollscope_cli.tables import cell, print_table

UNSAFE = "\x1b\x07\r\x00\x7f\x9b\u202e"
TEXT = f"[bold]:smile:[/bold] {UNSAFE} \ud83d\u2028end"


def test_text_from_files_cannot_drive_the_terminal(rollscope, write):
    record = {"prompt": TEXT, "response": TEXT, "reward": 1, "group": "g", "info": {TEXT: TEXT}}
    path = write("\x1b[2J.jsonl", record | {"metrics": {TEXT: 1}}, "{\x1b[2J")
    imported = rollscope("import", path, "--run", "[red]r")
    on_run = ("--run", "[red]r")
    (row,) = rollscope("episodes", *on_run, "--json").rows
    shown = [
        rollscope("episodes", *on_run),
        rollscope("episodes", *on_run, "--search", "smile"),
        rollscope("groups", *on_run),
        rollscope("show", row["id"]),
        rollscope("show", row["id"], "--json"),
    ]
    assert all("[bold]:smile:[/bold]" in done.out for done in shown)
    for done in (*shown, imported, rollscope("imports"), rollscope("groups", "--run", "\x1b[2J")):
        assert not set(UNSAFE) & set(done.out + done.err)
    assert "[red]r" in rollscope("runs").out
    assert shown[-1].rows[0]["messages"][-1]["parts"][0]["text"] == TEXT


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (None, "-"),
        (0.0, "0"),
        (-0.0, "0"),
        (1 / 3, "0.333333"),
        (0.9999999, "0.9999999"),
        (sum([0.1] * 10), "1"),
        (1234567.0, "1234567"),
        (1234567.89, "1234567.9"),
        (2e-9, "2e-09"),
        (1e300, "1e+300"),
    ],
)
def test_rounding_never_makes_a_number_look_whole_or_missing(value, text):
    assert cell(value) == text


def test_columns_line_up_under_wide_characters_and_only_prose_is_cut(capsys):
    rows = [("数学", 1.5, None, "one\ntwo"), ("maths", None, None, "x" * 70)]
    print_table(("run", "reward", "empty", "text"), rows, prose=True)
    assert capsys.readouterr().out.splitlines() == [
        "run    reward  text",
        "数学      1.5  one two",
        f"maths       -  {'x' * 59}…",
    ]
