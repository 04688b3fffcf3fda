"""Estimates the true effects on many metrics, from the habit of a test to move few of them.

A contrast is a sum of a few *pushes*, each on one metric alone or along a *pattern*: a metric and
those that follow it. The patterns are a sparse dictionary, learned by variational EM, in which a
row's pushes are single effects as in SuSiE (Wang et al. 2020). What many tests move a little is
added by shrinking singular values (Gavish and Donoho 2017). Effects are in standard errors.
"""

import numpy as np
from scipy.special import expit, logit

from regularized_iv.core.linalg import cross
from regularized_iv.core.moments import Floats
from regularized_iv.selection.filter import Filter, Singles
from regularized_iv.selection.scores import RIDGE, Scores

_PUSHES = 5
# Under this squared scale, Student's density could not be that of a push plus unit noise.
_LEAST_SCALE = 1.5
# A follower's loading has this spread a priori, relative to the pattern's largest.
_LOADING = 0.5
# The log odds against a push, before any are learned.
_UNLIKELY = 4.0


class Pushes:
    """Each call of `improve` is a step of EM, and may be given slightly different effects."""

    def __init__(self, effect: Floats, scores: Scores) -> None:
        size, noise = effect.shape[1], scores.correlation[:-1, :-1]
        self._precision, self._count, self._noise = scores.precision, scores.count, noise
        present = cross(scores.precision * scores.error[:, :-1], scores.count) / scores.count.sum()
        self._root = np.linalg.cholesky(noise * present + RIDGE * np.eye(size))
        self._whitener = np.linalg.inv(self._root).T
        self._filter = Filter.of(scores)
        self._parts = np.zeros((_PUSHES, *effect.shape), dtype=np.float32)
        self._patterns, self._is_free = self._first_patterns(effect)
        self._rate = np.append(np.ones(len(self._patterns)), np.full(size, 0.2))
        self._rate *= 0.3 / self._rate.sum()
        self.scale = 9.0  # squared, of a push in its own standard errors
        self.mean = self.dense = np.zeros(effect.shape)
        self._keep(self._is_free.sum(axis=1) > 1.5)

    @property
    def per_test(self) -> float:
        return float(_PUSHES * self._rate.sum())

    def improve(self, effect: Floats) -> None:
        # An effect with more than the usual noise is, by as much, one that is missing.
        filled = self.mean + self._precision * (effect - self.mean)
        for _ in range(2):
            self._step(np.where(self._filter.is_patchy, effect, filled))
        sparse = self._parts.sum(axis=0, dtype=float)
        self.dense, rank = self._dense_part(self._precision * (effect - sparse))
        self.dense /= self._precision.mean(axis=0).clip(0.1)
        self.mean = self._beyond_chance(sparse + self.dense, rank)

    def _first_patterns(self, effect: Floats) -> tuple[Floats, Floats]:
        """A metric that follows no other has a pattern of all metrics' slopes on it."""
        chance = expit(self._precision * effect**2 / 2 - _UNLIKELY) * self._precision
        strong, weight = chance * effect, self._count[:, None] * self._precision
        # By Stein's lemma, this many times the noise's covariance is in the moments.
        slope = chance * (1 + effect**2 * (1 - chance))
        moments = strong.T @ (weight * effect) - slope.T @ weight * self._noise
        moved = ((strong * effect - slope).T @ weight).clip(1)
        variance = ((strong**2).T @ weight).clip(1) / moved**2
        return _sparse_rows(moments / moved, variance, np.full(len(moved), 2 / len(moved)))

    def _step(self, effect: Floats) -> None:
        learned, count = len(self._patterns), self._count.astype(np.float32)
        patterns = np.vstack([self._patterns, np.eye(len(self._noise))]).astype(np.float32)
        read, error = self._filter.along(patterns)
        residual = effect.astype(np.float32) - self._parts.sum(axis=0)
        used, tails = np.zeros(len(patterns)), 0.0
        moments, squares = np.zeros(self._patterns.shape), np.zeros((len(count), learned))
        for part in self._parts:
            residual += part
            visible = residual * self._filter.seen
            chance, amount, square, tail = self._one_push(read(visible))
            amount *= error
            part[:] = amount @ patterns
            residual -= part
            moments += (amount[:, :learned].T * count) @ visible
            squares += square[:, :learned]
            used, tails = used + count @ chance, tails + float(count @ tail)
        self.scale = max(tails / max(used.sum(), 1e-9), _LEAST_SCALE)
        self._rate = (used + 0.1) / (_PUSHES * count.sum() + 0.1 * len(used) + 1)
        squares *= count[:, None] * error[:, :learned] ** 2
        information = (squares.T @ self._filter.seen).clip(1e-9)
        self._patterns, self._is_free = _sparse_rows(
            moments / information, 1 / information, self._is_free.mean(axis=1)
        )
        self._keep((self._is_free.sum(axis=1) > 1.3) & (used[:learned] > 0.5))

    def _one_push(self, z: Singles) -> tuple[Singles, Singles, Singles, Singles]:
        """Each pattern's chance, and its push's first two moments; and EM's statistic for `scale`.

        If pushed, its reading `z` has Student's density on 3 degrees of freedom. The moments
        follow by Tweedie's formula.
        """
        width, square = np.float32(3 * self.scale), z * z
        tail = 1 / (width + square)
        prior = self._rate / (1 - self._rate.sum()) * np.sqrt(8 / np.pi) * width**1.5
        highest = square.max(axis=1, keepdims=True)
        # Subnormal numbers are slow, so whatever is negligible is bounded or dropped.
        chance = np.exp(np.maximum(square - highest, -60) / 2) * prior.astype(np.float32)
        chance *= tail * tail
        chance /= chance.sum(axis=1, keepdims=True) + np.exp(-highest.clip(max=160) / 2)
        chance *= chance > 1e-9
        kept, share = 1 - 4 * tail, square * tail
        second = kept * kept * square + kept + 8 * share * tail
        return chance, chance * kept * z, chance * second, width / 0.75 * (chance * share).sum(1)

    def _keep(self, keep: np.ndarray) -> None:
        self._patterns, self._is_free = self._patterns[keep], self._is_free[keep]
        self._rate = self._rate[np.append(keep, np.ones(len(self._noise), dtype=bool))]

    def _dense_part(self, rest: Floats) -> tuple[Floats, int]:
        """What varies beyond the edge of Marchenko and Pastur's law, shrunk; and its rank."""
        rest, rows = rest @ self._whitener, self._count.sum()
        values, vectors = np.linalg.eigh(cross(rest, self._count) / rows)
        aspect = len(values) / rows
        is_signal = values > (1 + np.sqrt(aspect) + 2 / np.sqrt(rows)) ** 2
        values, vectors = values[is_signal], vectors[:, is_signal]
        kept = np.sqrt((values - aspect - 1) ** 2 - 4 * aspect) / values
        return rest @ (vectors * kept) @ (self._root @ vectors).T, len(values)

    def _beyond_chance(self, mean: Floats, rank: int) -> Floats:
        """Loadings are fitted to noise too, which must not seem to tell two metrics apart.

        An a by b matrix of noise has no singular value much above `sqrt(a) + sqrt(b)`.
        """
        free = self._is_free.sum(axis=0) + rank
        partners = (self._is_free.sum(axis=1) @ self._is_free + rank * len(free)) / free.clip(1)
        bound = np.sqrt(free) + np.sqrt(partners) + 1
        whitened = mean / bound @ self._whitener
        values, vectors = np.linalg.eigh(cross(whitened, self._count))
        kept = np.sqrt(1 - 1 / values.clip(1) ** 2)
        return whitened @ ((vectors * kept) @ (self._root @ vectors).T) * bound


def _sparse_rows(raw: Floats, variance: Floats, share: Floats) -> tuple[Floats, Floats]:
    """Posterior means of noisy rows of loadings, and the chance that each is not zero."""
    largest = (np.abs(raw) - np.sqrt(variance)).max(axis=1, keepdims=True, initial=0)
    slab = (_LOADING * largest) ** 2 / variance + 1
    evidence = (raw**2 / variance * slab / (1 + slab) - np.log1p(slab)) / 2
    for _ in range(3):  # EM for each row's share of such loadings
        chance = expit(logit(share.clip(1e-4, 0.9))[:, None] + evidence)
        share = chance.mean(axis=1)
    return chance * raw, chance
