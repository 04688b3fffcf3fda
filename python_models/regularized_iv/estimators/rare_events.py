"""Metrics with so few events that their noise is far from normal.

An arm's variance then moves with its mean, which biases `adaptive` through its weights and its
curved instrument. `jive` on counted units has neither.
"""

from dataclasses import replace

import numpy as np

from regularized_iv.contrasts import Contrasts
from regularized_iv.estimators.estimate import Estimate
from regularized_iv.linalg import diagonals
from regularized_iv.moments import Floats

_SILENT_SHARE = 0.05
_FEW_EVENTS = 5


def eventless_share(contrasts: Contrasts) -> Floats:
    """(M,): for each rare metric, the share of contrasts with no event in it; else zero."""
    arms, variance = contrasts.arms, diagonals(contrasts.arms.covariance)
    share = np.average(contrasts.noise_variances() <= 0, axis=0, weights=contrasts.count)
    # Squared mean over its variance is a Poisson count. It is large for a metric that is silent
    # only because some experiments lack the feature.
    is_few = np.nan_to_num(arms.n, nan=1.0)[:, None] * arms.mean**2 < _FEW_EVENTS * variance
    is_rare = (share > _SILENT_SHARE) & (2 * is_few.sum(axis=0) > (variance > 0).sum(axis=0))
    return np.where(is_rare, share, 0)


def spanning(estimate: Estimate, other: Estimate) -> Estimate:
    """Extend each interval over the other estimate's, where that is bounded."""
    usable = other.identified & np.isfinite(other.ci_upper - other.ci_lower)
    p_value = np.where(estimate.beta * other.beta > 0, other.p_value, 1.0)
    return replace(
        estimate,
        ci_lower=np.minimum(estimate.ci_lower, np.where(usable, other.ci_lower, np.inf)),
        ci_upper=np.maximum(estimate.ci_upper, np.where(usable, other.ci_upper, -np.inf)),
        p_value=np.maximum(estimate.p_value, np.where(usable, p_value, 0)),
    )
