"""Groups of candidates that the experiments cannot tell apart, and the choice among them."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from regularized_iv.core.linalg import outer, scales
from regularized_iv.core.moments import Flags, Floats, Ints

# From this probability a candidate is a driver in its own right, and from the second it is chosen.
RESOLVED, CHOSEN = 0.9, 0.5
# A group grows until it has this probability, from a candidate with at least the second.
_COVERED, _SEED = 0.95, 0.1
# Two metrics are alike if their true effects have this squared correlation, and all tests
# together have moved them apart by under this many standard errors.
_ALIKE, _APART = 0.9, 3.0
# A stand-in's effects have this correlation with a member's, as SuSiE asks of a credible set.
_RELATED = 0.4
# Without the group it is this many times as likely as with it, or this much more. And it adds this
# much to the group's probability.
_EXCLUSIVE, _MORE, _GAIN = 2.0, 0.1, 0.02


def find_groups(is_held: Flags, moments: Floats, is_tied: Flags, n_named: int) -> Ints:
    """(D,) labels, from the sampled models (draws, D) and the true effects' cross-products."""
    correlation, moved = np.abs(moments) / outer(scales(moments)), np.diag(moments)
    apart = np.minimum.outer(moved, moved) * (1 - correlation**2)
    is_linked = (correlation**2 > _ALIKE) & (apart < _APART**2)
    is_linked &= np.minimum.outer(moved, moved) > (2 * _APART) ** 2
    is_linked |= is_tied
    is_linked[:n_named] = is_linked[:, :n_named] = False
    size, labels = connected_components(is_linked, directed=False)
    group = labels.astype(np.intp)

    holds = _counts(group, is_held) > 0
    chance = holds.mean(axis=0)
    is_free = chance < RESOLVED
    for seed in np.argsort(-chance, kind="stable"):
        if not is_free[seed] or chance[seed] < _SEED:
            continue
        is_free[seed], has = False, holds[:, seed]
        while has.mean() < _COVERED:
            is_related = np.bincount(group, correlation[group == seed].max(0) > _RELATED, size) > 0
            without, beside = holds[~has].mean(axis=0), holds[has].mean(axis=0)
            is_stand_in = without > np.minimum(_EXCLUSIVE * beside, beside + _MORE)
            gain = without * (1 - has.mean()) * (is_free & is_related & is_stand_in)
            if gain.max() < _GAIN:
                break
            other = gain.argmax()
            group[group == other], is_free[other], has = seed, False, has | holds[:, other]
    return group


def group_probabilities(group: Ints, probability: Floats, is_held: Flags) -> Floats:
    """(D,): the chance that each one's group holds a cause.

    The members' own probabilities are the more exact, so draws only tell how far they overlap.
    """
    members = _counts(group, is_held)
    once = (np.count_nonzero(members, axis=0) + 1) / (members.sum(axis=0) + 1)
    largest = np.zeros(len(once))
    np.maximum.at(largest, group, probability)
    return (np.bincount(group, probability) * once).clip(largest, 1)[group]


def choose(group: Ints, merit: Floats, group_probability: Floats, is_held: Flags) -> Flags:
    """From each likely group, its members of most merit: one, or as many as it surely holds."""
    order = np.lexsort((-merit.round(6), group))
    place = np.empty(len(order))
    place[order] = np.arange(len(order)) - np.searchsorted(group[order], group[order])
    least = np.quantile(_counts(group, is_held), 1 - RESOLVED, axis=0, method="lower")[group]
    return (group_probability >= CHOSEN) & (place < np.maximum(least, 1))


def _counts(group: Ints, is_held: Flags) -> Floats:
    """(draws, groups): how many of each group's members a model holds."""
    return is_held @ np.eye(group.max() + 1)[group]
