"""Whatever happens to a file, a reader gives storable episodes or problems that say where."""

import copy
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rollscope import wire
from rollscope.model import Episode
from rollscope.reading import ImportOptions, Problem
from rollscope_backend.readers.io.file_tree import Tree
from rollscope_backend.readers.registry import readers
from rollscope_backend.settings import Settings
from tests.support.readers import SAMPLES, png_base64, sample_rows, turns_of

DROPPED = object()
OTHER_VALUES = [
    *(DROPPED, None, True, 0, -1, 0.5, 10**400, float("nan"), float("inf")),
    *("", "x", "7", "\ud800\0", [], [None], [[1], {}], {}, {"type": {}, "\ud800": [1]}),
]
PARTS = [
    {"type": "action", "kind": "click", "x": 1, "y": 2, "viewport": [8, 6]},
    {"type": "json", "value": {"a": 1}},
    {"type": "tool_call", "name": "f", "arguments": {}},
    {"type": "image", "source": png_base64()},
]
NATIVE = {
    "rollscope": 1,
    "prompt": [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "a.png"}}]}],
    "messages": [
        {"role": "assistant", "parts": PARTS, "reward": 1, "metrics": {"a": 1}},
        {"role": "assistant", "content": "a", "tool_calls": [{"function": {"name": "f"}}]},
        {"role": "tool", "content": [{"type": "text", "text": "b"}], "tool_call_id": "c"},
    ],
    "screenshots": [png_base64(), None],
    "reward": {"score": 1, "format": 1},
    "metrics": {"a": 1},
    "components": ["a"],
    "info": {"model": "m"},
} | {"train_step": 1, "split": "eval", "group": 1, "task": "t", "outcome": "error", "success": 1}
MEMAGENT = {
    "prompt": "<problem> Where?</problem><memory></memory>",
    "metadata": {"context": "Document 1", "ground_truth": ["a"]},
    "train_metadata": {"turns": [{"loss_mask": [1]}, {"response_length": 1}]},
}
SLIME = {"group_index": 0, "prompt": "a", "response": "b", "response_length": 1, "label": "b"} | {
    "loss_mask": [1],
    "reward": {"score": 1, "pred": "b"},
    "status": "completed",
}
CLICK = {"type": "click", "x": 0.5, "y": 0.5, "raw_action": {"code": "computer.click(1, 2)"}}
EXECUTION = {"task_id": "t", "model_id": "m", "success": False, "score": 0, "error_type": None} | {
    "steps": [{"screenshot_path": "a.png", "action": CLICK, "reasoning": "a"}],
    "logs": [{"message": "a"}],
}
SCRIPT_STEP = {"action_type": "key", "action_x": None, "done": True, "screenshot_bytes": 9}
HTTP_STEP = {"path": "/step", "request": {"action": 1}, "status": 200} | {
    "response": {"observation": {"a": 1}, "reward": 1, "done": False}
}
FILES = [
    ("rollscope", [NATIVE]),
    ("slime", [SLIME, SLIME | MEMAGENT]),
    ("verl", sample_rows("verl/legacy")[:2]),
    ("verl", [{"input": "a", "output": "b", "score": 1, "uid": f"g_0_{n}"} for n in (0, 1)]),
    ("openadapt", sample_rows("openadapt/grpo_rollouts")[7:8]),
    ("openadapt", sample_rows("openadapt/standalone_rollouts")[1:2]),
    ("openadapt", [{"rollout_index": 0, "task_id": "t", "reward": 1, "steps": [SCRIPT_STEP]}]),
    ("openadapt-benchmark", [EXECUTION]),
    ("negotiation", sample_rows("negotiation/http_pairs")[:5]),
    ("negotiation", sample_rows("negotiation/ws_frames_directed")[:10]),
    ("openenv", sample_rows("openenv/ws_frames")[:14]),
    ("openenv", sample_rows("openenv/ws_frames_desktop")[:12]),
    ("openenv", [HTTP_STEP | {"path": "/reset"}, HTTP_STEP]),
    ("openenv-collect", sample_rows("openenv/collect")[:1]),
]
LOG = (SAMPLES / "negotiation/stdout_log/input/inference.log").read_bytes()
SETTINGS = Settings()
seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)
each_file = pytest.mark.parametrize(("name", "rows"), FILES, ids=[name for name, _ in FILES])


def places_in(value, place=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*place, key)
            yield from places_in(value[key], (*place, key))


def as_jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def changed(rows, place, value):
    rows = holder = copy.deepcopy(rows)
    for key in place[:-1]:
        holder = holder[key]
    if value is DROPPED:
        del holder[place[-1]]
    else:
        holder[place[-1]] = value
    return rows


def check(name, content):
    with tempfile.NamedTemporaryFile() as scratch:
        Path(scratch.name).write_bytes(content)
        tree = Tree(SETTINGS)
        tree.paths["a/b"] = Path(scratch.name)
        file, reader = tree.file("a/b"), readers()[name]
        for anyone in readers().values():
            anyone.recognises(file)
        reader.scope(file)
        list(reader.companions(file))
        for item in reader.read(file, ImportOptions(group_size=2)):
            assert item.line
            if not isinstance(item, Problem):
                episode = wire.decode(wire.encode(item.episode), Episode)
                assert all(len(one.images) == len(turns_of(episode)) + 1 for one in episode.frames)


@each_file
@seeded
@given(data=st.data())
def test_any_field_may_be_dropped_or_retyped(name, rows, data):
    place = data.draw(st.sampled_from(list(places_in(rows))))
    check(name, as_jsonl(changed(rows, place, data.draw(st.sampled_from(OTHER_VALUES)))))


@each_file
@settings(seeded, max_examples=20)
@given(data=st.data(), indented=st.booleans())
def test_a_file_may_be_cut_off_anywhere(name, rows, data, indented):
    content = json.dumps(rows, indent=1).encode() if indented else as_jsonl(rows)
    check(name, content[: data.draw(st.integers(0, len(content)))])


@seeded
@given(start=st.integers(0, len(LOG)), size=st.integers(0, len(LOG)))
def test_a_stdout_log_may_lose_any_stretch(start, size):
    check("openenv-stdout", LOG[:start] + LOG[start + size :])
