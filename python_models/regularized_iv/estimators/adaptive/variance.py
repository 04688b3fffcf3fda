"""Sampling variance: the larger of a cluster sandwich and what the noise model implies."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regularized_iv.contrasts import group_sums
from regularized_iv.estimators.adaptive.influence import deletions
from regularized_iv.estimators.adaptive.solve import Solution
from regularized_iv.moments import Floats, Ints

DF = 1.0


@dataclass(frozen=True)
class Uncertainty:
    solution: Solution
    direct_variance: Floats  # (K,)

    def covariance(self, changes: Floats) -> tuple[Floats, Floats]:
        """Of `changes` (N, D + 1) times the coefficients, and each one's degrees of freedom."""
        solution, equation = self.solution, self.solution.equation
        rows, count = changes @ solution.inverse, equation.contrasts.count
        b = np.tile(solution.vector, (len(rows), 1))
        noise = equation.noise_covariance(rows, b, b).clip(0)
        loading = equation.moment.values @ rows.T / np.sqrt(count)[:, None]
        # Plain scores understate the variance by the leverage, and deletions overstate it as much.
        plain, deleted, _ = self._deletions
        sandwich = np.abs((plain @ changes.T) * (deleted @ changes.T)).sum(axis=0)
        variance = np.maximum(sandwich, noise + self.direct_variance @ loading**2).clip(1e-300)
        along, chance = solution.unmoved_part(changes[:, :-1])
        b = solution.vector[:-1]
        variance += (along - chance * (~solution.is_moved).sum()).clip(0) * (
            b @ solution.noise.covariance @ b
        )

        loading *= np.sqrt(equation.moment.variance)[:, None]
        pattern = loading.T @ loading + changes @ plain.T @ plain @ changes.T
        unit = 1 / np.sqrt(np.diag(pattern).clip(1e-300))
        correlation = pattern * unit * unit[:, None]
        np.fill_diagonal(correlation, 1)
        covariance = correlation * np.outer(np.sqrt(variance), np.sqrt(variance))

        shares = group_sums(loading**2, self._group[equation.part])
        shares /= shares.sum(axis=0).clip(1e-300)
        clusters = 1 / (shares**2).sum(axis=0).clip(1e-9)
        df = np.maximum(clusters - 1, np.clip(solution.residual_df, 1, 4))
        # Only the part beyond sampling noise is estimated from so few.
        return covariance, df / (1 - noise / variance).clip(1e-3) ** DF

    @cached_property
    def _group(self) -> Ints:
        """The cluster of each part, numbered from zero; a split experiment's arms stand alone."""
        equation = self.solution.equation
        experiment = equation.contrasts.experiment[equation.first_contrast]
        cluster = equation.contrasts.cluster[equation.first_contrast]
        is_split = np.bincount(experiment)[experiment] > 1
        labels = np.where(is_split, cluster.max() + 1 + np.arange(len(cluster)), cluster)
        return np.unique(labels, return_inverse=True)[1]

    @cached_property
    def _deletions(self) -> tuple[Floats, Floats, Floats]:
        return deletions(self.solution, self._group)
