"""Candidates that most experiments lack."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from regularized_iv.core.linalg import cross, outer, scales
from regularized_iv.core.moments import Flags, Floats, Ints
from regularized_iv.selection.scores import RIDGE, Scores

# A metric that under this share of the contrasts has is scarce, and under the second, rare.
SCARCE, _RARE = 0.5, 0.25
# The most metrics that stand in for a scarce one, and the squared z-score that each must add.
_MOST_STAND_INS, _CLEAR = 4, 9.0
# Drivers are fitted together on the contrasts that have them all: at least this share.
_ENOUGH = 0.2
# An impact within this many standard errors over all tests, and a squared correlation that counts.
_NEGLIGIBLE, _RELATED = 1.0, 0.05


def fill_gaps(effects: Floats, is_present: Flags, impacts: Floats) -> Floats:
    """Where a scarce metric is absent, predict its true effects (K, D) from the others'.

    Too few tests show its pattern for `Pushes` to keep it, and its followers would take the credit
    for what it did unseen. The regression is by forward selection. `impacts` (K, D) are the latest
    parts of the outcome: a scarce cause shows as a sum of related ones, which is on offer too.
    """
    is_scarce, filled = is_present.mean(axis=0) < SCARCE, effects.copy()
    offered = np.hstack([effects[:, ~is_scarce], _related_sums(impacts)])
    for metric in np.flatnonzero(is_scarce & is_present.any(axis=0) & ~is_scarce.all()):
        rows = is_present[:, metric]
        others, left = offered, np.where(rows, effects[:, metric], 0)
        predicted = np.zeros(len(rows))
        for _ in range(_MOST_STAND_INS):
            seen = others[rows]
            # The ridge keeps a metric that barely moved in these tests from being magnified.
            squares, shared = (seen**2).sum(axis=0) + 1, left[rows] @ seen
            best = (shared**2 / squares).argmax()
            if shared[best] ** 2 / squares[best] < _CLEAR:
                break
            step = others[:, best] / squares[best]
            predicted, left = predicted + shared[best] * step, left - shared[best] * step
            others = others - np.outer(step, seen[:, best] @ seen)
        filled[~rows, metric] = predicted[~rows]
    return filled


def _related_sums(impacts: Floats) -> Floats:
    """(K, N): the sum of each set of correlated columns, scaled like an effect."""
    impacts = impacts[:, np.linalg.norm(impacts, axis=0) > _NEGLIGIBLE]
    count, label = connected_components(_are_related(impacts.T @ impacts), directed=False)
    return 10 * impacts @ np.eye(count)[label]


def unseen_rivals(effects: Floats, scores: Scores, is_chosen: Flags) -> Flags:
    """(D, D): for each metric, the rarely logged ones whose work it may have been credited with.

    Those move with it, or share noise with it beyond the common part. Or they do so with another
    chosen metric, which this one may only be correcting.
    """
    is_present = scores.is_present[:, :-1]
    is_rare = (is_present.mean(axis=0) < _RARE) & scores.varies[:-1]
    moves_with = _are_related(cross(effects, scores.count))
    own_noise = scores.correlation[:-1, :-1] - scores.common @ scores.common.T
    np.fill_diagonal(own_noise, np.diag(own_noise).clip(RIDGE))
    is_rival = (moves_with | _are_related(own_noise, 2 * _RELATED)) & is_rare & ~is_rare[:, None]
    return is_rival | (moves_with[:, is_chosen] @ is_rival[is_chosen])


def _are_related(moments: Floats, least: float = _RELATED) -> Flags:
    return (moments / outer(scales(moments))) ** 2 > least


def fitting_together(chosen: Ints, is_present: Flags, n_named: int) -> Ints:
    """Those that leave the better logged drivers enough experiments."""
    kept: list[int] = []
    rows = is_present[:, :n_named].all(axis=1)
    least = _ENOUGH * (rows.sum() if n_named else is_present[:, chosen].sum(axis=0).max(initial=0))
    for metric in chosen[np.argsort(-is_present[:, chosen].sum(axis=0), kind="stable")]:
        if (rows & is_present[:, metric]).sum() >= least:
            rows = rows & is_present[:, metric]
            kept.append(metric)
    return chosen[np.isin(chosen, kept)]
