"""How far past experiments truly moved the drivers in each direction, in units of noise."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import null_space
from scipy.special import chdtri

from regularized_iv.core.linalg import scales
from regularized_iv.core.moments import Flags, Floats
from regularized_iv.core.prior import Prior, fit_prior
from regularized_iv.decisions.effects import Effects

# Gives a unit to a driver that has no noise.
_TRACE = 1e-6
_FAMILIAR_SHARE = 0.99
_CHANCE = 0.001


@dataclass(frozen=True)
class Spread:
    """In `x @ prior.basis`, noise is spherical and true effects are uncorrelated."""

    prior: Prior  # a single normal
    unit: Floats  # (D,) a typical effect's standard error
    past: Floats  # (N, D) the effects
    level: Floats  # (N,) their noise variance in the basis

    @property
    def constant(self) -> Floats:
        """(D, D - R): the combinations of the drivers that never varied."""
        return null_space(self.prior.inverse_basis / self.unit) / self.unit[:, None]

    def levels(self, effects: Effects) -> Floats:
        drivers = slice(len(self.unit))
        return self.prior.levels(effects.noise()[:, drivers, drivers])

    def kept(self, level: Floats) -> Floats:
        """(N, R): the share of each coordinate that shrinkage keeps."""
        return self.prior.kept(1.0, level)

    def weights(self, beta: Floats, level: Floats) -> Floats:
        """(N, D): at each level, `weights @ x` is the best linear guess of `beta @ true x`."""
        return (beta @ self.prior.inverse_basis.T * self.kept(level)) @ self.prior.basis.T

    def strength(self, x: Floats, level: Floats) -> Floats:
        """(N,): the expected squared length of the true effects behind `x`."""
        kept = self.kept(level)
        return ((kept * (x @ self.prior.basis)) ** 2 + kept * level[:, None]).sum(axis=1)

    def is_extrapolation(self, x: Floats, level: Floats) -> Flags:
        """Whether each change is further out than nearly all past effects, and not by chance."""
        past = self._distance(self.past, self.level)
        limit = max(np.quantile(past, _FAMILIAR_SHARE), chdtri(len(self.unit), _CHANCE))
        return self._distance(x, level) > limit

    def _distance(self, x: Floats, level: Floats) -> Floats:
        return ((x @ self.prior.basis) ** 2 / (self.prior.shape + level[:, None])).sum(axis=1)


def measure_spread(effects: Effects) -> Spread:
    """From one or more effects on the drivers and the outcome."""
    x, variance = effects.value[:, :-1], effects.variance[:, :-1]
    unit = scales(np.diag(np.median(variance, axis=0) + _TRACE * (x**2 + variance).mean(axis=0)))
    noise = effects.noise()[:, :-1, :-1]
    prior = fit_prior(x, noise, normal=True)
    return Spread(prior, unit, x, prior.levels(noise))
