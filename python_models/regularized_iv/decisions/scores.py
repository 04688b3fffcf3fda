"""Scores of a prediction on held-out arms that give no credit for noise shared with the outcome.

Each takes the covariance of that shared noise, and its mean is monotone in that.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, owens_t

from regularized_iv.core.linalg import ratio
from regularized_iv.core.moments import Floats

# A launch decision is blurred by this share of its noise. Less would make gains noisier. At this
# width, no arm's chance of launch is off by more than 0.0032.
_BLUR = 1 / 2


@dataclass(frozen=True)
class HeldOut:
    """All are (N,)."""

    outcome: Floats
    outcome_sd: Floats
    prediction: Floats
    prediction_sd: Floats  # of its noise, or a bound on that


def launch_gain(arms: HeldOut, shared: Floats) -> Floats:
    """The true effect where the prediction is positive, else zero.

    By Stein's lemma, E[true * g(prediction)] = E[outcome * g - shared * g']. That is the mean, over
    all ways of splitting the noise, of deciding on one part and scoring on the other. Here g is a
    step blurred by a fourth-order kernel, whose second term cancels the noise that blurring adds.
    """
    width = _BLUR * arms.prediction_sd
    z, is_blurred = ratio(arms.prediction, width).clip(-40, 40), width > 0
    density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    launched = np.where(is_blurred, ndtr(z) + z * density / 2, z > 0)
    luck = shared / np.where(is_blurred, width, np.inf) * density * (3 - z**2) / 2
    return arms.outcome * launched - luck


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
