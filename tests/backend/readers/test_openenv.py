import base64
import json

import pytest

from rollscope.model import Json
from tests.support.readers import SAMPLES, producer, read, sample_rows, turns_of, write_jsonl

GAME, DESKTOP = "openenv/ws_frames", "openenv/ws_frames_desktop"


def pair(path, request, reward, done=False):
    reply = {"observation": {"hint": "higher"}, "reward": reward, "done": done}
    return {"path": path, "request": request, "status": 200, "response": reply}


@pytest.mark.parametrize("case", [GAME, DESKTOP])
@pytest.mark.parametrize("directions", [("send", "recv"), ("recv",)])
def test_bare_frames_split_into_the_same_episodes(tmp_path, case, directions):
    frames = [row["frame"] for row in sample_rows(case) if row["direction"] in directions]
    episodes = read(write_jsonl(tmp_path / "a.jsonl", frames)).episodes
    for truth, episode in zip(producer(case)["episodes"], episodes, strict=True):
        assert len(turns_of(episode)) == truth["steps"]
        assert episode.reward == pytest.approx(truth.get("return", truth.get("reward")))


def test_a_refused_action_is_a_note_and_not_a_turn():
    first, _ = turns_of(read(SAMPLES / GAME / "input").episodes[1])
    assert first.parts == [Json('{"number": 1}', "action")]
    assert "refused" in first.note


def test_desktop_click_is_drawn_on_the_screen_that_the_agent_saw():
    result = read(SAMPLES / DESKTOP / "input")
    episode, truth = result.episodes[0], producer(DESKTOP)["episodes"][0]
    at_reset = sample_rows(DESKTOP)[1]["frame"]["data"]["observation"]["screenshot_b64"]
    assert result.media[episode.frames[0].images[0].blob] == base64.b64decode(at_reset)
    assert [turn.reward for turn in turns_of(episode)] == [None, None, None, 1]
    assert (episode.task, episode.success) == (truth["task_id"], True)
    assert b"iVBOR" not in result.entries[0].source
    for click in truth["pointer"]:
        [action] = turns_of(episode)[click["step"]].parts
        left, top, right, bottom = click["button_box"]
        assert action.viewport == (1, 1)
        assert left < action.x * 1280 < right
        assert top < action.y * 720 < bottom


def test_an_episode_with_no_scored_turn_is_unscored(tmp_path):
    rows = [pair("/reset", {}, None), pair("/step", {"action": {"n": 1}}, None)]
    [episode] = read(write_jsonl(tmp_path / "a.jsonl", rows)).episodes
    assert (episode.reward, episode.outcome) == (None, "unfinished")
    assert turns_of(episode)[0].parts == [Json('{"n": 1}', "action")]


def test_each_http_step_after_the_end_is_an_episode_of_its_own(tmp_path):
    rows = [pair("/reset", {}, None), *(pair("/step", {"action": n}, n, True) for n in (1, 2))]
    assert [one.reward for one in read(write_jsonl(tmp_path / "a.jsonl", rows)).episodes] == [1, 2]


@pytest.mark.parametrize(("broken", "reward"), [(2, pytest.approx(0.9)), (3, None)])
def test_a_lost_reply_unscores_its_episode_and_a_lost_request_does_not(tmp_path, broken, reward):
    lines = list(map(json.dumps, sample_rows(GAME)))
    lines[broken] = lines[broken][:30]
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    result = read(tmp_path)
    assert [problem.line for problem in result.problems] == [broken + 1]
    assert (result.episodes[0].reward, len(turns_of(result.episodes[0]))) == (reward, 2)
    assert result.episodes[1].reward == pytest.approx(0.9)


def test_collect_keeps_its_own_reward_beside_the_sum():
    episodes = read(SAMPLES / "openenv/collect/input").episodes
    for truth, episode in zip(producer("openenv/collect")["episodes"], episodes, strict=True):
        assert (episode.reward, episode.success) == (truth["reward"], truth["success"])
        assert [turn.reward for turn in turns_of(episode)] == truth["rewards"]
        assert episode.metrics["step_reward_sum"] == pytest.approx(truth["return"])
