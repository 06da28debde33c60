"""What `import` says before it changes episodes, and what `undo` asks."""

import os
import pty
import subprocess

from tests.support.readers import write_jsonl
from tests.support.server import ROLLSCOPE, environment
from tests.support.site import numbered


def in_a_terminal(data, answer, *arguments):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    try:
        command = [ROLLSCOPE, *arguments]
        return subprocess.run(
            command, stdin=terminal, capture_output=True, text=True, env=environment(data)
        )
    finally:
        os.close(keyboard)
        os.close(terminal)


def test_undo_asks_in_a_terminal_before_it_deletes_a_run_but_not_in_a_script(local, tmp_path):
    (done,) = local("import", write_jsonl(tmp_path / "a.jsonl", numbered(3)), "--json").rows
    refused = in_a_terminal(tmp_path / "data", b"n\n", "undo", done["id"])
    assert (refused.returncode, len(local("runs", "--json").rows)) == (1, 1)
    assert "removes 3 episodes. That leaves the run empty" in refused.stderr
    assert local("undo", done["id"]).status == 0
    assert local("runs", "--json").rows == []


def test_import_says_how_many_will_change_and_replace_supersedes(rollscope, tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", numbered(4))
    rollscope("import", path, "--run", "changes")
    tried = rollscope("import", path, "--run", "changes", "--group-size", "2", "--dry-run")
    done = rollscope("import", path, "--run", "changes", "--group-size", "2")
    for result in (tried, done):
        assert "This import updates 4 stored episodes." in result.err
    assert done.err.index("This import updates") < done.err.index("4 updated")
    write_jsonl(path, numbered(7)[4:])
    replaced = rollscope("import", path, "--run", "changes", "--replace")
    assert "This import supersedes 4 stored episodes." in replaced.err
    assert "3 new, 4 superseded" in replaced.err and "--group-size 2" in replaced.err
    found = rollscope("episodes", "--run", "changes", "--where", "superseded=true", "--json").rows
    assert [one["reward"] for one in found] == [0, 1, 2, 3]
    assert rollscope("show", found[0]["id"]).out.startswith("Superseded")
