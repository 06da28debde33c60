"""The benchmark's corpus holds what it claims, and its harness reports what it finds."""

import json
import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.corpora.grpo import HABIT, HACK, Shape, write_run
from benchmarks.table import Figure, Row
from rollscope import EpisodeQuery, GroupQuery, NewImport, TrackQuery
from rollscope_backend.local import LocalClient
from rollscope_backend.settings import Settings


def test_an_import_finds_what_the_generator_planted(tmp_path):
    truth = write_run(tmp_path / "rollouts", Shape(1200, metrics=True))
    with closing(LocalClient(Settings(data=tmp_path / "data"))) as client:
        client.import_paths([tmp_path / "rollouts"], NewImport("run"))
        episodes = client.episodes("run", EpisodeQuery(limit=5000)).episodes
        groups = client.groups("run", GroupQuery(limit=5000)).groups
        hack, habit = (client.track("run", TrackQuery(text)) for text in (HACK, HABIT))
    signals = Counter(group.signal for group in groups)

    assert (len(episodes), len(groups)) == (truth.episodes, truth.groups) == (1200, 150)
    assert sum(episode.reward for episode in episodes) == truth.rewarded
    assert sum(episode.stop_reason == "loop" for episode in episodes) == truth.loops
    assert signals["all_wrong"] == truth.all_wrong_groups
    assert signals["all_right"] == truth.all_right_groups
    assert (hack.matches, hack.first_step) == (truth.hacks, truth.first_hack_step)
    assert hack.effect.value > 0
    assert habit.matches == truth.habits


@pytest.mark.parametrize(
    ("targets", "cells"),
    [
        ({"at_most": 12}, "at most 12x | holds"),
        ({"at_most": 11}, "at most 11x | misses"),
        ({"at_least": 20}, "at least 20x | misses"),
        ({"at_most": 12, "under": 6}, "at most 12x, under 6 s | misses"),
    ],
)
def test_a_row_holds_only_if_all_its_targets_do(targets, cells):
    row = Row("Import", Figure(6, "s"), Figure(0.5, "s", "parse"), **targets)

    assert str(row) == f"| Import | 6 s | 500 ms (parse) | 12x | {cells} |"


def test_a_part_prints_its_rows_and_a_wrong_count_fails_it(tmp_path):
    command = [sys.executable, "-m", "benchmarks", "--scale", "0.0001", "--folder", tmp_path]
    write_run(tmp_path / "1" / "rollouts", Shape(1))
    (tmp_path / "1" / "truth.json").write_text(json.dumps({"episodes": 80, "loops": 81}))

    done = subprocess.run(
        [*command, "audit", "loops"], cwd=Path(__file__).parents[1], capture_output=True, text=True
    )

    audit, loops = done.stdout.splitlines()[-2:]
    assert audit.startswith("| All audit rules at 1,000, CPU |")
    assert "(forming the groups)" in audit
    assert loops.endswith("expected 81 |  |  |  | failed |")
    assert done.returncode == 1
