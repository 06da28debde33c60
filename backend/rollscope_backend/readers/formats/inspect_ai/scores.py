"""A sample's scores as numbers, and which of them is the reward."""

from typing import Any

from rollscope.errors import BadInputError
from rollscope.model import Episode
from rollscope_backend.readers.toolkit import fields

_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}


def add_scores(
    episode: Episode, sample: dict[str, Any], log: dict[str, Any], key: str | None
) -> list[str]:
    """Returns notes for the import report."""
    scores = fields.mapping(sample, "scores")
    if not scores and sample.get("score"):  # The oldest logs have one scorer.
        scores = {"score": sample["score"]}
    values: dict[str, Any] = {}
    for scorer in scores:
        score = fields.mapping(scores, scorer)
        values |= _entries(scorer, score.get("value"))
        words = {f"{scorer} {name}": score.get(name) for name in ("answer", "explanation")}
        episode.info |= fields.texts(words)
    if not values:
        return []
    numbers = {name: n for name, value in values.items() if (n := _number(value)) is not None}
    episode.metrics |= numbers
    scorers = _scorers(log)
    if key:
        chosen = next((one for one in values if key in (one, one.partition(".")[2])), key)
        if chosen not in values and key.partition(".")[0] not in {*scorers} - {*scores}:
            raise BadInputError(f"--reward-key {key} is not among its scores: {', '.join(values)}")
    else:
        # The log decides, so that a sample which lacks that score never shows another instead.
        scorer = scorers[0] if len({*scorers}) > 1 else next(iter(scores))
        own = [name for name in values if name.startswith(f"{scorer}.")]
        usual = [f"{scorer}.{name}" for name in ("score", "reward", "total")]
        chosen = next((n for n in (*usual, *(own if len(own) == 1 else ())) if n in own), scorer)
        if chosen not in values and own:
            return [f"`{scorer}` has several values. Name the reward with --reward-key {own[0]}."]
    value = values.get(chosen)
    episode.reward = numbers.get(chosen)
    if isinstance(value, bool) or (isinstance(value, str) and fields.as_number(value) is None):
        episode.success = None if episode.reward is None else episode.reward == 1
    if value is not None and episode.reward is None:
        episode.info[chosen] = fields.as_text(value) or ""
        return [f"Some values of `{chosen}` are not numbers or grades. They count as unscored."]
    if len(values) > 1 and not key:
        episode.inferred["reward"] = f"`{chosen}`, the log's main score"
        return [f"The reward is the score `{chosen}`. --reward-key names another."]
    return []


def _entries(scorer: str, value: Any) -> dict[str, Any]:
    if isinstance(value, dict | list):
        pairs = value.items() if isinstance(value, dict) else enumerate(value)
        return {f"{scorer}.{name}": item for name, item in pairs}
    return {scorer: value}


def _number(value: Any) -> float | None:
    if isinstance(value, str) and (value in _GRADES or value.lower() in _WORDS):
        return _GRADES[value] if value in _GRADES else _WORDS[value.lower()]
    return fields.as_number(value)


def _scorers(log: dict[str, Any]) -> list[str]:
    """The scorers that the log names, the main one first."""
    results = fields.as_mapping(log.get("results"))
    names = [fields.as_mapping(results.get("headline")).get("scorer")]
    declared = fields.as_mapping(log.get("eval")).get("scorers")
    for listed, name in ((results.get("scores"), "scorer"), (declared, "name")):
        if isinstance(listed, list):
            names += [fields.as_mapping(one).get(name) for one in listed]
    return [name.rpartition("/")[2] for name in names if isinstance(name, str)]
