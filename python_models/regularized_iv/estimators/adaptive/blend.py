"""The move toward LIML where the data show no direct effects.

Without direct effects the residual is pure noise, and tells how much of the drivers' noise to take
out. Taking all of it out of a linear instrument gives LIML; here the instrument is also shrunk.
"""

import numpy as np
from scipy.special import ndtri

from regularized_iv.estimators.adaptive.instrument import Instrument, build_instrument
from regularized_iv.estimators.adaptive.solve import Solution
from regularized_iv.moments import Floats

# The z-score at which the blend is one half, by the number of contrasts. In a large collection a
# middling score is more often chance, since direct effects of a usual size would score far higher.
_CONTRASTS, _HALFWAY = (50, 5000), (0.3, 2.0)
_HALF_WIDTH = 1.4
_ALLOWANCE = 0.7


def choose_blend(p_value: float, df: float) -> float:
    """From one to zero, as the z-score of the test for direct effects rises."""
    halfway = np.interp(np.log(df), np.log(_CONTRASTS), _HALFWAY)
    return float(np.interp(-ndtri(p_value) - halfway, [-_HALF_WIDTH, _HALF_WIDTH], [1, 0]))


def cleaned_instrument(pilot: Solution, blend: float) -> Instrument:
    """Shrink the drivers less `blend` times the part of their noise that the residual predicts."""
    b = pilot.vector[:-1]
    reading = np.eye(len(b)) - blend * np.outer(b, pilot.noise.residual_slope(b))
    return build_instrument(pilot.equation.contrasts, pilot.noise, reading[:, :-1])


def hidden_bias(solution: Solution, p_value: float) -> Floats:
    """(D + 1,): the bias from direct effects that are small enough to have escaped the test."""
    equation = solution.equation
    precision = 1 / equation.moment.variance
    error = np.sqrt(2 / (equation.contrasts.count @ precision**2))
    # Their variance, in standard errors, could be somewhat above what the test's z-score shows.
    plausible = _ALLOWANCE * np.clip(1.5 - ndtri(p_value), 0, 4)
    return solution.inverse @ equation.leak * error * plausible
