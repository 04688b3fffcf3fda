"""The pooled shape of the noise, which sets the units in which directions are compared."""

from dataclasses import dataclass

import numpy as np

from regularized_iv.core.contrasts import Contrasts
from regularized_iv.core.linalg import cross, outer, whitener
from regularized_iv.core.moments import Floats
from regularized_iv.core.variances import moderated_variance

# A direction with less than this share of the variance does not vary, or has no noise.
_COLLINEAR = 1e-8
# The relative error of a mean that was summed in double precision.
_ROUNDING = 1e-13
# Over the upper quartile of the variances between units. Skewed metrics seldom get this far.
_EXTREME = 10.0


@dataclass(frozen=True)
class PooledNoise:
    spread: Floats  # (M, M) second moment of the effects, scaled to a contrast of size one
    covariance: Floats  # (M, M) of their noise, likewise
    basis: Floats  # (D, R) x @ basis has unit noise
    inverse_basis: Floats  # (R, D)
    level: Floats  # (K,) each contrast's noise variance in that basis

    @property
    def confounded(self) -> Floats:
        """(D,): the slope of the outcome's noise on the drivers'."""
        return self.basis @ self.basis.T @ self.covariance[:-1, -1]

    @property
    def scale(self) -> Floats:
        """(D,): a unit for each driver."""
        scale = np.sqrt(np.diag(self.covariance + _COLLINEAR * self.spread)[:-1].clip(0))
        return np.where(scale > 0, scale, 1.0)

    def residual_slope(self, b: Floats) -> Floats:
        """(M,): the slope of each metric's noise on that of the residual `effect @ b`."""
        shared = self.covariance @ b
        return shared / (b @ shared + 1e-9 * np.diag(self.covariance) @ b**2 or 1.0)


def whitening(spread: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """W (D, R) such that `x @ W` has unit noise, and its inverse (R, D).

    R counts the directions in which x varies at all. `spread` is the second moment of x: a trace
    of it stands in where there is no noise.
    """
    total = spread + noise
    basis = whitener(total, _COLLINEAR / len(total))
    values, vectors = np.linalg.eigh(basis.T @ noise @ basis)
    root = np.sqrt(values.clip(_COLLINEAR))
    return basis @ vectors / root, (total @ basis @ vectors * root).T


def pool_noise(contrasts: Contrasts) -> PooledNoise:
    weight = pooling_weight(contrasts) / contrasts.count.sum()
    spread, noise = cross(contrasts.effect, weight), contrasts.noise_sum(weight)
    # The means of a constant metric may still differ in their last digits.
    rounding = _ROUNDING * np.abs(contrasts.arms.mean).max(axis=0)
    varies = np.diag(spread + noise) > rounding**2 * np.average(
        contrasts.size, weights=contrasts.count
    )
    spread, noise = spread * outer(varies), noise * outer(varies)
    basis, inverse_basis = whitening(spread[:-1, :-1], noise[:-1, :-1])
    level = moderated_variance(contrasts, np.pad(basis, [(0, 1), (0, 0)])).variance
    return PooledNoise(spread, noise, basis, inverse_basis, level)


def pooling_weight(contrasts: Contrasts) -> Floats:
    """(K,): TSLS weights, but falling to zero where a huge unit would swamp all the rest."""
    return contrasts.weight / variance_excess(contrasts).max(axis=1).clip(1) ** 2


def variance_excess(contrasts: Contrasts) -> Floats:
    """(K, M): above one where a variance is extreme among the experiments."""
    variance = contrasts.noise_variances() * contrasts.size[:, None]
    median, upper = np.sort(variance, axis=0)[(len(variance) - 1) * np.array([2, 3]) // 4]
    # A metric that is constant in most experiments has no usual variance to exceed.
    return variance / np.where(median > 0, _EXTREME * upper, np.inf)
