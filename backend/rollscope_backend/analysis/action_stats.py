"""How sets of episodes ended, acted and bargained, from the metrics that ingest derives."""

import numpy as np

from rollscope.overview import Bargaining
from rollscope_backend.analysis.moments import means, moments, or_none
from rollscope_db.columns import Columns, Floats, Integers, Mask

_ACTIONS = "actions."
_MAX_STOP_REASONS = 12


def stop_reasons(
    columns: Columns, in_split: Mask, sets: Integers, size: int
) -> list[dict[str, int]]:
    """Count only the most frequent reasons, since a source may word each one differently."""
    labels = columns.labels["stop_reason"]
    inside = (sets >= 0) & (labels.codes >= 0)
    codes, sets = labels.codes[inside], sets[inside]
    totals = np.bincount(labels.codes[in_split] + 1, minlength=len(labels.names) + 1)[1:]
    by_frequency = np.lexsort((-np.bincount(codes, minlength=len(totals)), -totals))
    frequent = by_frequency[:_MAX_STOP_REASONS].tolist()
    return _by_set(
        {labels.names[code]: np.bincount(sets[codes == code], minlength=size) for code in frequent},
        size,
    )


def actions(columns: Columns, sets: Integers, size: int) -> list[dict[str, int]]:
    totals = {
        name.removeprefix(_ACTIONS): np.bincount(sets[one.rows] + 1, one.values, size + 1)[1:]
        for name, one in sorted(columns.metrics.items())
        # A source's own metric of such a name need not be a count.
        if name.startswith(_ACTIONS) and (one.values >= 0).all() and not (one.values % 1).any()
    }
    return _by_set(totals, size)


def bargaining(columns: Columns, sets: Integers, size: int) -> list[Bargaining | None]:
    if not columns.metrics.keys() >= {"offers", "deal"}:
        return [None] * size
    offers, deal, price, score = (
        columns.metric(name) if name in columns.metrics else np.full(len(columns), np.nan)
        for name in ("offers", "deal", "deal_price", "score")
    )
    sets = np.where(np.isnan(offers), -1, sets)
    if not ((offers > 0) | ~np.isnan(price))[~np.isnan(offers)].any():
        return [None] * size  # Accepting and rejecting with never a price is some other game.
    is_decided = (deal == 0) | (deal == 1)
    episodes, _ = means(offers, sets, size)
    decided, rounds = means(np.where(is_decided, columns.numbers["turns"], np.nan), sets, size)
    deals, _ = means(np.where(deal == 1, deal, np.nan), sets, size)
    prices = moments(np.where(deal == 1, price, np.nan), sets, size)
    graded, scores = means(score, sets, size)
    return [
        Bargaining(
            episodes=int(episodes[i]),
            decided=int(decided[i]),
            deals=int(deals[i]),
            deal_rate=float(deals[i] / decided[i]) if decided[i] else None,
            priced=int(prices.count[i]),
            price_mean=or_none(prices.mean[i]),
            price_min=or_none(prices.low[i]),
            price_max=or_none(prices.high[i]),
            rounds_mean=or_none(rounds[i]),
            graded=int(graded[i]),
            score_mean=or_none(scores[i]),
        )
        if episodes[i]
        else None
        for i in range(size)
    ]


def _by_set(counts: dict[str, Integers] | dict[str, Floats], size: int) -> list[dict[str, int]]:
    return [{name: int(row[i]) for name, row in counts.items() if row[i]} for i in range(size)]
