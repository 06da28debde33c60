"""Whether having some trait pays within a group."""

import math
from statistics import NormalDist

import numpy as np

from rollscope.behaviours import Effect
from rollscope_backend.analysis.moments import means
from rollscope_db.columns import Floats, Integers, Mask

_Z = NormalDist().inv_cdf(0.975)
_T_OF_FEW = (12.7062, 4.3027, 3.1824, 2.7764, 2.5706)


def t_quantile(freedom: int) -> float:
    """Student's t at 97.5%: from a table, then by Fisher's expansion, to three decimals."""
    if freedom <= len(_T_OF_FEW):
        return _T_OF_FEW[freedom - 1]
    z, n = _Z, freedom
    return (
        z
        + (z**3 + z) / (4 * n)
        + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * n**2)
        + (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / (384 * n**3)
        + (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / (92160 * n**4)
    )


def mean_interval(values: Floats) -> tuple[float, float | None, float | None]:
    """The mean of one or more values, and the ends of its 95% interval if there are several."""
    n, mean = len(values), float(values.mean())
    if n == 1:
        return mean, None, None
    margin = t_quantile(n - 1) * float(values.std(ddof=1)) / math.sqrt(n)
    return mean, mean - margin, mean + margin


def within_groups(rewards: Floats, group_of: Integers, size: int, has: Mask) -> Effect | None:
    """Rollouts of one group are not independent, so each group gives one difference."""
    _, with_it = means(rewards, np.where(has, group_of, -1), size)
    _, without = means(rewards, np.where(has, -1, group_of), size)
    differences = (with_it - without)[~np.isnan(with_it - without)]
    return Effect(*mean_interval(differences), len(differences)) if len(differences) else None
