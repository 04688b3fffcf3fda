"""Classical limited-information maximum likelihood.

It minimises b'Gb / b'Sb, where G holds the cross-products between arms and S is the pooled
covariance within them. The minimum is Sargan's statistic for direct effects, which bias it badly.
"""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from regularized_iv.contrasts import Contrasts
from regularized_iv.estimators.estimate import WEAK, Estimate
from regularized_iv.estimators.inference import bending, infer
from regularized_iv.estimators.linear import Equation, Solution, solve
from regularized_iv.linalg import cross, ratio, smallest_ratio, whitener
from regularized_iv.moments import Floats

_DIRECT_EFFECTS_LEVEL = 0.01


def pooled_covariance(contrasts: Contrasts) -> Floats:
    """(M, M): between the units of an arm, or for effect estimates, at a weight of one."""
    df = contrasts.arms.n - 1
    if np.isnan(df).any():
        return contrasts.noise_sum(contrasts.weight) / contrasts.count.sum()
    return np.tensordot(df, contrasts.arms.covariance, 1) / df.sum()


def liml_root(between: Floats, within: Floats) -> float:
    """Zero when the drivers fit the outcome exactly, or when there is no noise to take out."""
    if whitener(between).shape[1] == whitener(between[:-1, :-1]).shape[1]:
        return 0.0
    return smallest_ratio(between, within) if within.any() else 0.0


def solve_liml(contrasts: Contrasts) -> Solution:
    between, within = cross(contrasts.effect, contrasts.weight), pooled_covariance(contrasts)
    return solve(between - liml_root(between, within) * within, between)


def liml(contrasts: Contrasts, confidence_level: float) -> Estimate:
    solution, weight = solve_liml(contrasts), contrasts.weight
    residual, noise = contrasts.effect @ solution.b, pooled_covariance(contrasts) @ solution.b
    variance = max(float(noise @ solution.b), 0.0)
    # Drivers cleaned of the residual's noise give errors that hold with many instruments (Bekker).
    cleaned = contrasts.x - np.outer(residual, noise[:-1] / (variance or np.inf))
    equation = Equation(contrasts, solution, weight[:, None] * cleaned, np.zeros(len(weight)))
    # They are uncorrelated with the residual, so the score has no tilt.
    raw = replace(equation, instrument=weight[:, None] * contrasts.x, gain=weight)
    estimate = infer(equation, confidence_level, curve=bending(raw, solution.b)[1])

    spare = round(contrasts.count.sum()) - len(solution.beta)
    sargan = ratio(weight @ residual**2, variance)
    is_biased = spare > 0 and chdtrc(spare, sargan) < _DIRECT_EFFECTS_LEVEL
    return estimate.demoted(np.full(len(solution.beta), is_biased), WEAK)
