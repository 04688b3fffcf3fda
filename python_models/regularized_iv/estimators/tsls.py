"""Two-stage least squares: the size-weighted regression of arm means within experiments."""

import numpy as np

from regularized_iv.contrasts import Contrasts
from regularized_iv.estimators.estimate import Estimate
from regularized_iv.estimators.inference import infer
from regularized_iv.estimators.linear import Equation, Solution, solve
from regularized_iv.linalg import cross


def solve_tsls(contrasts: Contrasts) -> Solution:
    between = cross(contrasts.effect, contrasts.weight)
    return solve(between, between)


def tsls(contrasts: Contrasts, confidence_level: float) -> Estimate:
    instrument = contrasts.weight[:, None] * contrasts.x
    equation = Equation(contrasts, solve_tsls(contrasts), instrument, np.zeros(len(contrasts)))
    return infer(equation, confidence_level)
