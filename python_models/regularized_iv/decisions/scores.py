"""Scores of a prediction on held-out arms that give no credit for noise shared with the outcome.

Each takes the covariance of that shared noise, and is monotone in it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, owens_t

from regularized_iv.core.linalg import ratio
from regularized_iv.core.moments import Floats

# Blurring a launch decision by this share of its noise adds 5% to that noise.
_BLUR = 1 / 3


@dataclass(frozen=True)
class HeldOut:
    """All are (N,)."""

    outcome: Floats
    outcome_sd: Floats
    prediction: Floats
    prediction_sd: Floats  # of its noise, or a bound on that


def launch_gain(arms: HeldOut, shared: Floats) -> Floats:
    """The true effect where the prediction is positive, else zero (by Stein's lemma)."""
    width = _BLUR * arms.prediction_sd
    z = ratio(arms.prediction, width)
    is_blurred = width > 0
    luck = shared / np.where(is_blurred, width, np.inf) * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    return arms.outcome * np.where(is_blurred, ndtr(z), z > 0) - luck


def sign_agreement(arms: HeldOut, shared: Floats) -> Floats:
    """The chance that a prediction from half of the units has the sign of the others' outcome.

    The halves are `effect + e` and `effect - e`, with e drawn as the noise is. The chance is a
    bivariate normal probability, written with Owen's T function.
    """
    h, k = ratio(arms.prediction, arms.prediction_sd), ratio(arms.outcome, arms.outcome_sd)
    h, k = (np.where(z == 0, 1e-12, z).clip(-1e6, 1e6) for z in (h, k))
    rho = -ratio(shared, arms.prediction_sd * arms.outcome_sd).clip(-1 + 1e-9, 1 - 1e-9)
    root = np.sqrt(1 - rho**2)
    tails = owens_t(h, (k / h - rho) / root) + owens_t(k, (h / k - rho) / root)
    has_no_sign = (arms.prediction == 0) & (arms.prediction_sd == 0)
    return np.where(has_no_sign, 0.5, (h * k > 0) - 2 * tails)
