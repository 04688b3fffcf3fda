"""The linear estimating equation that tsls, l0, liml and jive share.

    sum_k [ instrument_k (y_k - x_k'beta) - gain_k (Omega_k b)_x ] = 0,    b = (-beta, 1)

With `gain` zero this is plain IV. Otherwise each contrast's own noise is taken out.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regularized_iv.contrasts import Contrasts, group_sums
from regularized_iv.linalg import blocks, cross, dependence, ratio, whitener
from regularized_iv.moments import Flags, Floats, Ints

_MANY_ARMS = 20


@dataclass(frozen=True)
class Solution:
    beta: Floats  # (P,)
    inverse: Floats  # (P, P) change in beta per unit of the equation
    identified: Flags  # (P,) neither constant nor part of an exact dependency

    @property
    def b(self) -> Floats:
        return np.append(-self.beta, 1.0)


def solve(moments: Floats, signal: Floats) -> Solution:
    """Solve `moments[:P] @ b = 0` in the directions in which `signal` (M, M) has any spread."""
    spread = signal[:-1, :-1]
    basis = whitener(spread)
    inverse = basis @ np.linalg.pinv(basis.T @ moments[: len(basis), :-1] @ basis) @ basis.T
    return Solution(inverse @ moments[: len(basis), -1], inverse, ~np.diag(dependence(spread)))


@dataclass(frozen=True)
class Equation:
    contrasts: Contrasts
    solution: Solution
    instrument: Floats  # (K, P)
    gain: Floats  # (K,)
    jacobian: Callable[[slice], Floats] | None = None  # (k, P, P) in place of a scalar gain

    @cached_property
    def loading(self) -> Floats:
        """(K, P): change in beta per unit of each contrast's outcome."""
        return self.instrument @ self.solution.inverse.T

    @cached_property
    def group(self) -> Ints:
        return independent_groups(self.contrasts)

    @cached_property
    def noise(self) -> Floats:
        """(K, M): the covariance of each contrast's noise with that of its residual."""
        return self.contrasts.noise_times(self.solution.b)

    @cached_property
    def correction(self) -> Floats:
        noise = self.noise[:, :-1]
        if self.jacobian is None:
            return self.gain[:, None] * noise @ self.solution.inverse.T
        rows = blocks(self.contrasts.arms.covariance[: len(noise)])
        terms = [(self.jacobian(row) @ noise[row, :, None])[..., 0] for row in rows]
        return np.concatenate(terms) @ self.solution.inverse.T

    @cached_property
    def leverage(self) -> Floats:
        """(K,): each contrast's share of the instruments' spread, summing to their rank."""
        weight = 1 / self.contrasts.weight
        white = self.instrument @ whitener(cross(self.instrument, weight))
        return weight * (white**2).sum(axis=1)

    def pulls(self, group: Ints, power: float) -> Floats:
        """(groups, P): each group's pull on beta, over (1 - leverage) to the given power."""
        residual = self.contrasts.effect @ self.solution.b
        scores = self.loading * residual[:, None] - self.correction
        return group_sums(scores / (1 - self.leverage.clip(0, 0.99))[:, None] ** power, group)

    def sampling_covariance(self) -> Floats:
        """(P, P): what the noise within arms alone does to beta."""
        count, variance = self.contrasts.count, (self.noise @ self.solution.b).clip(0)
        plain = (self.loading.T * variance / count) @ self.loading
        return plain + (self.correction.T / count) @ self.correction

    def effective_groups(self) -> Floats:
        """(P,): how many equal groups would spread the weight as evenly."""
        contrasts = self.contrasts
        weight = group_sums(self.loading**2 / contrasts.weight[:, None], self.group)
        return ratio(weight.sum(axis=0) ** 2, (weight**2).sum(axis=0))


def independent_groups(contrasts: Contrasts) -> Ints:
    """Clusters; but the arms of one that holds much of the data, as a global holdout does."""
    cluster = contrasts.cluster
    is_split = np.bincount(cluster)[cluster] > max(_MANY_ARMS, len(cluster) / 20)
    return np.unique(
        np.where(is_split, -1 - np.arange(len(cluster)), cluster), return_inverse=True
    )[1]


def noise_forms(contrasts: Contrasts, left: Floats, right: Floats) -> Floats:
    """(K, N): `left[n] @ Omega_k @ right[n]` for two (N, M) arrays."""
    covariance = contrasts.arms.covariance
    pairs = (left[:, :, None] * right[:, None, :]).reshape(len(left), -1)
    return contrasts.mix(covariance.reshape(len(covariance), -1) @ pairs.T)
