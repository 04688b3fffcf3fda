"""How far past experiments truly moved the drivers in each direction, in units of noise."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh
from scipy.special import chdtri

from regularized_iv.decisions.effects import Effects
from regularized_iv.linalg import cross, diagonals, outer, scales
from regularized_iv.moments import Flags, Floats

# Gives a trace of noise to directions that have none, such as that of a constant driver.
_TRACE = 1e-6
_FAMILIAR_SHARE = 0.99
_CHANCE = 0.001


@dataclass(frozen=True)
class Spread:
    """In `x @ basis`, typical noise is the identity and true effects are uncorrelated."""

    unit: Floats  # (D,) a typical effect's standard error
    basis: Floats  # (D, D)
    unbasis: Floats  # (D, D) its inverse
    signal: Floats  # (D,) mean square of true effects along each column of the basis
    past: Floats  # (N, D) the effects in the basis
    level: Floats  # (N,) their noise variance

    def levels(self, effects: Effects) -> Floats:
        return _levels(effects.variance[:, : len(self.unit)], self.unit)

    def kept(self, level: Floats) -> Floats:
        """(N, D): the share of each coordinate that linear shrinkage keeps."""
        return self.signal / (self.signal + level[:, None])

    def strength(self, x: Floats, level: Floats) -> Floats:
        """(N,): the expected squared length of the true effects behind `x`."""
        kept = self.kept(level)
        return ((kept * (x @ self.basis)) ** 2 + kept * level[:, None]).sum(axis=1)

    def is_extrapolation(self, x: Floats, level: Floats) -> Flags:
        """Whether each change is further out than nearly all past effects, and not by chance."""
        past = self._distance(self.past, self.level)
        limit = max(np.quantile(past, _FAMILIAR_SHARE), chdtri(len(self.unit), _CHANCE))
        return self._distance(x @ self.basis, level) > limit

    def _distance(self, z: Floats, level: Floats) -> Floats:
        return (z**2 / (self.signal + level[:, None])).sum(axis=1)


def measure_spread(effects: Effects) -> Spread:
    """From one or more effects on the drivers and the outcome."""
    x, variance = effects.value[:, :-1], effects.variance[:, :-1]
    unit = scales(np.diag(np.median(variance, axis=0) + _TRACE * (x**2 + variance).mean(axis=0)))
    level = _levels(variance, unit)
    weight = 1 / (1 + level) ** 2
    weight /= weight.sum()
    noise = effects.noise_sum(weight, weight)[:-1, :-1] / outer(unit)
    observed = cross(x / unit, weight)
    shape = noise / (weight @ level)
    # Rounded or filled-in covariances can be slightly impossible.
    deficit = -np.linalg.eigvalsh(shape).min(initial=0)
    shape += np.diag(deficit + _TRACE * (1 + diagonals(observed)))
    signal, vectors = eigh(observed - noise, shape)
    basis = vectors / unit[:, None]
    # No direction is known to be unmoved more exactly than this.
    floor = np.sqrt(((weight * level) ** 2).sum() / 2)
    return Spread(unit, basis, vectors.T @ shape * unit, signal.clip(floor), x @ basis, level)


def _levels(variance: Floats, unit: Floats) -> Floats:
    return (variance / unit**2).mean(axis=1).clip(_TRACE)
