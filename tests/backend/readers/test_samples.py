import json
from collections import Counter

import pytest

from tests.support.readers import SAMPLES, read, turns_of

CASES = sorted(str(path.parent.relative_to(SAMPLES)) for path in SAMPLES.rglob("expected.json"))


def value_of(episode, name):
    if name.startswith("metrics."):
        return episode.metrics.get(name.removeprefix("metrics."), "<absent>")
    if name == "frames":
        return max((one.length - one.images.count(None) for one in episode.frames), default=0)
    if name == "turns" and episode.turns is None:
        return len(turns_of(episode))
    return getattr(episode, name)


@pytest.mark.parametrize("case", CASES)
def test_sample_gives_the_producers_episodes_and_groups(case):
    expected = json.loads((SAMPLES / case / "expected.json").read_text())["episodes"]
    result = read(SAMPLES / case / "input")
    assert result.problems == []
    episodes = result.episodes
    if case.startswith("negotiation"):  # listed by reset, and yielded as they end
        episodes = [entry.episode for entry in sorted(result.entries, key=lambda one: one.line)]
    pairs = Counter()
    for want, got in zip(expected, episodes, strict=True):
        for name in want.keys() - {"group", "advantage", "tolerance"}:
            tolerance = want.get("tolerance", 1e-4)
            assert value_of(got, name) == pytest.approx(want[name], abs=tolerance), name
        pairs[want.get("group"), got.group and (got.split, got.train_step, got.group)] += 1
    assert len(pairs) == len({want for want, _ in pairs}) == len({got for _, got in pairs})
