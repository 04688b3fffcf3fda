"""Bayesian regression with a spike-and-slab prior, sampled by Gibbs's method.

The model has slots, each empty or holding a candidate and the scale of its slab. A step draws one
slot given the others, so it can swap a candidate for one that mimics it, as SuSiE does (Wang et
al. 2020). Probabilities average each step's exact odds, and so have little sampling error.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from regularized_iv.core.moments import Floats

# A slab's standard deviation, in standard errors of a typical candidate's coefficient.
SLAB_SCALES = np.array([4.0, 10.0, 30.0, 100.0, 1000.0])
# Prior counts of each slab, to which the other causes' slabs are added.
_SLAB_PRIOR = np.array([1.0, 0.6, 0.25, 0.1, 0.05])
# The prior odds of one cause against none, and of each further one.
_FIRST, _FURTHER = 0.25, 0.8
# No candidate has greater prior odds, however few there are, or it would be chosen on no evidence.
_MOST_PRIOR = 0.2
_MOST_CAUSES = 40
_NAMED_SLAB = len(SLAB_SCALES) - 1
_BURN_IN = 15

Slots = tuple[tuple[int, int], ...]  # (candidate, slab), in order


@dataclass(frozen=True)
class Subsets:
    probability: Floats  # (D,)
    mean: Floats  # (D,) of the coefficients
    draws: Floats  # (sweeps, D) zero where a candidate is left out
    slab_shares: Floats  # (slabs,)

    def first(self, size: int) -> "Subsets":
        """Of so many of the variables."""
        kept = self.probability[:size], self.mean[:size], self.draws[:, :size]
        return Subsets(*kept, self.slab_shares)


def sample_subsets(
    gram: Floats, score: Floats, odds: Floats, sweeps: int, n_named: int = 0
) -> Subsets:
    """The log likelihood is `score @ b - b @ gram @ b / 2`.

    `odds` (D,) are relative, a priori. The first `n_named` variables are in every model.
    """
    size, rng = len(score), np.random.default_rng(0)
    possible = int(np.count_nonzero(odds[n_named:]))
    slots: list[tuple[int, int] | None] = [None] * min(possible, _MOST_CAUSES)
    named = [(driver, _NAMED_SLAB) for driver in range(n_named)]
    variance, diagonal = SLAB_SCALES[:, None] ** 2, np.diag(gram)
    with np.errstate(divide="ignore"):
        log_odds = np.log(odds)

    def slabs_of(held: Slots) -> Floats:
        return np.eye(len(SLAB_SCALES))[[slab for _, slab in held]].sum(axis=0)

    def fitted(held: Slots) -> tuple[np.ndarray, Floats, Floats]:
        """The members, a root of their coefficients' covariance, and the scores it whitens."""
        members, slabs = np.array([*named, *held], dtype=int).reshape(-1, 2).T
        precision = gram[np.ix_(members, members)] + np.diag(1 / SLAB_SCALES[slabs] ** 2)
        root = np.linalg.inv(np.linalg.cholesky(precision))
        return members, root, root @ score[members]

    @lru_cache(maxsize=512)
    def choices(held: Slots) -> tuple[Floats, Floats]:
        """For one more slot: the cumulative chances of (slab, candidate), and each candidate's."""
        members, root, whitened = fitted(held)
        overlap, count = root @ gram[members], len(held)
        precision = (diagonal - (overlap**2).sum(axis=0)).clip(0) + 1 / variance
        evidence = (
            (score - whitened @ overlap) ** 2 / precision - np.log(precision * variance)
        ) / 2
        slabs = _SLAB_PRIOR + slabs_of(held)
        # Given its size, every subset is as likely, and so is every way to place it in the slots.
        prior = (_FURTHER if held else _FIRST) * (count + 1) / (possible - count)
        prior = min(prior, _MOST_PRIOR) / (len(slots) - count)
        evidence += log_odds + np.log(prior * slabs / slabs.sum())[:, None]
        evidence[:, members] = -np.inf
        highest = max(evidence.max(), 0)
        chance = np.exp(evidence - highest)
        chance /= chance.sum() + np.exp(-highest)
        return chance.cumsum(), chance.sum(axis=0)

    probability, mean, draws = np.zeros(size), np.zeros(size), np.zeros((sweeps, size))
    slab_counts = _SLAB_PRIOR / _SLAB_PRIOR.sum()
    held: Slots = ()
    for sweep in range(-_BURN_IN, sweeps):
        for slot, uniform in enumerate(rng.random(len(slots))):
            if slots[slot]:
                held = tuple(entry for entry in held if entry != slots[slot])
            cumulative, chance = choices(held)
            slots[slot] = None
            if uniform < cumulative[-1]:
                slab, candidate = divmod(int(cumulative.searchsorted(uniform, "right")), size)
                slots[slot] = candidate, slab
                held = tuple(sorted([*held, (candidate, slab)]))
            if sweep >= 0:
                probability += chance
        if sweep >= 0:
            members, root, whitened = fitted(held)
            mean[members] += whitened @ root
            draws[sweep, members] = (whitened + rng.normal(size=len(members))) @ root
            slab_counts += slabs_of(held)
    return Subsets(
        (probability / sweeps).clip(0, 1), mean / sweeps, draws, slab_counts / slab_counts.sum()
    )
