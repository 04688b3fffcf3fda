"""The pooled shape of the noise, which sets the units in which directions are compared."""

from dataclasses import dataclass

import numpy as np

from regularized_iv.contrasts import Contrasts
from regularized_iv.estimators.adaptive.steady import steady_variance
from regularized_iv.moments import Floats

_COLLINEAR = 1e-8
_ROUNDING = 1e-13


@dataclass(frozen=True)
class PooledNoise:
    spread: Floats  # (M, M) second moment of the effects, scaled to a contrast of size one
    covariance: Floats  # (M, M) of their noise, likewise
    basis: Floats  # (D, R) x @ basis has unit noise
    unbasis: Floats  # (R, D) the way back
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
    """W (D, R) such that `x @ W` has unit noise, and the way back (R, D).

    R counts the directions in which x varies at all. `spread` is the second moment of x: a trace
    of it stands in where there is no noise.
    """
    total = spread + noise
    scale = np.sqrt(np.diag(total).clip(0))
    inverse = np.divide(1, scale, out=np.zeros_like(scale), where=scale > 0)
    values, vectors = np.linalg.eigh(total * np.outer(inverse, inverse))
    varies = values > _COLLINEAR
    basis = inverse[:, None] * vectors[:, varies] / np.sqrt(values[varies])
    values, vectors = np.linalg.eigh(basis.T @ noise @ basis)
    root = np.sqrt(values.clip(_COLLINEAR))
    return basis @ vectors / root, (total @ basis @ vectors * root).T


def pool_noise(contrasts: Contrasts) -> PooledNoise:
    weight = contrasts.weight / contrasts.count.sum()
    spread, noise = contrasts.effect.T * weight @ contrasts.effect, contrasts.noise_sum(weight)
    # The means of a constant metric may still differ in their last digits.
    rounding = _ROUNDING * np.abs(contrasts.arms.mean).max(axis=0)
    varies = np.diag(spread + noise) > rounding**2 * weight.sum()
    spread, noise = spread * np.outer(varies, varies), noise * np.outer(varies, varies)
    basis, unbasis = whitening(spread[:-1, :-1], noise[:-1, :-1])
    level = steady_variance(contrasts, np.pad(basis, [(0, 1), (0, 0)])).variance
    return PooledNoise(spread, noise, basis, unbasis, level)
