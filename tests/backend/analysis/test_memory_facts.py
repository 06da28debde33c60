import pytest

from rollscope_backend.analysis.memory_facts import Answers, fact_metrics


@pytest.mark.parametrize(
    ("answer", "memory", "held"),
    [
        ("New  York", "born in new\nyork.", True),
        ("Ash", "Ashby", False),
        ("Ash", "Ashby and Ash's mill", True),
        ("500", "1,500 or 500.5", False),
        ("1874", "closed in 1874.", True),
        ("C++", "written in C++.", True),
        ("北京", "他生于北京市", True),
        ("1874", "于1874年", True),
    ],
)
def test_an_answer_counts_as_whole_words(answer, memory, held):
    assert Answers(["other", answer], "Which?").occur_in(memory) is held


def test_only_a_loss_for_good_counts():
    regained = fact_metrics([False, True, False, True], is_right=False)
    assert (regained["fact_kept_wrong"], regained.get("fact_lost_at_chunk")) == (1, None)
    twice = fact_metrics([True, False, True, False, False], is_right=True)
    assert (twice["fact_captured_at_chunk"], twice["fact_lost_at_chunk"]) == (1, 4)
