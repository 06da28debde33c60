"""Track: a phrase's frequency over training, and its within-group effect on reward."""

from rollscope.behaviours import Behaviour, TrackQuery
from rollscope.errors import InvalidRequestError
from rollscope.model import Split
from rollscope_backend.analysis.phrases.tracking import tracked
from rollscope_backend.analysis.splits import main_split
from rollscope_backend.analysis.text_search import Search
from rollscope_backend.services.episodes import summaries_of
from rollscope_backend.services.run_cache import RunCache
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
    advantages, chosen = data.advantages(run.estimator), split or main_split(data.columns)
    behaviour, earliest = tracked(data.columns, data.groups, advantages, chosen, found, scanned)
    behaviour.examples = summaries_of(cache, run, data, earliest[:_EXAMPLES], search)
    return behaviour
