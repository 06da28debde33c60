from tests.support.readers import read, write_jsonl


def test_a_reply_is_split_where_the_environment_spoke_and_its_scores_are_summed(tmp_path):
    reply = "look<|im_end|>\n<|im_start|>user\na door<|im_end|>\n<|im_start|>assistant\nopen"
    row = {"input_prompt": "Escape.", "output_response": reply, "score": [0, 0.25, 0, 1]}
    write_jsonl(tmp_path / "global_step_5_evals/maze.jsonl", [row])
    (episode,) = read(tmp_path).episodes
    roles = [one.role for one in episode.messages]
    assert roles == ["user", "assistant", "environment", "assistant"]
    assert (episode.reward, episode.train_step, episode.split) == (1.25, 5, "eval")
