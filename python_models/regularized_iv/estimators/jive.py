"""Jackknife IV: TSLS less each contrast's own noise covariance.

This is the "total covariance" estimator of Bibaut et al. (arXiv 2402.17637). The noise is that of
the contrast, not of the arm, so experiment fixed effects add no bias.
"""

from regularized_iv.contrasts import Contrasts
from regularized_iv.estimators.estimate import Estimate
from regularized_iv.estimators.inference import bending, infer
from regularized_iv.estimators.linear import Equation, Solution, solve
from regularized_iv.linalg import cross


def solve_jive(contrasts: Contrasts) -> Solution:
    between = cross(contrasts.effect, contrasts.weight)
    return solve(between - contrasts.noise_sum(contrasts.weight), between)


def jive(contrasts: Contrasts, confidence_level: float) -> Estimate:
    weight = contrasts.weight
    equation = Equation(contrasts, solve_jive(contrasts), weight[:, None] * contrasts.x, weight)
    return infer(equation, confidence_level, *bending(equation, equation.solution.b))
