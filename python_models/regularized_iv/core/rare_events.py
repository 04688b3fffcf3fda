"""Metrics with so few events that their noise is far from normal.

An arm's variance then moves with its mean, which biases `adaptive` through its weights and its
curved instrument. `jive` on counted units has neither.
"""

import numpy as np

from regularized_iv.core.contrasts import Contrasts
from regularized_iv.core.linalg import diagonals
from regularized_iv.core.moments import Floats

# A count with a mean of three is zero this often.
_SILENT_SHARE = 0.05
# The usual least count for a normal approximation.
_FEW_EVENTS = 5


def eventless_share(contrasts: Contrasts) -> Floats:
    """(M,): for each rare metric, the share of contrasts with no event in it; else zero."""
    arms, variance = contrasts.arms, diagonals(contrasts.arms.covariance)
    share = np.average(contrasts.noise_variances() <= 0, axis=0, weights=contrasts.count)
    # Squared mean over its variance is a Poisson count. It is large for a metric that is silent
    # only because some experiments lack the feature.
    is_few = arms.n[:, None] * arms.mean**2 < _FEW_EVENTS * variance
    is_rare = (share > _SILENT_SHARE) & (2 * is_few.sum(axis=0) > (variance > 0).sum(axis=0))
    return np.where(is_rare, share, 0)
