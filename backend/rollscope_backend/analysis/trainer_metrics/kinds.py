"""Recognising entropy, KL, gradient norm and clipping under the names that trainers give them."""

import re
from collections import defaultdict
from collections.abc import Mapping

from rollscope.model import Split
from rollscope.trainer_metrics import MetricKind
from rollscope_backend.analysis.trainer_metrics.curves import Curve

# The best name comes first. `completions/clipped_ratio` and `response_length/clip_ratio` are
# shares of truncated replies, and `critic/grad_norm` is not the policy's, so names match whole.
_NAMES: dict[MetricKind, str] = {
    "entropy": "entropy policy_entropy entropy/mean entropy/all/mean approx_entropy entropy_avg "
    "entropy_loss",
    "kl": "kl kl_loss policy_kl ref_kl kl_ref kl_divergence kl_div kl/mean kl_penalty "
    "reward_kl_penalty avg_kl",
    "update_kl": "ppo_kl approx_kl approxkl approxkl_avg",
    "sampler_kl": "mismatch_kl mismatch_kl/mean mismatch_kl/all/mean gen_kl_error rollout_corr/kl "
    "kl_sample_train_v1",
    "grad_norm": "grad_norm raw_grad_norm gradient_norm",
    "clip_fraction": "pg_clipfrac clip_ratio/region_mean clip_ratio ppo_clip_ratio clipfrac "
    "clip_frac clip_fraction clipfrac_avg cispo_clip_ratio is_masked/mean",
}
_RANKED = {
    name: (kind, rank) for kind, names in _NAMES.items() for rank, name in enumerate(names.split())
}
_SECTIONS = re.compile(
    r"((train|training|eval|val|validation|test|actor|policy|optim|objective|loss|losses"
    r"|loss_metrics)/)*((train|eval)_)?"
)
_EVAL = re.compile(r"(^|/)(eval|evaluation|val|valid|validation|test)([/_-]|$)")


def split_of(curve: Curve) -> Split:
    # The first part of a place is the imported folder, which may have any name.
    names = (curve.tag, *curve.place[1:][-2:])
    return "eval" if any(_EVAL.search(name.lower()) for name in names) else "train"


def kinds_of(curves: Mapping[str, Curve]) -> dict[str, MetricKind]:
    """For each kind and split, choose the best tag: by its name, then by how far it goes."""
    fitting: defaultdict[tuple[MetricKind, Split], list[tuple[int, int, str, str]]]
    fitting = defaultdict(list)
    for name, curve in curves.items():
        if found := _RANKED.get(_SECTIONS.sub("", curve.tag.lower(), count=1)):
            kind, rank = found
            fitting[kind, split_of(curve)].append((rank, -int(curve.steps[-1]), curve.tag, name))
    kinds: dict[str, MetricKind] = {}
    for (kind, _), candidates in fitting.items():
        best = min(candidates)[2]
        kinds |= {name: kind for _, _, tag, name in candidates if tag == best}
    return kinds
