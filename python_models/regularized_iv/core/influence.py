"""What the coefficients would be without each group of contrasts, in closed form."""

import numpy as np

from regularized_iv.core.linalg import group_sums
from regularized_iv.core.moments import Floats, Ints
from regularized_iv.core.solve import Solution

_BLOCK_ENTRIES = 250_000
# Keeps the system solvable when one group alone decides a coefficient.
_DAMPING = 1 - 1e-9
# A driver is lost when the square of its first-stage z-score falls to this, which must be above
# the ridge: that much is left even when no experiment is.
_LEAST_INFORMATION = 4.0


def deletions(solution: Solution, group: Ints) -> tuple[Floats, Floats, Floats]:
    """Three (groups, D + 1) arrays, with the instruments held fixed. `group` labels the parts.

    They are each group's pull on the coefficients, the coefficients less those without it, and
    the factor by which their variance would then grow.
    """
    terms = solution.equation.terms
    pull = group_sums(solution.pulls, group)
    change, growth = np.empty((2, *pull.shape))
    order, step = np.argsort(group, kind="stable"), max(1, _BLOCK_ENTRIES // terms[0].size)
    for start in range(0, len(pull), step):
        rows = slice(start, start + step)
        parts = order[slice(*np.searchsorted(group[order], [start, start + step]))]
        summed = group_sums(terms[parts], group[parts] - start, len(pull[rows]))
        leverage = solution.inverse @ np.delete(summed, -2, axis=2)
        inflation = np.linalg.inv(np.eye(pull.shape[1]) - _DAMPING * leverage)
        change[rows] = (inflation @ pull[rows, :, None])[:, :, 0]
        growth[rows] = np.einsum("gii->gi", inflation)
    return pull, change, growth


def leave_one_out(solution: Solution, group: Ints) -> Floats:
    """(groups, D): how the slopes shift without each group (K,); NaN where a driver is lost."""
    moved, of_part = solution.is_moved, group[solution.equation.first_contrast]
    _, change, growth = (values[:, :-1] for values in deletions(solution, of_part))
    squares = solution.directions[:, moved] ** 2
    information = squares.sum(axis=1) / (squares @ solution.strength[moved] ** -2.0).clip(1e-300)
    is_lost = (growth < 0) | (
        growth * _LEAST_INFORMATION > information.clip(max=0.1 / (1 - _DAMPING)) + 1
    )
    return np.where(is_lost | (np.ptp(group) == 0), np.nan, -change)


def cluster_errors(solution: Solution) -> Floats:
    """(clusters, D): each cluster's share of the error in the slopes."""
    contrasts = solution.equation.contrasts
    cluster = contrasts.cluster[solution.equation.first_contrast]
    return group_sums(solution.pulls[:, :-1], cluster, contrasts.arms.cluster.max() + 1)
