"""Jackknife IV: TSLS less each contrast's own noise covariance.

This is the "total covariance" estimator of Bibaut et al. (arXiv 2402.17637). The noise is that of
the contrast, not of the arm, so experiment fixed effects add no bias.
"""

import numpy as np

from regularized_iv.core.contrasts import Contrasts
from regularized_iv.core.equation import linear_equation
from regularized_iv.core.estimate import Model
from regularized_iv.core.inference import Inference
from regularized_iv.core.solve import solve


def jive(contrasts: Contrasts) -> Model:
    drivers = np.eye(contrasts.effect.shape[1])[:-1]
    return Inference(solve(linear_equation(contrasts, correction=lambda _: drivers))).model()
