from tests.support.memagent import write_group, write_tokenizer


def test_a_tokenizer_on_this_machine_is_given_at_import_or_later(rollscope, tmp_path):
    rollouts, folder = write_group(tmp_path / "in"), write_tokenizer(tmp_path / "model")
    assert rollscope("import", rollouts, "--run", "now", "--tokenizer", folder).status == 0
    assert "rollscope tokenizer" in rollscope("import", rollouts, "--run", "later").err
    wrong = rollscope("tokenizer", write_tokenizer(tmp_path / "other", 1), "--run", "later")
    assert (wrong.status, "not the policy's tokenizer" in wrong.err) == (2, True)
    assert "Decoded 4 episodes" in rollscope("tokenizer", folder, "--run", "later").err
    for run in ("now", "later"):
        assert rollscope("tokenizer", "--run", run).out == "model/tokenizer.json\n"
        where = "metrics.fact_lost=1"
        [lost] = rollscope("episodes", "--run", run, "--where", where, "--json").rows
        assert "- Mills.\n- Born in Pellam." in rollscope("show", lost["id"]).out
