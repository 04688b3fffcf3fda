"""Two-stage least squares: the size-weighted regression of arm means within experiments."""

from regularized_iv.core.contrasts import Contrasts
from regularized_iv.core.equation import linear_equation
from regularized_iv.core.estimate import Model
from regularized_iv.core.inference import Inference
from regularized_iv.core.solve import solve


def tsls(contrasts: Contrasts) -> Model:
    return Inference(solve(linear_equation(contrasts))).model()
