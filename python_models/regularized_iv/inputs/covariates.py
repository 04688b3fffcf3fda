"""Adjustment for metrics measured before assignment (CUPED; Deng et al. 2013), from the moments.

Each metric m becomes m - theta'z. One theta serves all experiments: it comes from the pooled
within-arm covariances, so treatment cannot bias it and small experiments cannot overfit it.
"""

from dataclasses import replace

import numpy as np

from regularized_iv.core.linalg import blocks, diagonals, pseudo_inverse, scales
from regularized_iv.core.moments import ArmMoments, Floats


def adjust(arms: ArmMoments, plain: ArmMoments) -> tuple[ArmMoments, Floats]:
    """`plain` is `arms` without its last metrics, the covariates.

    Returns it adjusted, and the share of each metric's variance that is left.
    """
    kept, pooled = len(plain.metrics), np.tensordot(arms.pooling_weight, arms.covariance, 1)
    slopes = pseudo_inverse(pooled[kept:, kept:]) @ pooled[kept:, :kept]
    transform = np.vstack([np.eye(kept), -slopes])
    covariance = np.empty((len(arms.n), kept, kept))
    for rows in blocks(covariance):
        covariance[rows] = transform.T @ arms.covariance[rows] @ transform
    diagonals(covariance)[:] = diagonals(covariance).clip(0)
    # Centring keeps each metric at its own level. No contrast depends on it.
    mean = arms.mean[:, :kept] - (arms.mean[:, kept:] - arms.mean[:, kept:].mean(axis=0)) @ slopes
    left = arms.pooling_weight @ diagonals(covariance) / scales(pooled)[:kept] ** 2
    return replace(plain, mean=mean, covariance=covariance), left
