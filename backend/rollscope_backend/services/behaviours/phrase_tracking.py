"""Track: a phrase's frequency over training, and its within-group effect on reward."""

import numpy as np

from rollscope.behaviours import Behaviour, StepMatches, TrackQuery
from rollscope.errors import InvalidRequestError
from rollscope.model import Split
from rollscope_backend.analysis.splits import main_split
from rollscope_backend.analysis.statistics import within_group_effect
from rollscope_backend.analysis.text_search import Search
from rollscope_backend.services.episodes import summaries_of
from rollscope_backend.services.run_cache import RunCache, RunData
from rollscope_db.columns import Floats, Integers, Mask
from rollscope_db.queries.runs import RunRow

_EXAMPLES = 8


def search_for(query: TrackQuery) -> Search:
    if not query.text:
        raise InvalidRequestError("Give a phrase or a pattern to track.")
    search = Search(query.text, query.regex, query.match_case, query.within)
    search.check()
    return search


def track(
    cache: RunCache, run: RunRow, query: TrackQuery, split: Split | None, seconds: float | None
) -> Behaviour:
    """With `seconds`, the scan stops after about that long, and the next call carries on."""
    search, data = search_for(query), cache.data(run)
    found, scanned = cache.scan(run, data, search, seconds)
    return describe_behaviour(
        cache, run, data, search, split or main_split(data.columns), found, scanned, _EXAMPLES
    )


def describe_behaviour(
    cache: RunCache,
    run: RunRow,
    data: RunData,
    search: Search,
    split: Split,
    found: Mask,
    scanned: Mask,
    examples: int,
) -> Behaviour:
    columns, groups = data.columns, data.groups
    in_split = columns.labels["split"].equals(split)
    searched = in_split & scanned
    found = found & searched
    steps = columns.numbers["train_step"]
    matching = np.bincount(groups.of_episode[found] + 1, minlength=len(groups) + 1)[1:]
    is_compared = searched[groups.first] & (groups.size > 1)
    all_match = is_compared & (matching == groups.size)
    by_step = _by_step(
        steps[searched], steps[found], *(steps[groups.first[g]] for g in (is_compared, all_match))
    )
    advantages = data.advantages(run.estimator)[found]
    advantages = advantages[~np.isnan(advantages)]
    rows = np.flatnonzero(found)
    earliest = rows[np.argsort(steps[rows], kind="stable")[:examples]]
    third = len(by_step) // 3 or len(by_step) // 2
    return Behaviour(
        split=split,
        episodes=int(in_split.sum()),
        scanned=int(searched.sum()),
        matches=len(rows),
        first_step=next((step.train_step for step in by_step if step.matches), None),
        early_rate=_rate(by_step[:third]),
        late_rate=_rate(by_step[len(by_step) - third :]),
        mean_advantage=float(advantages.mean()) if len(advantages) else None,
        effect=within_group_effect(
            columns.numbers["reward"], np.where(searched, groups.of_episode, -1), len(groups), found
        ),
        all_match_groups=int(all_match.sum()),
        steps=by_step,
        examples=summaries_of(cache, run, data, earliest, search),
    )


def _by_step(episodes: Floats, *others: Floats) -> list[StepMatches]:
    """Each argument has the training step of each thing to count."""
    steps = np.unique(episodes[~np.isnan(episodes)])

    def counts(values: Floats) -> Integers:
        return np.bincount(np.searchsorted(steps, values[~np.isnan(values)]), minlength=len(steps))

    table = np.column_stack([steps.astype(np.int64), *map(counts, (episodes, *others))])
    return [StepMatches(*row) for row in table.tolist()]


def _rate(steps: list[StepMatches]) -> float | None:
    episodes = sum(step.episodes for step in steps)
    return sum(step.matches for step in steps) / episodes if episodes else None
