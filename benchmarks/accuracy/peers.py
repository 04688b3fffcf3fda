"""Published estimators in their best form, with the precision weights that `adaptive` uses."""

from dataclasses import replace

import numpy as np

from regularized_iv.core.contrasts import Contrasts
from regularized_iv.core.linalg import smallest_ratio
from regularized_iv.core.moments import Floats
from regularized_iv.core.variances import moderated_variance
from regularized_iv.estimators.l0 import l0

PEERS = ("TSLS", "l0", "Fuller", "JIVE", "k-class")


def peer_slopes(contrasts: Contrasts) -> Floats:
    """(peers, D). All but `l0` subtract some multiple of the noise from the cross-products."""
    contrasts = _precision_weighted(contrasts)
    between, noise = contrasts.between, contrasts.within
    liml = smallest_ratio(between, noise)

    def k_class(multiple: float) -> Floats:
        corrected = between - multiple * noise
        return np.linalg.solve(corrected[:-1, :-1], corrected[:-1, -1]).astype(float)

    fuller = k_class(liml - 1 / contrasts.count.sum())
    (selected,) = (step.slopes for step in l0(contrasts, "split_arm").path if step.is_selected)
    return np.array([k_class(0), selected, fuller, k_class(1), k_class(min(liml, 1))])


def _precision_weighted(contrasts: Contrasts) -> Contrasts:
    """Scaling all the arm sizes of an experiment changes its weight and nothing else."""
    outcome = np.eye(contrasts.effect.shape[1])[:, -1:]
    per_unit = moderated_variance(contrasts, outcome).variance * contrasts.size
    variance = np.bincount(contrasts.experiment, per_unit) / np.bincount(contrasts.experiment)
    return replace(
        contrasts,
        arm_size=contrasts.arm_size / variance[contrasts.arms.experiment],
        rest_size=contrasts.rest_size / variance[contrasts.experiment],
    )
