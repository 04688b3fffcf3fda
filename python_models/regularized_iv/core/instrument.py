"""The instrument: each contrast's posterior mean, given its drivers or a cleaned form of them."""

from dataclasses import dataclass

import numpy as np

from regularized_iv.core.contrasts import Contrasts
from regularized_iv.core.equation import Equation, build_equation
from regularized_iv.core.linalg import normalized
from regularized_iv.core.moments import Floats
from regularized_iv.core.noise import PooledNoise, whitening
from regularized_iv.core.prior import Prior, learn_prior
from regularized_iv.core.variances import Moderated, moderated_variance


@dataclass(frozen=True)
class Instrument:
    prior: Prior
    loadings: Floats  # (M, R) z = effect @ loadings
    z: Floats  # (K, R)
    level: Floats  # (K,) noise variance of z
    membership: Floats  # (K, components)
    mean: Floats  # (K, R)
    shortfall: Floats  # (K,) see `Moderated`
    normality: Floats  # (K,) likewise

    @property
    def strength(self) -> Floats:
        return (self.mean**2).sum(axis=1)

    def jacobian(self, rows: slice) -> Floats:
        """(k, R, R): how `mean` moves with `z`."""
        at = (self.z, self.level, self.membership, self.mean, self.normality)
        return self.prior.jacobian(*(values[rows] for values in at))


def build_instrument(contrasts: Contrasts, noise: PooledNoise, reading: Floats) -> Instrument:
    """`effect @ reading` (M, D) must measure the true driver effects, with noise."""
    basis, inverse_basis = whitening(
        reading.T @ noise.spread @ reading, reading.T @ noise.covariance @ reading
    )
    moderated = moderated_variance(contrasts, reading @ basis)
    level = moderated.level
    prior = learn_prior(contrasts.effect @ reading, level, contrasts.count, basis, inverse_basis)
    loadings = reading @ prior.basis
    z = contrasts.effect @ loadings
    # Stein's lemma needs normal noise only as far as the instrument is curved: temper the curve.
    likelihood = prior.likelihood(z, level) ** moderated.normality[:, None]
    membership = _held_out_membership(contrasts, prior, likelihood)
    mean = prior.mean(z, level, membership)
    # Shrinkage divides by the noise level as far as it shrinks, and the level averages R variances.
    kept = (mean * z).sum(axis=1) / (z**2).sum(axis=1).clip(1e-300)
    shortfall = moderated.shortfall * (1 - kept) / max(z.shape[1], 1)
    return Instrument(prior, loadings, z, level, membership, mean, shortfall, moderated.normality)


def weighted_equation(
    contrasts: Contrasts,
    instrument: Instrument,
    noise: Moderated,
    direct: Floats | float = 0.0,
    growth: float = 0.0,
) -> Equation:
    """The instrument and "is treated", over the residual's variance.

    That is its `noise`, plus `direct` (K,) from direct effects, plus `growth` times the strength.
    """
    variance = noise.variance + direct + growth * instrument.strength
    weight = contrasts.count / variance
    values = weight[:, None] * np.column_stack([instrument.mean, contrasts.treated])
    # With "is treated" partialled out, the slopes can be solved for apart from the intercept.
    overlap = contrasts.treated @ values
    values[:, :-1] -= np.outer(values[:, -1], overlap[:-1] / (overlap[-1] or 1.0))
    shortfall = noise.shortfall * noise.variance / variance + instrument.shortfall

    def jacobian(rows: slice) -> Floats:
        slope = instrument.jacobian(rows)
        of_variance = 2 * growth * instrument.mean[rows, None] @ slope
        in_z = -(values[rows] / variance[rows, None])[:, :, None] * of_variance
        in_z[:, :-1] += weight[rows, None, None] * slope
        return (1 + shortfall[rows, None, None]) * in_z @ instrument.loadings.T

    return build_equation(contrasts, values, variance, jacobian)


def _held_out_membership(contrasts: Contrasts, prior: Prior, likelihood: Floats) -> Floats:
    """Judge each contrast by weights learned from the others: a fluke cannot vouch for itself."""
    claimed = normalized(likelihood * prior.weights)
    others = contrasts.count @ claimed - claimed
    return normalized(likelihood * (others.clip(0) + 0.1 / len(prior.weights)))
