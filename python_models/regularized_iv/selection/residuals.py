"""How far each contrast counts while drivers are chosen.

`core.trust` judges experiments against given drivers, and does so once they are chosen. Until then
a large residual may be a fault or a cause that is still missing, so it only gets heavy tails.
"""

import numpy as np
from scipy.optimize import nnls
from scipy.special import chdtri, softmax

from regularized_iv.core.moments import Floats

# A residual's variance is the usual one times one of these, with these prior counts.
_WIDER = np.array([1, 9, 100, 2500.0])[:, None]
_PRIOR = np.array([20, 0.2, 0.1, 0.05])
# In standard deviations: where Huber's loss turns linear.
_HUBER = 2.5
# In standard errors: an effect that counts in full as one metric moved.
_MOVED = 3.0


def weigh_residuals(
    residual: Floats, noise: Floats, sources: Floats, count: Floats, *, is_settled: bool
) -> tuple[Floats, Floats]:
    """(K,) the usual variance, and the share of its inverse that each residual weighs.

    The variance is `noise` plus a mix of `sources` (K, N). Before the slopes have settled, large
    residuals keep some weight, or the tests that show a strong cause would all be set aside.
    """
    variance = noise * max(1, np.median(residual**2 / noise) / chdtri(1, 0.5))
    shares = _PRIOR
    for _ in range(15):
        widened = variance * _WIDER
        kind = softmax(np.log(shares)[:, None] - (residual**2 / widened + np.log(widened)) / 2, 0)
        shares, weight = kind @ count + _PRIOR, (kind / _WIDER).sum(axis=0)
        root = np.sqrt(count) / variance
        mix = nnls(sources * root[:, None], root * (weight * residual**2 - noise))[0]
        variance = noise + sources @ mix
    if not is_settled:
        weight = 1 / (np.abs(residual) / np.sqrt(variance) / _HUBER).clip(1)
    return variance, weight


def narrowness(effects: Floats) -> Floats:
    """(K,): one, but falling to zero for a test that moved far more metrics than nearly all do.

    An outage does, and would make a cause of any metric that nothing else has moved.
    """
    moved = np.minimum((effects / _MOVED) ** 2, 1).sum(axis=1)
    return 1 / (moved / (3 * np.quantile(moved, 0.9) + 5)).clip(1) ** 4
