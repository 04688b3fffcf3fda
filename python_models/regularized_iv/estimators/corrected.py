"""The noise-corrected equations on which bounds for doubtful covariances are built."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from regularized_iv.contrasts import Contrasts
from regularized_iv.estimators.adaptive import AdaptiveFit
from regularized_iv.estimators.linear import Equation, solve
from regularized_iv.linalg import cross, diagonals, outer, ratio
from regularized_iv.moments import Flags

_MOVED = 2.0


def corrected_equation(contrasts: Contrasts, fit: AdaptiveFit | None, drivers: Flags) -> Equation:
    """That of `adaptive` with its instruments held fixed, or of `jive`, for the flagged drivers."""
    signal = cross(contrasts.effect, contrasts.weight) * outer(np.append(drivers, True) * 1.0)
    if fit is None:
        instrument, gain = contrasts.weight[:, None] * contrasts.x, contrasts.weight
        moments = instrument.T @ contrasts.effect - contrasts.noise_sum(gain)[:-1]
        return Equation(contrasts, solve(moments, signal), instrument, gain)

    effect = contrasts.effect.copy()
    effect[:, -1] -= fit.coefficients[-1] * contrasts.treated
    moments, gain = fit.instrument.T @ effect, np.empty(len(effect))
    for rows, noise in contrasts.noise_blocks():
        jacobian = fit.jacobian(rows)
        moments -= (jacobian @ noise[:, :-1]).sum(axis=0)
        gain[rows] = diagonals(jacobian).mean(axis=1)
    contrasts = replace(contrasts, effect=effect)
    return Equation(contrasts, solve(moments, signal), fit.instrument, gain, fit.jacobian)


def moved_drivers(contrasts: Contrasts) -> Flags:
    """Drivers whose effects exceed their noise, on the whole or once. This needs no covariance."""
    squares = ratio(contrasts.x**2, contrasts.noise_variances()[:, :-1].clip(0))
    excess = contrasts.count @ (squares - 1) / np.sqrt(2 * contrasts.count.sum())
    return (excess > _MOVED) | (squares.max(axis=0) > ndtri(0.01 / len(squares)) ** 2)
