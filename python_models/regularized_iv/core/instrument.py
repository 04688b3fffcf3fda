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
    centre: Floats  # (K, R) or (K, 1) of the prior, which describes `z - centre`

    @property
    def strength(self) -> Floats:
        return (self.mean**2).sum(axis=1)

    def jacobian(self, rows: slice) -> Floats:
        """(k, R, R): how `mean` moves with `z`."""
        z, mean = (values[rows] - self.centre[rows] for values in (self.z, self.mean))
        at = z, self.level[rows], self.membership[rows], mean, self.normality[rows]
        return self.prior.jacobian(*at)


def build_instrument(contrasts: Contrasts, noise: PooledNoise, reading: Floats) -> Instrument:
    """`effect @ reading` (M, D) must measure the true driver effects, with noise."""
    basis, inverse_basis = whitening(
        reading.T @ noise.spread @ reading, reading.T @ noise.covariance @ reading
    )
    moderated = moderated_variance(contrasts, reading @ basis)
    level = moderated.level
    known = contrasts.arms.expected
    expected = 0.0 if known is None else contrasts.compare(known[:, :-1])
    x = contrasts.effect @ reading - expected
    prior = learn_prior(x, level, contrasts.count, basis, inverse_basis)
    loadings = reading @ prior.basis
    centre = np.zeros((len(x), 1)) if known is None else np.dot(expected, prior.basis)
    z = contrasts.effect @ loadings - centre
    # Stein's lemma needs normal noise only as far as the instrument is curved: temper the curve.
    likelihood = prior.likelihood(z, level) ** moderated.normality[:, None]
    membership = _held_out_membership(contrasts, prior, likelihood)
    mean = prior.mean(z, level, membership)
    # Shrinkage divides by the noise level as far as it shrinks, and the level averages R variances.
    kept = (mean * z).sum(axis=1) / (z**2).sum(axis=1).clip(1e-300)
    shortfall = moderated.shortfall * (1 - kept) / max(z.shape[1], 1)
    z, mean, normality = z + centre, mean + centre, moderated.normality
    return Instrument(prior, loadings, z, level, membership, mean, shortfall, normality, centre)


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
