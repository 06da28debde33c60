"""Clusters of sentences that mean the same, as candidates."""

import re
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from rollscope.columns import Scan
from rollscope.wire import printable
from rollscope_backend.analysis.findings.candidates import Candidate, quoted
from rollscope_backend.analysis.findings.frame import Frame
from rollscope_backend.analysis.findings.screening import MIN_EPISODES, flag_values
from rollscope_db.columns import Floats, Integers

Vectors = NDArray[np.float32]
Embed = Callable[[Sequence[str]], Vectors]
"""Returns a vector of length 1 for each sentence."""

MAX_SENTENCES = 8000

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n+")
_MIN_LETTERS, _MAX_CHARS = 8, 240
_PER_EPISODE = 40
_SIZES = (12, 30, 60, 120, 240)
_PER_CLUSTER = 4
_ROUNDS = 15


def meaning_features(
    frame: Frame, units: Sequence[Integers], texts: dict[int, bytes], embed: Embed, run_size: int
) -> tuple[list[Candidate], int]:
    """Read whole groups, in the order of `units`, up to the budget. Also count the episodes."""
    index: dict[str, int] = {}
    sentence: list[int] = []
    episode: list[int] = []
    known = np.zeros(len(frame), bool)
    for members in units:
        if len(index) >= MAX_SENTENCES:
            break
        for place in filter(texts.__contains__, members.tolist()):
            found = [index.setdefault(one, len(index)) for one in _sentences(texts[place])]
            sentence += found
            episode += [place] * len(found)
            known[place] = True
    sentences, candidates = list(index), {}
    sizes = [size for size in _SIZES if size * _PER_CLUSTER <= len(index)]
    if not sizes:
        return [], 0
    vectors, of_sentence, of_episode = embed(sentences), np.array(sentence), np.array(episode)
    for size in sizes:
        cluster, closeness = _k_means(vectors, size)
        for number in range(size):
            members = np.flatnonzero(cluster == number)
            episodes = np.unique(of_episode[cluster[of_sentence] == number])
            if len(members) > 1 and len(episodes) >= MIN_EPISODES:
                first, second = (sentences[n] for n in members[np.argsort(-closeness[members])[:2]])
                key, values = f"means:{first}/{size}", flag_values(len(frame), episodes, known)
                wording = f"say something like “{quoted(first)}” or “{quoted(second)}”"
                scan = Scan("values", f"sentences like “{quoted(first)}”")
                whole = partial(_spread, values, frame.rows, run_size)
                candidates[key] = Candidate(
                    key, "meaning", "flag", wording, values, scan, whole, text=first
                )
    return list(candidates.values()), int(known.sum())


def _sentences(text: bytes) -> list[str]:
    """Of a long text, its first and its last sentences."""
    parts = (
        part.strip()[:_MAX_CHARS] for part in _SENTENCE_END.split(text.decode(errors="ignore"))
    )
    found = list(dict.fromkeys(p for p in parts if sum(map(str.isalpha, p)) >= _MIN_LETTERS))
    del found[_PER_EPISODE // 4 : max(len(found) - 3 * _PER_EPISODE // 4, 0)]
    return list(map(printable, found))


def _k_means(vectors: Vectors, size: int) -> tuple[Integers, Vectors]:
    """By cosine, from a seeded k-means++ start. Return each vector's cluster and similarity."""
    rng = np.random.default_rng(size)
    centres = np.empty((size, vectors.shape[1]), np.float32)
    distance = np.ones(len(vectors))
    for number in range(size):
        centres[number] = vectors[rng.choice(len(vectors), p=distance / distance.sum())]
        distance = np.minimum(distance, np.maximum(1 - vectors @ centres[number], 1e-4) ** 2)
    for _ in range(_ROUNDS):
        cluster = (vectors @ centres.T).argmax(axis=1)
        sums = (cluster == np.arange(size)[:, None]).astype(np.float32) @ vectors
        centres = sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-9)
    similarity = vectors @ centres.T
    return similarity.argmax(axis=1), similarity.max(axis=1)


def _spread(values: Floats, rows: Integers, size: int) -> Floats:
    whole = np.full(size, np.nan)
    whole[rows] = values
    return whole
