"""A trainer's folder gives the same episodes after its files were rewritten or renamed."""

import gzip
import json
import math
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.backend.ingest.test_file_forms import FORMS, SLIME, lines
from tests.support.readers import SAMPLES, read, sample_rows, write_jsonl

CASES = ["chat/anthropic", "harbor/atif", "inspect/json"]
CASES += [f"trainers/{name}" for name in ("nemo-rl", "skyrl-eval", "trl-chat")]
CASES += [f"trainers/verifiers-{name}" for name in ("results", "traces")]


def rewritten(case, folder, change):
    """Reads a copy of the sample, in which `change` gives each file its suffix and content."""
    shutil.copytree(SAMPLES / case / "input", folder / "input")
    for path in [one for one in folder.rglob("*") if one.is_file()]:
        suffix, content = change(path.suffix, path.read_bytes())
        path.unlink()
        path.with_name(path.stem + suffix).write_bytes(content)
    return read(folder / "input")


def saved_as(save):
    def change(suffix, content):
        if suffix == ".parquet":
            return suffix, content
        records = [content] if suffix == ".json" else content.splitlines()
        return suffix, save([json.loads(one) for one in records])

    return change


def parquet(rows):
    pq.write_table(pa.Table.from_pylist(rows), out := pa.BufferOutputStream())
    return out.getvalue().to_pybytes()


def quoted(value):
    if isinstance(value, dict):
        return {name: quoted(one) for name, one in value.items()}
    if isinstance(value, list):
        return [quoted(one) for one in value]
    return str(value) if isinstance(value, int | float) else value


@pytest.mark.parametrize("case", CASES)
def test_a_folder_in_another_form_gives_the_episodes_of_the_clean_one(case, tmp_path):
    clean = read(SAMPLES / case / "input").episodes
    changes = {form: saved_as(FORMS[form]) for form in ("utf-16", "indented array")} | {
        "gzip": lambda suffix, content: (f"{suffix}.gz", gzip.compress(content)),
        "no suffix": lambda _, content: ("", content),
        "wrong suffix": lambda _, content: (".txt", content),
    }
    for form, change in changes.items():
        found = rewritten(case, tmp_path / form, change)
        assert (found.episodes, found.problems) == (clean, []), form


@pytest.mark.parametrize("case", [*CASES, "trainers/trl-text-weighted"])
def test_numbers_and_booleans_as_text_give_the_same_values(case, tmp_path):
    def values(result):
        names = ("reward", "logged_advantage", "train_step", "outcome", "metrics", "traces")
        return [[getattr(one, name) for name in names] for one in result.episodes]

    def change(suffix, content):
        if suffix != ".parquet":
            return saved_as(lambda rows: lines(quoted(rows)))(suffix, content)
        return suffix, parquet(quoted(pq.read_table(pa.BufferReader(content)).to_pylist()))

    found = rewritten(case, tmp_path, change)
    assert (values(found), found.problems) == (values(read(SAMPLES / case / "input")), [])


def test_a_mask_written_as_text_keeps_filler_out_of_the_logged_advantage(tmp_path):
    nemo = {"idx": 0, "content": [["q", "a"]], "rewards": [1]}
    nemo |= {"token_loss_mask": [[0, 0, 1]], "advantages": [[0, 0, 0.75]]}
    node = {"message": {"role": "assistant", "content": "a"}, "sampled": True}
    node |= {"mask": [False, False, True], "advantages": [0, 0, 0.75]}
    for row in (nemo, {"nodes": [node], "rewards": {"correct": 1}}):
        (episode,) = read(write_jsonl(tmp_path / "a.jsonl", [quoted(row)])).episodes
        assert episode.logged_advantage == 0.75


def test_a_mask_written_as_text_still_counts_the_generated_tokens(tmp_path):
    row = SLIME | {"response": "a", "reward": 1, "response_length": 3, "loss_mask": [1, 0, 1]}
    (episode,) = read(write_jsonl(tmp_path / "a.jsonl", [quoted(row)])).episodes
    assert episode.metrics["response_tokens"] == 2


def test_a_compressed_trl_run_keeps_the_weight_of_a_column_that_stops_varying(tmp_path):
    mixed, tidy_only = [(1.0, 0.0), (0.0, 1.0), (0.0, 0.0)], [(1.0, 1.0), (0.0, 1.0)]
    steps = {1: mixed * 2, 2: tidy_only * 3}
    for step, scores in steps.items():
        totals = [right + 0.25 * tidy for right, tidy in scores]
        rows = [
            {"step": step, "prompt": "q", "completion": "a", "right": right, "tidy": tidy}
            | {"advantage": total - sum(totals) / 6}
            for (right, tidy), total in zip(scores, totals, strict=True)
        ]
        (tmp_path / f"completions_{step:05d}.parquet.gz").write_bytes(gzip.compress(parquet(rows)))
    rewards = [one.reward for one in read(tmp_path).episodes]
    assert rewards == pytest.approx([1, 0.25, 0] * 2 + [1.25, 0.25] * 3)


@pytest.mark.parametrize("reward", ["0.75", [0.25, 0.5], {"score": 0.75, "format": 1}, math.nan])
def test_a_trainers_reward_may_be_text_a_list_a_dict_or_nan(reward, tmp_path):
    reply = [{"role": "assistant", "content": "a"}]
    rows = {
        "skyrl": {"input_prompt": "q", "output_response": "a", "score": reward},
        "nemo-rl": {"idx": 0, "content": [["q", "a"]], "rewards": [reward]},
        "nemo-gym": {"responses_create_params": {"input": "q"}, "response": {"output": reply}}
        | {"reward": reward},
        "verifiers": sample_rows("trainers/verifiers-results")[0] | {"reward": reward},
    }
    wanted = pytest.approx([math.nan if reward is math.nan else 0.75], nan_ok=True)
    for name, row in rows.items():
        found = read(write_jsonl(tmp_path / "a.jsonl", [row]))
        assert (found.formats, [one.reward for one in found.episodes]) == ({name}, wanted)


def test_an_agents_own_log_does_not_hide_its_trials_result(tmp_path):
    trial = shutil.copytree(min((SAMPLES / "harbor/atif/input").iterdir()), tmp_path / "trial")
    (whole,) = read(trial).episodes
    (trial / "agent/trajectory.json").unlink()
    (trial / "agent/trajectory.txt").write_text("Thinking it over.\n")
    (episode,) = read(trial).episodes
    assert (episode.messages, episode.group, episode.reward) == ([], whole.group, whole.reward)
