import pickle
import zipfile
from fractions import Fraction

import numpy as np
import pytest

from rollscope.model import Text
from tests.support.readers import SAMPLES, read, turns_of, write_jsonl

SAMPLE = {
    "group_index": 0,
    "prompt": "What is 6 x 7?",
    "response": "42",
    "response_length": 2,
    "reward": 1,
    "status": "completed",
}
FINAL = "Answer.\n<problem> \nWhere?\n</problem>\n<memory>\nIn Pellam.\n</memory>"
MEMAGENT = SAMPLE | {
    "prompt": FINAL,
    "response": "\\boxed{Pellam}",
    "response_length": 9,
    "loss_mask": [0, 0, 1, 1, 1, 0, 0, 1, 1],
    "reward": {"score": 1.0, "pred": "Pellam", "gt": "Pellam"},
    "metadata": {"context": "Document 1", "ground_truth": ["Pellam"]},
}
TURNS = {"turns": [{"loss_mask": [1, 1, 1]}, {"loss_mask": [1, 1]}]}


def write_dump(path, samples, step=5, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        archive.writestr("a/data.pkl", pickle.dumps({"rollout_id": step, "samples": samples}, 2))
        archive.writestr("a/version", "3")
    return path


@pytest.mark.parametrize("saved", [TURNS, None])
def test_memagent_counts_only_the_tokens_that_the_policy_wrote(tmp_path, saved):
    path = write_jsonl(tmp_path / "3.jsonl", [MEMAGENT | {"train_metadata": saved}])
    [episode] = read(path).episodes
    roles = [message.role for message in episode.messages]
    memory, answer = turns_of(episode)
    assert roles == ["context", "user", "assistant", "user", "assistant"]
    assert (memory.parts, answer.metrics) == ([], {"tokens": 2})
    assert memory.metrics == {"tokens": 3, "has_answer": 1}
    assert episode.messages[3].parts == [Text(FINAL)]
    assert (episode.metrics, episode.train_step) == ({"memory_chunks": 1, "response_tokens": 5}, 3)


def test_a_failed_memagent_sample_shares_its_groups_task_and_has_no_turn(tmp_path):
    failed = MEMAGENT | {"prompt": "Where?", "response": "", "status": "failed", "reward": 0}
    whole, broken = read(write_jsonl(tmp_path / "0.jsonl", [MEMAGENT, failed])).episodes
    assert whole.task_text == broken.task_text == "Where?"
    assert (turns_of(broken), broken.outcome, broken.reward, broken.metrics) == ([], "error", 0, {})


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_the_step_is_the_dumps_and_not_the_samples_or_the_names(tmp_path, compression):
    sample = SAMPLE | {"rollout_id": 77, "reward": np.float32(0.5), "group_index": None}
    [episode] = read(write_dump(tmp_path / "eval_9.pt", [sample], 0, compression)).episodes
    assert (episode.train_step, episode.split) == (0, "eval")
    assert (episode.reward, episode.group) == (0.5, None)


def test_equal_samples_of_two_steps_are_two_episodes(tmp_path):
    for step in (1, 2):
        write_dump(tmp_path / f"eval_{step}.pt", [SAMPLE], step)
    assert len({entry.identity for entry in read(tmp_path).entries}) == 2


def test_one_bad_sample_is_named_and_the_others_kept(tmp_path):
    result = read(write_dump(tmp_path / "5.pt", [SAMPLE, SAMPLE | {"reward": "high"}, 7, SAMPLE]))
    assert len(result.episodes) == 2
    assert [problem.cause[:11] for problem in result.problems] == ["samples[1]:", "samples[2]:"]


def test_a_dump_that_cannot_be_read_says_why(tmp_path):
    write_dump(tmp_path / "1.pt", [SAMPLE | {"reward": Fraction(1, 2)}])
    whole = (SAMPLES / "vime/single-turn/input/rollout_data/3.pt").read_bytes()
    (tmp_path / "2.pt").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "3.pt").write_bytes(pickle.dumps({"samples": [SAMPLE]}))
    (tmp_path / "4.pt").write_bytes(pickle.dumps(0x1950A86A20F9469CFC6C, 2))
    words = ("fractions.Fraction", "cut off", "raw pickle", "legacy format")
    for word, problem in zip(words, read(tmp_path).problems, strict=True):
        assert word in problem.cause
