"""An episode's token traces, with each token's text where it is available."""

from typing import Any

from rollscope.episodes import TraceValues
from rollscope.model import TokenTrace
from rollscope_backend.arrays import channels_of
from rollscope_backend.ingest.tokenizers.stored import tokenizer_of
from rollscope_backend.services.episodes import load_episode
from rollscope_backend.services.run_cache import RunCache
from rollscope_backend.tokenizer import RunTokenizer


def trace_values(cache: RunCache, episode_id: str, turn: int | None) -> list[TraceValues]:
    loaded = load_episode(cache, episode_id)
    traces = [one for one in loaded.whole_episode.traces if turn in (None, one.turn)]
    lacks_texts = any("ids" in one.channels and "texts" not in one.channels for one in traces)
    tokenizer = tokenizer_of(cache.store, loaded.run) if lacks_texts else None
    return [_values(trace, tokenizer) for trace in traces]


def _values(trace: TokenTrace, tokenizer: RunTokenizer | None) -> TraceValues:
    channels: dict[str, Any] = {name: one.tolist() for name, one in channels_of(trace).items()}
    values = TraceValues(turn=trace.turn, length=trace.length, notes=trace.notes, **channels)
    if tokenizer and values.ids and values.texts is None:
        values.texts = tokenizer.pieces(values.ids)
        if not tokenizer.knows(values.ids):
            values.notes.append("The run's tokenizer lacks some ids, so it may be another model's.")
    return values
