"""Sampling variance: the larger of a cluster sandwich and what the noise model implies."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regularized_iv.contrasts import group_sums
from regularized_iv.estimators.adaptive.influence import deletions
from regularized_iv.estimators.adaptive.solve import Solution
from regularized_iv.estimators.linear import independent_groups
from regularized_iv.moments import Floats, Ints

# Between HC2 (0.5), which trusts an experiment that dominates the fit, and HC3 (1), which does not.
_LEVERAGE_POWER = 0.65


@dataclass(frozen=True)
class Uncertainty:
    solution: Solution
    direct_variance: Floats  # (K,)

    def covariance(self, changes: Floats) -> tuple[Floats, Floats]:
        """Of `changes` (N, D + 1) times the coefficients, and each one's degrees of freedom."""
        solution, equation = self.solution, self.solution.equation
        rows, b = changes @ solution.inverse, np.tile(solution.vector, (len(changes), 1))
        loading = equation.moment.values @ rows.T / np.sqrt(equation.contrasts.count)[:, None]
        plain, deleted = (values @ changes.T for values in self._deletions[:2])
        adjusted = np.abs(plain) ** (1 - _LEVERAGE_POWER) * np.abs(deleted) ** _LEVERAGE_POWER
        noise = equation.noise_covariance(rows, b, b).clip(0)
        variance = np.maximum((adjusted**2).sum(axis=0), noise + self.direct_variance @ loading**2)
        variance = (variance + self._unmoved_variance(changes[:, :-1])).clip(1e-300)

        loading *= np.sqrt(equation.moment.variance)[:, None]
        covariance = _with_diagonal(loading.T @ loading + plain.T @ plain, variance)
        # Only the part of the variance beyond sampling noise is estimated from the residuals.
        return covariance, self._df(loading) / np.sqrt((1 - noise / variance).clip(1e-6))

    def _df(self, loading: Floats) -> Floats:
        """The effective number of clusters less one, but up to four if residuals allow."""
        shares = group_sums(loading**2, self._group[self.solution.equation.part])
        shares /= shares.sum(axis=0).clip(1e-300)
        clusters = 1 / (shares**2).sum(axis=0).clip(1e-9)
        return np.maximum(clusters - 1, np.clip(self.solution.residual_df, 1, 4))

    def _unmoved_variance(self, changes: Floats) -> Floats:
        """Along unmoved directions the slope may be off by about one, in units of the noise."""
        solution, b = self.solution, self.solution.vector[:-1]
        along, chance = solution.unmoved_part(changes)
        excess = along - chance * (~solution.is_moved).sum()
        return excess.clip(0) * abs(b @ solution.noise.covariance @ b)

    @cached_property
    def _group(self) -> Ints:
        """(parts,): the sandwich's cluster for each part of the equation."""
        equation = self.solution.equation
        return independent_groups(equation.contrasts)[equation.first_contrast]

    @cached_property
    def _deletions(self) -> tuple[Floats, Floats, Floats]:
        return deletions(self.solution, self._group)


def _with_diagonal(covariance: Floats, variance: Floats) -> Floats:
    unit = 1 / np.sqrt(np.diag(covariance).clip(1e-300))
    correlation = covariance * unit * unit[:, None]
    np.fill_diagonal(correlation, 1)
    return correlation * np.outer(np.sqrt(variance), np.sqrt(variance))
