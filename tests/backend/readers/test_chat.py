import pytest

from rollscope.model import Image, Reasoning, Text, ToolCall, ToolResult
from tests.support.readers import png_base64, read, write_jsonl

ASK = {"role": "user", "content": "6 x 7?"}
ANSWER = {"role": "assistant", "content": "42"}
CALL = {"name": "calc", "arguments": '{"x": 1}'}
THINKING = {"type": "thinking", "thinking": "Hm."}
USE = {"type": "tool_use", "id": "c", "name": "calc", "input": {"x": 1}}
RESULT = {"type": "tool_result", "tool_use_id": "c", "content": [{"type": "text", "text": "42"}]}
OPENAI = [
    {"role": "system", "content": "Be brief."},
    ASK,
    {
        "role": "assistant",
        "reasoning_content": "Hm.",
        "tool_calls": [{"id": "c", "function": CALL}],
    },
    {"role": "tool", "tool_call_id": "c", "content": "42"},
]
ANTHROPIC = [
    ASK,
    {"role": "assistant", "content": [THINKING, USE]},
    {"role": "user", "content": [RESULT]},
]
RESPONSES = [
    {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]},
    {"type": "function_call", "call_id": "c", **CALL},
    {"type": "function_call_output", "call_id": "c", "output": "42"},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "42"}]},
]


@pytest.fixture
def read_rows(tmp_path):
    path = tmp_path / "train" / "a.jsonl"
    return lambda *rows, **options: read(write_jsonl(path, rows), **options)


@pytest.mark.parametrize(
    "row",
    [
        {"messages": [*OPENAI, ANSWER]},
        {"traj": [*OPENAI, ANSWER]},
        {"request": {"messages": OPENAI}, "response": {"choices": [{"message": ANSWER}]}},
        {"system": "Be brief.", "messages": [*ANTHROPIC, ANSWER]},
        {"system": "Be brief.", "messages": ANTHROPIC, "response": ANSWER},
        {"instructions": "Be brief.", "input": [ASK], "output": RESPONSES},
        {"instructions": "Be brief.", "input": "6 x 7?", "response": {"output": RESPONSES}},
    ],
)
def test_every_shape_gives_the_same_episode(read_rows, row):
    result = read_rows(row | {"metadata": {"score": 0.5, "group_id": 0, "step": 0}})
    [episode] = result.episodes
    assert result.formats == {"chat"}
    assert (episode.reward, episode.group, episode.train_step) == (0.5, "0", 0)
    assert [(message.role, message.parts) for message in episode.messages] == [
        ("system", [Text("Be brief.")]),
        ("user", [Text("6 x 7?")]),
        ("assistant", [Reasoning("Hm."), ToolCall("calc", '{"x": 1}', "c")]),
        ("tool", [ToolResult("42", call_id="c")]),
        ("assistant", [Text("42")]),
    ]


@pytest.mark.parametrize(
    ("extra", "is_chat"),
    [
        ({"reward": 1, "group": "g"}, False),
        ({"reward": 1, "group_id": "g"}, True),
        ({}, True),
        ({"pts": 1}, False),
        ({"info": {"score": 1}}, False),
        ({"score": 1, "global_step": 2}, False),
    ],
)
def test_a_file_is_taken_only_if_its_names_are_known(read_rows, extra, is_chat):
    assert (read_rows({"messages": [ASK, ANSWER]} | extra).formats == {"chat"}) == is_chat


def test_a_reply_cut_at_the_token_limit_is_truncated(read_rows):
    cut = {"output": RESPONSES[:1], "incomplete_details": {"reason": "max_output_tokens"}}
    [episode] = read_rows({"input": [ASK], "response": cut, "score": 0}).episodes
    assert (episode.outcome, episode.stop_reason) == ("truncated", "token_limit")


def test_an_anthropic_tool_result_keeps_its_picture_and_its_error(read_rows):
    picture = {"type": "image", "source": {"type": "base64", "data": png_base64()}}
    result = RESULT | {"is_error": True, "content": [*RESULT["content"], picture]}
    row = {"messages": [*ANTHROPIC[:2], {"role": "user", "content": [result]}], "score": 0}
    text, image = read_rows(row).episodes[0].messages[-1].parts
    assert text.is_error
    assert isinstance(image, Image)
