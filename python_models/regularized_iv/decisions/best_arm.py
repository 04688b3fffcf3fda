"""The chance that an arm is its experiment's best, by quadrature, so that reruns agree exactly."""

import numpy as np
from scipy.special import ndtr

from regularized_iv.core.linalg import group_sums, ratio
from regularized_iv.core.moments import Floats, Ints

_REACH = 5.0
_NODES = np.linspace(-4, 4, 21)
_NODE_WEIGHTS = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()
# Closest together at the bottom, where any narrow arm that can still win must lie.
_STEPS = np.linspace(0, 1, 33) ** 2
# Keeps the integrand smooth enough for the nodes when the control is by far the smallest arm.
_MOST_SHARED = 0.95


def prob_best(mean: Floats, sd: Floats, shared: Floats, experiment: Ints) -> Floats:
    """True effects are normal, and the control's is zero. All arguments are (N,).

    `shared` is the standard deviation of the error that an experiment's arms have in common.
    """
    positive = ndtr(ratio(mean, sd))
    best = positive.copy()
    has_rivals = np.bincount(experiment)[experiment] > 1
    if has_rivals.any():
        group = np.unique(experiment[has_rivals], return_inverse=True)[1]
        mean, sd = mean[has_rivals], sd[has_rivals].clip(1e-150)
        shared = np.minimum(shared[has_rivals], _MOST_SHARED * sd)
        own = np.sqrt(sd**2 - shared**2)
        best[has_rivals] = _NODE_WEIGHTS @ [_wins(mean + z * shared, own, group) for z in _NODES]
    return np.minimum(best, positive)


def _wins(mean: Floats, sd: Floats, group: Ints) -> Floats:
    """For independent arms: the chance that the maximum is in a step, split by their hazards."""
    starts = np.flatnonzero(np.diff(group, prepend=-1))
    low, high = (
        np.maximum.reduceat(mean + side * _REACH * sd, starts).clip(0)[group] for side in (-1, 1)
    )
    grid = low[:, None] + np.outer(high - low, _STEPS)
    log_below = np.log(ndtr((grid - mean[:, None]) / sd[:, None]).clip(1e-300))
    log_all_below = group_sums(log_below, group)
    per_hazard = np.diff(np.exp(log_all_below)) / np.diff(log_all_below).clip(1e-300)
    return (np.diff(log_below) * per_hazard[group]).sum(axis=1).clip(0)
