"""One driver's slope in a part of the experiments, from the equation that was already solved.

The equation's terms each have mean zero, so any weighted sum of them has too. A weight that depends
on the driver's measured effects is one more factor of the instrument, and Stein's lemma gives its
share of the noise correction. Nothing is fitted again: these are score tests (Rao 1948).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from regularized_iv.core.contrasts import independent_groups
from regularized_iv.core.estimate import Estimate
from regularized_iv.core.linalg import group_sums, ratio
from regularized_iv.core.moments import Floats, Ints
from regularized_iv.core.score_test import ScoreTest
from regularized_iv.core.solve import Solution

# A residual is scaled up for its leverage, tenfold at most.
_MOST_LEVERAGE = 0.9
_LEAST_DF = 4


class Membership(NamedTuple):
    share: Floats  # (parts,) from 0 to 1
    gradient: Floats | None = None  # (K,) of its part's share in each contrast's driver effect

    @property
    def rest(self) -> "Membership":
        return Membership(1 - self.share, None if self.gradient is None else -self.gradient)


class Score(NamedTuple):
    """A segment's equation, with an intercept of its own and the other slopes as in the whole."""

    value: Floats  # (parts,) at the common slope
    information: Floats  # (parts,) how fast that falls as the slope rises
    loading: Floats  # (K,) of each contrast's residual


class Difference(NamedTuple):
    size: float
    p_value: float


@dataclass(frozen=True)
class Solved:
    """What the equations of all drivers share."""

    solution: Solution
    count: Floats  # (K,) as it was before the trust weights

    @cached_property
    def loadings(self) -> Floats:
        """(K, D)."""
        return self.solution.equation.instrument @ self.solution.inverse[:-1].T

    @cached_property
    def intercept_terms(self) -> Floats:
        """(parts, M + 1)."""
        return self.solution.equation.terms[:, -1].copy()

    @cached_property
    def group(self) -> Ints:
        equation = self.solution.equation
        return independent_groups(equation.contrasts)[equation.first_contrast]


@dataclass(frozen=True)
class DriverEquation:
    solved: Solved
    driver: int

    @cached_property
    def noise(self) -> Floats:
        """(K, M): the covariance of the driver's noise with each metric's."""
        contrasts = self.solved.solution.equation.contrasts
        return contrasts.mix(contrasts.arms.covariance[:, self.driver])

    @cached_property
    def terms(self) -> Floats:
        """(parts, M + 1)."""
        solution = self.solved.solution
        return solution.inverse[self.driver] @ solution.equation.terms

    def score(self, membership: Membership) -> Score:
        solved, solution, j = self.solved, self.solved.solution, self.driver
        equation, (share, gradient) = solution.equation, membership
        shared = share @ solved.intercept_terms[:, -1]
        overlap = share @ self.terms[:, -1] / shared if shared > 0 else 0.0
        loading = solved.loadings[:, j] - overlap * equation.instrument[:, -1]
        terms = share[:, None] * (self.terms - overlap * solved.intercept_terms)
        if gradient is not None:
            pull = gradient * loading / solved.count
            terms[:, :-1] -= group_sums(pull[:, None] * self.noise, equation.part)
        # The other slopes were estimated too, and pass their errors on.
        others = (np.ones(len(terms)) @ terms)[:-2]
        others[j] = 0
        return Score(
            terms @ solution.vector - solution.pulls[:, :-1] @ others,
            terms[:, j],
            share[equation.part] * loading - solved.loadings @ others,
        )

    def difference(self, first: Score, second: Score) -> Difference:
        """The variance is taken at equal slopes, so that no few experiments can reject them."""
        a, b = second.information.sum(), -first.information.sum()
        value = a * first.value + b * second.value
        variance = self._variance(
            value, self.terms[:, self.driver], a * first.loading + b * second.loading
        )
        z = ratio(value.sum(), np.sqrt(variance))
        return Difference(float(ratio(value.sum(), -a * b)), float(2 * ndtr(-abs(z))))

    def slope(self, score: Score, confidence_level: float) -> Estimate:
        solution, total = self.solved.solution, score.information.sum()
        if total <= 0:
            return Estimate.unidentified(np.ones((1, 1)), confidence_level)
        equation, shift = solution.equation, score.value.sum() / total
        leverage, loading = score.information / total, score.loading / total
        variance = self._variance(score.value / total - shift * leverage, leverage, loading)
        squares = loading**2 / self.solved.count
        of_driver = self.noise[:, self.driver]
        curvature = squares @ of_driver
        cross = squares @ (self.noise @ solution.vector[:-1] - shift * of_driver)
        limit = np.sqrt(variance * curvature)
        shares = np.bincount(self.solved.group[equation.part], squares * equation.variance)
        df = max(ratio(shares.sum() ** 2, shares @ shares) - 1, _LEAST_DF)
        test = ScoreTest(
            np.array([variance]), np.array([df]), 1.0, cross.clip(-limit, limit), curvature
        )
        value = solution.coefficients[[self.driver]] + shift
        is_bounded = np.isfinite(test.interval(confidence_level)[0])
        return test.estimate(value, np.array([[variance]]), is_bounded, confidence_level)

    def _variance(self, value: Floats, leverage: Floats, loading: Floats) -> float:
        """The larger of a cluster jackknife's and what the noise and the direct effects imply."""
        group, equation = self.solved.group, self.solved.solution.equation
        kept = 1 - np.bincount(group, leverage).clip(0, _MOST_LEVERAGE)
        deleted = np.bincount(group, value) / kept
        return float(max(deleted @ deleted, loading**2 @ (equation.variance / self.solved.count)))
