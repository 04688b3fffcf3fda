"""Classical limited-information maximum likelihood (Anderson and Rubin 1949).

It minimises b'Gb / b'Sb, where G holds the cross-products between arms and S is the pooled
covariance within them. The minimum is Sargan's statistic for direct effects, which bias it badly.
"""

import numpy as np

from regularized_iv.core.contrasts import Contrasts
from regularized_iv.core.equation import linear_equation
from regularized_iv.core.estimate import Model
from regularized_iv.core.inference import Inference
from regularized_iv.core.linalg import smallest_ratio, whitener
from regularized_iv.core.moments import Floats
from regularized_iv.core.solve import solve


def liml(contrasts: Contrasts) -> Model:
    """The instrument is the drivers cleaned of the residual's noise.

    Its errors hold with many instruments (Bekker 1994), and the correction only gives the
    equation the likelihood's curvature: it is zero at the solution.
    """
    between, within = contrasts.between, contrasts.pooled_covariance
    basis = whitener(between[:-1, :-1])
    fits_exactly = whitener(between).shape[1] == basis.shape[1]
    root = smallest_ratio(between, within)
    # An infinite root means that there is no noise to take out.
    root = 0.0 if fits_exactly or not within.any() or np.isinf(root) else root
    moments = basis.T @ (between - root * within)[:-1]
    b = np.append(-basis @ np.linalg.lstsq(moments[:, :-1] @ basis, moments[:, -1])[0], 1)

    def cleaning(shared: Floats) -> Floats:
        """(..., D, M), from the noise's covariance with the residual's (..., M)."""
        variance = (shared @ b)[..., None]
        slope = shared[..., :-1] / np.where((variance > 0) & (root > 0), variance, np.inf)
        return np.eye(len(b))[:-1] - slope[..., None] * b

    own, gain = contrasts.noise_times(b), root / contrasts.count.sum()
    reading = cleaning(within @ b).T
    equation = linear_equation(contrasts, reading, lambda rows: gain * cleaning(own[rows]))
    return Inference(solve(equation)).model()
