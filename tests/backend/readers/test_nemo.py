from tests.support.readers import SAMPLES, read, turns_of, write_jsonl


def test_a_training_row_gets_roles_and_the_tokens_of_its_reply():
    episode = read(SAMPLES / "trainers/nemo-rl/input/train_data_step2.jsonl").episodes[0]
    assert [one.role for one in episode.messages] == ["system", "user", "assistant", "environment"]
    (trace,) = episode.traces
    assert trace.turn == 0
    assert {"log_probs", "training_log_probs", "advantage"} <= set(trace.channels)


def test_a_system_prompt_of_its_own_does_not_merge_the_groups(tmp_path):
    rows = [
        {
            "content": [["Be brief.", question, "call", "result", "answer", "done"]],
            "rewards": [1],
            "token_loss_mask": [[0, 0, 1, 0, 1, 0]],
            "advantages": [[9, 9, 1, 9, 2, 9]],
            "idx": 0,
        }
        for question in ("one?", "two?")
    ]
    first, second = read(write_jsonl(tmp_path / "train_data_step3.jsonl", rows)).episodes
    assert first.group != second.group
    assert [turn.parts[0].text for turn in turns_of(first)] == ["call", "answer"]
    assert first.logged_advantage == 1.5


def test_a_gym_rollout_is_its_request_and_then_its_response(tmp_path):
    reply = {"type": "message", "role": "assistant", "content": "42", "generation_token_ids": [7]}
    output = [
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "hm"}]},
        {"type": "function_call", "name": "calc", "arguments": "{}", "call_id": "c"}
        | {"generation_token_ids": [5, 6], "generation_log_probs": [-1, -2]},
        {"type": "function_call_output", "call_id": "c", "output": "42"},
        reply,
    ]
    row = {
        "responses_create_params": {"input": [{"role": "user", "content": "6 x 7?"}]},
        "response": {"output": output, "incomplete_details": {"reason": "max_output_tokens"}},
        "reward": 1,
        "overlap": 0.5,
    }
    rows = [row | {"_ng_task_index": index} for index in (0, 1, 0)]
    result = read(write_jsonl(tmp_path / "rollouts.jsonl", rows))
    first, other, again = result.episodes
    assert [one.role for one in first.messages] == ["user", "assistant", "tool", "assistant"]
    assert [(one.turn, one.length) for one in first.traces] == [(0, 2), (1, 1)]
    assert (first.outcome, first.metrics) == ("truncated", {"overlap": 0.5})
    assert first.group == again.group != other.group
