"""The instrument: each contrast's posterior mean, given its drivers or a cleaned form of them."""

from dataclasses import dataclass

from regularized_iv.contrasts import Contrasts
from regularized_iv.estimators.adaptive.noise import PooledNoise, steady_variance, whitening
from regularized_iv.estimators.adaptive.prior import Prior, learn_prior, normalized
from regularized_iv.moments import Floats


@dataclass(frozen=True)
class Instrument:
    prior: Prior
    loadings: Floats  # (M, R) z = effect @ loadings
    z: Floats  # (K, R)
    level: Floats  # (K,) noise variance of z
    membership: Floats  # (K, components)
    mean: Floats  # (K, R)

    @property
    def strength(self) -> Floats:
        return (self.mean**2).sum(axis=1)

    def jacobian(self, rows: slice) -> Floats:
        """(k, R, R): how `mean` moves with `z`."""
        level = self.level[rows]
        covariance = self.prior.covariance(
            self.z[rows], level, self.membership[rows], self.mean[rows]
        )
        covariance /= level[:, None, None]
        return covariance


def build_instrument(contrasts: Contrasts, noise: PooledNoise, reading: Floats) -> Instrument:
    """`effect @ reading` (M, D) must measure the true driver effects, with noise."""
    basis, unbasis = whitening(
        reading.T @ noise.spread @ reading, reading.T @ noise.covariance @ reading
    )
    level = steady_variance(contrasts, reading @ basis)
    prior = learn_prior(contrasts.effect @ reading, level, contrasts.count, basis, unbasis)
    loadings = reading @ prior.basis
    z = contrasts.effect @ loadings
    membership = _held_out_membership(contrasts, prior, prior.likelihood(z, level))
    return Instrument(prior, loadings, z, level, membership, prior.mean(z, level, membership))


def _held_out_membership(contrasts: Contrasts, prior: Prior, likelihood: Floats) -> Floats:
    """Judge each contrast by weights learned from the others: a fluke cannot vouch for itself."""
    claimed = normalized(likelihood * prior.weights)
    others = contrasts.count @ claimed - claimed
    return normalized(likelihood * (others.clip(0) + 0.1 / len(prior.weights)))
