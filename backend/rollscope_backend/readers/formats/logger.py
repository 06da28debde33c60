"""Readers for what only a logger sends: our own `Episode` objects, and one episode's arrays."""

from collections.abc import Iterator

import msgspec
import numpy as np

from rollscope import wire
from rollscope.errors import BadInputError
from rollscope.model import Episode, SeriesKind, blobs_of
from rollscope.reading import Entry, File, ImportOptions, Problem, Reader, Record, convert_each
from rollscope_backend.readers.toolkit import control
from rollscope_backend.readers.toolkit.loaders import npz_names, open_npz

_KINDS: dict[str, SeriesKind] = {
    **dict.fromkeys(("reward", "rewards"), "reward"),
    **dict.fromkeys(("action", "actions"), "action"),
    **dict.fromkeys(("obs", "observation", "observations", "qpos"), "observation"),
    **dict.fromkeys(("descriptor", "descriptors", "state_desc"), "descriptor"),
}
_TERMINATED = ("terminated", "terminations", "done", "dones")
_TRUNCATED = ("truncated", "truncations")


class EpisodeReader(Reader):
    name = "logged-episodes"
    title = "logged episodes"

    def recognises(self, file: File) -> bool:
        return True

    def read(self, file: File, options: ImportOptions) -> Iterator[Entry | Problem]:
        def convert(record: Record) -> Entry:
            try:
                episode = msgspec.convert(record.fields, Episode)
            except msgspec.ValidationError as error:
                raise BadInputError(f"it is no valid Episode ({error})") from None
            if blobs_of(episode):
                raise BadInputError("it names images that it does not hold. Give them as `frames`.")
            return Entry(episode, record.raw)

        return convert_each(file, convert)


class StepReader(Reader):
    """Time is the first axis of every array."""

    name = "logged-steps"
    title = "logged steps"

    def recognises(self, file: File) -> bool:
        """Leave a batch of transitions, which holds many episodes, to the other readers."""
        return not {"next_obs", "dones", "truncations"} <= set(npz_names(file))

    def read(self, file: File, options: ImportOptions) -> Iterator[Entry | Problem]:
        with open_npz(file) as members:
            arrays = dict(members)
        episode = Episode()
        rewards = next((arrays[name] for name in ("rewards", "reward") if name in arrays), None)
        if rewards is not None:
            _fill(episode, arrays, rewards)
        shapes = {name: control.describe(values) for name, values in arrays.items()}
        yield Entry(episode, wire.encode(shapes))


def _fill(episode: Episode, arrays: dict[str, control.Array], rewards: control.Array) -> None:
    if not rewards.ndim or rewards.size != len(rewards):
        raise BadInputError(
            f"the rewards are {control.describe(rewards)}, not one number per step. Log one "
            "episode at a time, or a batch with QDax's fields."
        )
    episode.turns, episode.reward = len(rewards), float(rewards.sum(dtype=np.float64))
    episode.inferred["reward"] = "the sum of the steps' rewards"
    flags = {
        name: arrays[name].ravel() == 1 for name in (*_TERMINATED, *_TRUNCATED) if name in arrays
    }
    if any(flag[:-1].any() for flag in flags.values()):
        raise BadInputError(
            "it holds more than one episode. Log one at a time, or with QDax's fields."
        )
    ended = {name for name, flag in flags.items() if flag.any()}
    if flags:
        is_cut = bool(ended & set(_TRUNCATED))
        # `done` includes truncation, and `terminated` does not.
        is_over = bool(ended & set(_TERMINATED[: 2 if is_cut else 4]))
        episode.outcome = control.outcome_of(is_over, is_cut)
    for name, values in arrays.items():
        if name in flags:
            continue
        if not values.ndim:
            episode.metrics[name] = float(values)
        elif len(values) - len(rewards) not in (0, 1):
            raise BadInputError(
                f"`{name}` has {len(values)} rows, but there are {len(rewards)} rewards"
            )
        elif control.is_plottable(values):
            kind = _KINDS.get(name.partition(".")[0], "other")
            episode.series.append(
                control.series_of("reward" if kind == "reward" else name, kind, values)
            )
