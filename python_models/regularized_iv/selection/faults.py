"""Faults that several experiments share, as regressors that compete with the candidates.

One broken test is an outlier. Ten that broke in the same way agree with one another, and some mix
of metrics would be credited with them. Each column here is zero outside one such set of tests.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from regularized_iv.core.linalg import cross, outer, scales
from regularized_iv.core.moments import Flags, Floats
from regularized_iv.selection.scores import Scores

# In standard errors: a jump that changed logging might give, and an outcome that an outage might.
_JUMP, _PLUNGE = 8.0, 5.0
# A metric usually moves with another from this squared correlation of their true effects.
_RELATED = 0.1
# Under this share of what would be expected, a metric has not moved with others.
_STILL = 0.3
# The cosine from which two tests moved the metrics alike, and a test the metrics of an outage.
_ALIKE, _SAME = 0.7, 0.85
_MOST_OUTAGES, _LEAST_TESTS = 3, 2


def shared_faults(effects: Floats, scores: Scores) -> Floats:
    """(K, N), from the true effects (K, D)."""
    columns = [*_outages(effects, scores), *_lone_jumps(effects, scores)]
    return np.array(columns).reshape(-1, len(effects)).T


def largest_jumps(effects: Floats, scores: Scores) -> Flags:
    """(K,): for each metric, the one test whose logging could do most to mislead."""
    rows = [np.abs(jumps).argmax() for jumps in _lone_jumps(effects, scores)]
    return np.isin(np.arange(len(effects)), rows)


def _outages(effects: Floats, scores: Scores) -> Iterator[Floats]:
    """Treatments that moved some metrics alike and one way, and the outcome far with them."""
    side = np.sign(scores.treated)
    lifts, outcome = side[:, None] * effects, side * scores.value[:, -1]
    usual = max(np.median(np.abs(scores.value[:, -1])) / ndtri(0.75), 1)
    is_far = np.abs(outcome) > _PLUNGE * usual
    headings, sign = _directions(lifts[is_far]), np.sign(outcome[is_far])
    is_alike = (headings @ headings.T > _ALIKE) & (outer(sign) > 0)
    for _ in range(_MOST_OUTAGES):
        if is_alike.sum(axis=1).max(initial=0) < _LEAST_TESTS:
            return
        members = is_alike[is_alike.sum(axis=1).argmax()].copy()
        is_alike[members] = is_alike[:, members] = False
        heading = np.median(headings[members], axis=0)
        is_cut = np.abs(heading) > _STILL * np.abs(heading).max()
        along = _directions(heading[None, is_cut])[0]
        is_same = _directions(lifts[:, is_cut]) @ along > _SAME
        yield is_same * (effects[:, is_cut] @ along)


def _lone_jumps(effects: Floats, scores: Scores) -> Iterator[Floats]:
    """For each metric, its jumps that none of the metrics that usually move with it joined."""
    # Bounded effects keep the jumps themselves from hiding what is usual.
    bounded = effects / (np.abs(effects).max(axis=1, keepdims=True) / _JUMP).clip(1)
    moments = cross(bounded, scores.count)
    is_related = (moments / outer(scales(moments))) ** 2 > _RELATED
    np.fill_diagonal(is_related, False)
    for metric in np.flatnonzero(is_related.any(axis=1)):
        own, others = effects[:, metric], is_related[metric]
        rows = np.flatnonzero(np.abs(own) > _JUMP)
        expected = np.outer(own[rows], moments[metric, others] / moments[metric, metric])
        is_joined = effects[np.ix_(rows, others)] / expected > _STILL
        is_absent = ~scores.is_present[rows, :-1][:, others]
        if len(rows := rows[~(is_joined | is_absent).any(axis=1)]):
            yield own * np.isin(np.arange(len(own)), rows)


def _directions(rows: Floats) -> Floats:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-300)
