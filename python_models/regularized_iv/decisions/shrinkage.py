"""Empirical Bayes estimates of true effects, under the kind of prior that `adaptive` fits."""

from dataclasses import dataclass

import numpy as np

from regularized_iv.core.linalg import blocks, ratio
from regularized_iv.core.moments import Flags, Floats
from regularized_iv.core.prior import fit_prior

# The standard error of a normal sample's median, over its median absolute deviation and root size.
_MEDIAN_ERROR = 1.86


@dataclass(frozen=True)
class Posterior:
    mean: Floats  # (N, D)
    covariance: Floats  # (N, D, D)
    basis: Floats  # (D, R) in which the prior takes each effect's noise to be spherical
    level: Floats  # (N,) the variance of that noise


def shrink(effect: Floats, noise: Floats, is_treated: Flags) -> Posterior:
    """Effects (N, D) with noise covariances (N, D, D), which the result overwrites."""
    centre = np.outer(is_treated, common_lift(effect[is_treated]))
    centred = effect - centre
    prior = fit_prior(centred, noise)
    level = prior.levels(noise)
    for rows in blocks(noise):
        centred[rows], noise[rows] = prior.posterior(centred[rows], noise[rows])
    return Posterior(centre + centred, noise, prior.basis, level)


def common_lift(effect: Floats) -> Floats:
    """What treatments do as a rule: zero, unless their median is clearly something else."""
    if len(effect) < 5:
        return np.zeros(effect.shape[1])
    median = np.median(effect, axis=0)
    error = _MEDIAN_ERROR * np.median(np.abs(effect - median), axis=0) / np.sqrt(len(effect))
    return median * (1 - ratio(2 * error, np.abs(median)) ** 2).clip(0)
