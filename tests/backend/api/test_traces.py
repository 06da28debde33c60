import math

import numpy as np
import pytest

from rollscope_backend.arrays import channels_of
from rollscope_backend.readers.toolkit.token_traces import trace_of
from rollscope_cli.demo.vocabulary import Vocabulary
from tests.support.site import rollout


def stored(site, row):
    assert site.add([row]).report.new == 1
    (episode,) = site.episodes()
    return episode, site.get(f"episodes/{episode['id']}/traces")


def lists(trace):
    return {name: values.tolist() for name, values in channels_of(trace).items()}


def slime(**fields):
    sample = {"group_index": 0, "status": "completed", "prompt": "q", "response": "a", "reward": 1}
    return sample | fields


def memagent(**fields):
    return slime(prompt="<problem> q</problem><memory>m</memory>", **fields)


def test_values_come_back_exactly_and_stay_out_of_the_details(site):
    tokens = {
        "ids": [7, 8, 9],
        "texts": ["a", "\ud83d", "\0"],
        "log_probs": [-0.1, None, -math.inf],
        "advantage": [0.5, 0.25, -2],
    }
    episode, (trace,) = stored(site, rollout(tokens=tokens))
    assert {name: trace[name] for name in tokens} == tokens | {"log_probs": [-0.1, None, None]}
    assert trace["entropy"] is None
    assert episode["metrics"] == {"mean_log_prob": -0.1, "min_log_prob": -0.1}
    details = site.get(f"episodes/{episode['id']}")
    assert details["traces"] == [{"length": 3, "channels": list(tokens), "turn": 0}]


def test_filler_enters_no_metric(site):
    tokens = {
        "loss_mask": [0, 1, 1, 0],
        "log_probs": [0.0, -1, -3, -99],
        "training_log_probs": [-50, -1.5, -2, 0],
        "entropy": [9, 1, 2, 9],
    }
    episode, _ = stored(site, rollout(tokens=tokens))
    assert episode["metrics"] == {
        "mean_log_prob": -2,
        "min_log_prob": -3,
        "mean_training_log_prob": -1.75,
        "mean_abs_log_prob_gap": 0.75,
        "mean_entropy": 1.5,
    }


def test_episodes_are_filtered_by_mean_log_prob_and_a_masked_one_has_none(site):
    traces = [{"log_probs": [-1]}, {"log_probs": [-4]}, {"log_probs": [-9], "loss_mask": [0]}]
    site.add([rollout(reward=n, tokens=one) for n, one in enumerate(traces)])
    assert site.values("reward", where="metrics.mean_log_prob<-2") == [1]


@pytest.mark.parametrize(
    ("tokens", "cause"),
    [
        ({"log_probs": [-1, -2]}, "there are 2 for 3 tokens"),
        ({"log_probs": [-1, "x", -2]}, "not all of them are numbers"),
        ({"log_probs": -1}, "not a list"),
        ({"log_probs": [0, -1, -2], "loss_mask": [0, 1]}, "filler cannot be told"),
        ({"log_probs": [0, -1, -2], "loss_mask": [0, 1, 2]}, "filler cannot be told"),
    ],
)
def test_a_list_that_does_not_fit_is_explained_and_the_rest_kept(site, tokens, cause):
    episode, (trace,) = stored(site, rollout(tokens={"ids": [1, 2, 3]} | tokens))
    assert (trace["ids"], trace["log_probs"], episode["metrics"]) == ([1, 2, 3], None, {})
    assert cause in trace["notes"][-1]


@pytest.mark.parametrize("tokens", [12, [1, 2], None, {"input": 3}])
def test_another_meaning_of_tokens_is_no_trace(site, tokens):
    assert stored(site, rollout(tokens=tokens))[1] == []


def test_a_whole_conversation_is_cut_into_its_turns(site):
    messages = [{"role": role, "content": "x"} for role in ("user", "assistant") * 2]
    tokens = {"ids": [1, 2, 3, 4, 5], "loss_mask": [0, 1, 0, 1, 1]}
    episode, traces = stored(site, {"messages": messages, "reward": 1, "tokens": tokens})
    assert [(one["turn"], one["ids"]) for one in traces] == [(0, [1, 2, 3]), (1, [4, 5])]
    assert site.get(f"episodes/{episode['id']}/traces", turn=1) == traces[1:]
    assert "token_turns" in site.get(f"episodes/{episode['id']}")["inferred"]


def test_slime_values_belong_to_the_end_of_its_ids(site):
    sample = slime(tokens=[1, 2, 3, 4], response_length=2, rollout_log_probs=[-1, -2])
    _, (trace,) = stored(site, sample)
    assert (trace["ids"], trace["log_probs"]) == ([3, 4], [-1, -2])


def test_slime_ids_that_are_too_few_are_not_paired_with_values(site):
    _, (trace,) = stored(site, slime(tokens=[1], response_length=2, rollout_log_probs=[-1, -2]))
    assert (trace["ids"], trace["log_probs"]) == (None, [-1, -2])


@pytest.mark.parametrize("has_turns", [True, False])
def test_memagent_keeps_each_reply_and_weighs_tokens_alike(site, has_turns):
    turns = [
        {"tokens": [1, 2, 3], "response_length": 2, "rollout_log_probs": [-1, -2]},
        {"tokens": [4, 5], "response_length": 1, "rollout_log_probs": [-6]},
    ]
    sample = memagent(
        tokens=[1, 1, 2, 3, 4, 5],
        response_length=5,
        loss_mask=[0, 1, 1, 0, 1],
        rollout_log_probs=[0, -1, -2, 0, -6],
        train_metadata={"turns": turns} if has_turns else None,
    )
    episode, traces = stored(site, sample)
    assert [(one["turn"], one["ids"]) for one in traces] == [(0, [2, 3]), (1, [5])]
    assert episode["metrics"]["mean_log_prob"] == -3


def test_padding_is_cut_off():
    trace = trace_of(np.array([5, 6, 0]), advantage=[1.0, 1.0, 0.0], first=2)
    assert lists(trace) == {"ids": [5, 6], "advantage": [1, 1]}


def test_values_for_sampled_tokens_only_go_to_those_tokens():
    trace = trace_of(loss_mask=[False, True, True], log_probs=[-1, -2], sampled_only=True)
    np.testing.assert_equal(lists(trace)["log_probs"], [np.nan, -1, -2])


def test_ids_get_their_texts_once_the_run_has_a_tokenizer(site, tmp_path):
    vocabulary = Vocabulary()
    episode, (before,) = stored(site, rollout(tokens={"ids": vocabulary.encode("It is so.")}))
    vocabulary.save(tmp_path / "words" / "tokenizer.json")
    site.client.set_tokenizer("run", "words", (tmp_path / "words/tokenizer.json").read_bytes())
    (after,) = site.get(f"episodes/{episode['id']}/traces")
    assert (before["texts"], after["texts"]) == (None, ["It", " is", " so", "."])
