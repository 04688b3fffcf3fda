"""From a solved equation to estimates, for any changes of the drivers.

The variance is the larger of two: a cluster sandwich, and what the noise and the direct effects
imply. A few arms that happen to lie on a line thus cannot look precise.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regularized_iv.core.contrasts import independent_groups
from regularized_iv.core.estimate import Candidate, Estimate, Model
from regularized_iv.core.influence import deletions
from regularized_iv.core.linalg import group_sums, outer, scales
from regularized_iv.core.moments import Floats, Ints
from regularized_iv.core.score_test import ScoreTest
from regularized_iv.core.solve import Solution

# The classical estimators get HC2 (MacKinnon and White 1985). Shrunk instruments lean harder on
# the largest experiments, so they get a step toward HC3, whose power is one.
_HC2, _TOWARD_HC3 = 0.5, 0.65
# Residuals vouch for this many degrees of freedom even where one cluster holds all the weight.
_LEAST_DF = 4


@dataclass(frozen=True)
class Inference:
    """Methods other than `estimate` take changes (N, D + 1) of the drivers and the intercept."""

    solution: Solution
    direct_variance: Floats | float = 0.0  # (K,)
    bias: Floats | float = 0.0  # (D + 1,) that the coefficients may have without its showing

    def model(self, path: tuple[Candidate, ...] = ()) -> Model:
        return Model(self.estimate, self.solution, path)

    def estimate(self, changes: Floats, confidence_level: float) -> Estimate:
        solution, padded = self.solution, np.pad(changes, [(0, 0), (0, 1)])
        covariance, df, _ = self.covariance(padded)
        bias = (padded * self.bias).sum(axis=1)
        test = ScoreTest(np.diag(covariance), df)
        if solution.equation.jacobian is not None:
            test = self.profiled(test, padded, np.tile(solution.vector, (len(changes), 1)), bias)
        value, identified = padded @ solution.coefficients, solution.is_identified(changes)
        estimate = test.estimate(value, covariance + outer(bias), identified, confidence_level)
        # A ridge alone would give a number, so it takes a bounded interval to show one.
        return replace(
            estimate, identified=identified & (solution.is_exact | (estimate.width < np.inf))
        )

    def covariance(self, changes: Floats) -> tuple[Floats, Floats, Floats]:
        """With each variance's degrees of freedom, and its part from sampling noise."""
        solution, equation = self.solution, self.solution.equation
        rows, b = changes @ solution.inverse, np.tile(solution.vector, (len(changes), 1))
        loading = solution.loading(changes) / np.sqrt(equation.contrasts.count)[:, None]
        plain, deleted = (values @ changes.T for values in self._deletions[:2])
        # HC2 is by contrast, and a cluster's leverage is shared among its contrasts.
        sizes = np.bincount(self._group, equation.part_df).clip(1)[:, None]
        power = _HC2 / sizes if solution.is_exact else _TOWARD_HC3
        adjusted = np.abs(plain) ** (1 - power) * np.abs(deleted) ** power
        noise = equation.noise_covariance(rows, b, b).clip(0)
        implied = noise + (loading.T**2 * self.direct_variance).sum(axis=1)
        variance = np.maximum((adjusted**2).sum(axis=0), implied)
        variance = (variance + self._unmoved_variance(changes[:, :-1])).clip(1e-300)

        shape = loading.T * equation.variance @ loading + plain.T @ plain
        covariance = shape * outer(np.sqrt(variance) / scales(shape))
        np.fill_diagonal(covariance, variance)
        clusters = effective_number(solution, changes, self._group[equation.part])
        df = np.maximum(clusters - 1, np.clip(solution.residual_df, 1, _LEAST_DF))
        # Only the part of the variance beyond sampling noise is estimated from the residuals.
        df /= np.sqrt((1 - noise / variance).clip(1e-6))
        return covariance, df.clip(max=equation.contrasts.arms.variance_df), noise

    def profile(self, changes: Floats) -> Floats:
        """(N, M + 1): how the slopes move as a tested value rises by one and the rest follow."""
        solution = self.solution
        spread = solution.directions[:, solution.is_moved] / solution.strength[solution.is_moved]
        along = changes[:, :-1] @ spread
        path = along / (along**2).sum(axis=1, keepdims=True).clip(1e-300) @ spread.T
        return np.pad(path, [(0, 0), (0, 2)])

    def profiled(self, wald: ScoreTest, changes: Floats, b: Floats, bias: Floats) -> ScoreTest:
        """Let the variance follow the tested value, from `wald`'s at the residuals `b`."""
        solution, equation = self.solution, self.solution.equation
        rows, path = changes @ solution.inverse, self.profile(changes)
        ridge = rows @ equation.total @ solution.vector
        slope = (rows @ equation.total * path).sum(axis=1)
        # Effects that vary less than their noise give the equation a slope of the wrong sign.
        observed = (solution.loading(changes) * (equation.regressors @ path.T)).sum(axis=0)
        curvature = equation.noise_covariance(rows, path, path).clip(0)
        # Cauchy-Schwarz, which rounding or supplied covariances can break.
        limit = np.sqrt(wald.variance * curvature)
        return replace(
            wald,
            slope=np.where(observed > 0, slope, 0),
            cross=equation.noise_covariance(rows, b, path).clip(-limit, limit),
            curvature=curvature,
            offsets=np.sort([0 * ridge, ridge, ridge - bias], axis=0)[::2],
        )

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


def effective_number(solution: Solution, changes: Floats, group: Ints) -> Floats:
    """(N,): how many equal groups (K,) would spread the information as evenly (Kish 1965)."""
    equation = solution.equation
    variance = (equation.variance / equation.contrasts.count)[:, None]
    shares = group_sums(solution.loading(changes) ** 2 * variance, group)
    shares /= shares.sum(axis=0).clip(1e-300)
    return 1 / (shares**2).sum(axis=0).clip(1e-9)
