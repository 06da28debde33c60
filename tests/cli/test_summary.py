def test_summary_prints_a_row_for_each_slice_or_one_for_all(rollscope, sums):
    rollscope("import", sums, "--run", "a")
    (whole,) = rollscope("summary", "--run", "a", "--json").rows
    # The two groups' residuals sum to -1 and 1, so the standard error is 1 / 3. t(1) is 12.7062.
    assert (whole["value"], whole["episodes"], whole["mean_reward"]) == (None, 6, 0.5)
    assert round(whole["high"], 4) == round(0.5 + 12.7062 / 3, 4)
    lines = rollscope("summary", "--run", "a", "--by", "train_step", "--where", "letters=2").out
    assert [line.split() for line in lines.splitlines()] == [
        ["value", "episodes", "mean_reward"],
        ["1", "3", "0.333"],
        ["2", "1", "1"],
    ]
    assert "Mean reward: 0.25" in rollscope("episodes", "--run", "a", "--where", "train_step=1").err
