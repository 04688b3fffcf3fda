"""Adjustment for metrics measured before assignment (CUPED), from the moments.

Each metric m becomes m - theta'z. One theta serves all experiments: it comes from the pooled
within-arm covariances, so treatment cannot bias it and small experiments cannot overfit it.
"""

from dataclasses import replace

import numpy as np

from regularized_iv.linalg import blocks, diagonals, pseudo_inverse
from regularized_iv.moments import ArmMoments, Floats


def covariate_slopes(arms: ArmMoments, n_covariates: int) -> Floats:
    """Theta (covariates, other metrics), where the covariates are the last metrics."""
    kept = len(arms.metrics) - n_covariates
    pooled = np.tensordot(np.nan_to_num(arms.n - 1, nan=1.0), arms.covariance, 1)
    return pseudo_inverse(pooled[kept:, kept:]) @ pooled[kept:, :kept]


def adjust(arms: ArmMoments, slopes: Floats) -> ArmMoments:
    """The moments of the adjusted metrics, without the covariates."""
    kept = slopes.shape[1]
    transform = np.vstack([np.eye(kept), -slopes])
    covariance = np.empty((len(arms.n), kept, kept))
    for rows in blocks(covariance):
        covariance[rows] = transform.T @ arms.covariance[rows] @ transform
    diagonals(covariance)[:] = diagonals(covariance).clip(0)
    # Centring keeps each metric at its own level. No contrast depends on it.
    mean = arms.mean[:, :kept] - (arms.mean[:, kept:] - arms.mean[:, kept:].mean(axis=0)) @ slopes
    return replace(arms, metrics=arms.metrics[:kept], mean=mean, covariance=covariance)
