"""TSLS on only the contrasts whose drivers moved at level q, which cross-validation chooses.

Peysakhovich and Eckles, arXiv 1701.01140. The test is a chi-square on x' Omega_xx^-1 x.
"""

from dataclasses import replace

import numpy as np

from regularized_iv.core.contrasts import Contrasts
from regularized_iv.core.estimate import Candidate, Model
from regularized_iv.estimators.ivcv import LOSSES, THRESHOLDS, depths, path
from regularized_iv.estimators.tsls import tsls


def l0(contrasts: Contrasts, loss: str = "unbiased") -> Model:
    depth = depths(contrasts, contrasts.x[None])[0]
    slopes, losses = path(contrasts, depth), LOSSES[loss](contrasts, depth)
    losses[np.isnan(slopes).any(axis=1)] = np.nan
    # With nothing to compare, as with one experiment, this picks q = 1.
    best = int(np.nan_to_num(losses, nan=np.inf).argmin())
    candidates = tuple(
        Candidate("q", q, step == best, slopes[step], losses[step])
        for step, q in enumerate(THRESHOLDS)
    )
    return replace(tsls(contrasts.subset(depth >= best)), path=candidates)
