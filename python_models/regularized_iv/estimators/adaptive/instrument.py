"""The instrument: each contrast's posterior mean, given its drivers or a cleaned form of them."""

from dataclasses import dataclass

from regularized_iv.contrasts import Contrasts
from regularized_iv.estimators.adaptive.noise import PooledNoise, whitening
from regularized_iv.estimators.adaptive.prior import Prior, learn_prior, normalized
from regularized_iv.estimators.adaptive.steady import steady_variance
from regularized_iv.moments import Floats


@dataclass(frozen=True)
class Instrument:
    prior: Prior
    loadings: Floats  # (M, R) z = effect @ loadings
    z: Floats  # (K, R)
    level: Floats  # (K,) noise variance of z
    membership: Floats  # (K, components)
    mean: Floats  # (K, R)
    shortfall: Floats  # (K,) see `Steady`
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
    basis, unbasis = whitening(
        reading.T @ noise.spread @ reading, reading.T @ noise.covariance @ reading
    )
    steady = steady_variance(contrasts, reading @ basis)
    level = steady.level
    prior = learn_prior(contrasts.effect @ reading, level, contrasts.count, basis, unbasis)
    loadings = reading @ prior.basis
    z = contrasts.effect @ loadings
    # Stein's lemma needs normal noise only as far as the instrument is curved: temper the curve.
    likelihood = prior.likelihood(z, level) ** steady.normality[:, None]
    membership = _held_out_membership(contrasts, prior, likelihood)
    mean = prior.mean(z, level, membership)
    # Shrinkage divides by the noise level as far as it shrinks, and the level averages R variances.
    kept = (mean * z).sum(axis=1) / (z**2).sum(axis=1).clip(1e-300)
    shortfall = steady.shortfall * (1 - kept) / max(z.shape[1], 1)
    return Instrument(prior, loadings, z, level, membership, mean, shortfall, steady.normality)


def _held_out_membership(contrasts: Contrasts, prior: Prior, likelihood: Floats) -> Floats:
    """Judge each contrast by weights learned from the others: a fluke cannot vouch for itself."""
    claimed = normalized(likelihood * prior.weights)
    others = contrasts.count @ claimed - claimed
    return normalized(likelihood * (others.clip(0) + 0.1 / len(prior.weights)))
