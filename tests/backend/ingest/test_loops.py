import argparse
import inspect
import random

import pytest

from rollscope_backend.ingest.inference.loops import Loop, find_loop

LEAD = "First I add the two numbers, and then I compare the sum with the bound: "


def prose(seed, words):
    rng = random.Random(seed)
    return " ".join("".join(rng.choices("abcdefghij", k=5)) for _ in range(words)) + ".\n"


@pytest.mark.parametrize(
    ("unit", "repeats"),
    [
        ("Wait, let me check again. ", 20),
        ("the ", 120),
        ("等等，让我再检查一遍。", 15),
        ("もう一度確認します。\n", 20),
        ("哈", 150),
        ("\n", 5000),
        (prose(1, 60), 3),
        (prose(2, 3000), 3),
        (prose(3, 40) + "The same closing words, which are longer than any probe is. " * 3, 4),
        ("x = compute(x)\nprint(x)\n", 30),
    ],
    ids=range(10),
)
def test_a_loop_is_found_wherever_it_is_cut(unit, repeats):
    for cut in {len(unit) * n // 13 for n in range(13)}:
        assert find_loop("§" + unit * repeats + unit[:cut]) == Loop(len(unit), repeats)


@pytest.mark.parametrize("ending", ["<|im_end|>", "\ufffd", "</s>" + "<pad>" * 900])
def test_end_tokens_and_half_characters_do_not_hide_a_loop(ending):
    assert find_loop(LEAD + "再检查一遍。" * 40 + ending) == Loop(6, 40)


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"| {n} | pending | none | not yet measured |\n" for n in range(300)),
        "| n/a | n/a | n/a |\n" * 60,
        "true,false,none\n" * 60,
        "[0, 0, 0, 0, 0, 0, 0, 0, 0, 0],\n" * 40,
        "=" * 500,
        "I am sure. " * 5,
        prose(4, 200) * 2,
        "Wait, let me check again. " * 60 + "So the answer is 4.",
        "<|endoftext|>" * 500,
    ],
    ids=range(9),
)
def test_tables_padding_and_escaped_loops_are_left_alone(text):
    assert find_loop(LEAD + text) is None


def test_ordinary_code_is_left_alone_wherever_it_is_cut():
    code = inspect.getsource(argparse)
    assert not any(find_loop(code[:end]) for end in range(0, len(code), 97))
