import numpy as np
import pytest

from tests.support.qdax_simulator import flat, saved, simulate, truth
from tests.support.readers import SAMPLES

ROWS = flat(simulate(0, envs=4, steps=40))
TURNS = [turns for turns, *_ in truth(ROWS)]


@pytest.fixture
def path(tmp_path):
    np.savez(tmp_path / "steps.npz", **saved(ROWS))
    return tmp_path / "steps.npz"


def test_another_reading_of_a_file_replaces_the_earlier_one(site, path):
    first = site.add_path(path)
    assert any(note.startswith("Inferred envs: 4") for note in first.report.notes)
    wrong = site.add_path(path, envs=1)
    assert sum(site.values("turns")) == 160
    assert sorted(site.values("turns")) != TURNS
    assert any("replaces an earlier one" in note for note in wrong.report.notes)
    assert any("Check --envs" in note for note in wrong.report.notes)
    for _ in range(2):
        site.add_path(path)
        assert sorted(site.values("turns")) == TURNS


def test_undo_never_leaves_a_mix_of_two_readings(site, path):
    wrong = site.add_path(path, envs=1)
    right = site.add_path(path, envs=4)
    site.undo(wrong.id)
    assert sorted(site.values("turns")) == TURNS
    assert site.undo(right.id)["run_deleted"]


def test_an_override_that_fails_keeps_the_earlier_reading(site, path):
    site.add_path(path)
    assert "--envs" in site.add_path(path, envs=1000).report.problems[0].cause
    assert sorted(site.values("turns")) == TURNS


def test_a_repertoire_without_transitions_is_skipped_with_advice(site):
    report = site.add_path(SAMPLES / "qdax/repertoire_v04_npy/input").report
    assert ["no transitions" in skipped.reason for skipped in report.skipped] == [True]
