"""TSLS on only the contrasts whose drivers moved at level q, which cross-validation chooses.

Peysakhovich and Eckles, arXiv 1701.01140. The test is a chi-square on x' Omega_xx^-1 x.
"""

from dataclasses import replace

import numpy as np

from regularized_iv.contrasts import Contrasts
from regularized_iv.estimators.estimate import Candidate, Estimate
from regularized_iv.estimators.ivcv import LOSSES, THRESHOLDS, depths, path
from regularized_iv.estimators.tsls import tsls


def l0_path(contrasts: Contrasts, loss: str) -> tuple[tuple[Candidate, ...], Contrasts]:
    """Every threshold's coefficients and loss, and the contrasts that the best one keeps."""
    depth = depths(contrasts, contrasts.x[None])[0]
    estimates = path(contrasts, depth)
    losses = LOSSES[loss](contrasts, depth)
    losses[np.isnan(estimates).any(axis=1)] = np.nan
    # With nothing to compare, as with one experiment, this picks q = 1.
    best = int(np.nan_to_num(losses, nan=np.inf).argmin())
    candidates = tuple(
        Candidate("q", q, estimates[step], step == best, losses[step])
        for step, q in enumerate(THRESHOLDS)
    )
    return candidates, contrasts.subset(depth >= best)


def l0(contrasts: Contrasts, confidence_level: float, loss: str = "unbiased") -> Estimate:
    candidates, kept = l0_path(contrasts, loss)
    estimate = tsls(kept, confidence_level)
    assert estimate.without is not None
    without = np.tile(estimate.beta, (contrasts.experiment.max() + 1, 1))
    without[: len(estimate.without)] = estimate.without
    return replace(estimate, path=candidates, without=without)
