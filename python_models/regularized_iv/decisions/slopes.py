"""The coefficients that predictions rest on, and the directions in which they are not known."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, ndtri

from regularized_iv.decisions.effects import Effects
from regularized_iv.decisions.spread import Spread
from regularized_iv.estimators.estimate import NOISE_UNKNOWN, NOT_IDENTIFIED, OK, WEAK, Estimate
from regularized_iv.fitted import Fitted
from regularized_iv.linalg import outer, ratio, scales
from regularized_iv.moments import Flags, Floats, Labels

STATUSES = (OK, WEAK, NOISE_UNKNOWN, NOT_IDENTIFIED)
_CHANCE = 0.001


@dataclass(frozen=True)
class Slopes:
    """An estimate of the coefficients of `x @ basis`."""

    estimate: Estimate
    basis: Floats  # (D, D)
    z: float  # the normal quantile of an interval's end

    @property
    def beta(self) -> Floats:
        """(D,): zero along the directions that are not identified."""
        return self.basis @ np.where(self.estimate.identified, self.estimate.beta, 0)

    @property
    def status(self) -> str:
        """Of a prediction, which is at best weak if it leaves a direction out."""
        statuses = self.estimate.status
        known = statuses[self.estimate.identified]
        if not len(known):
            return NOT_IDENTIFIED
        return gravest(np.append(known, OK if len(known) == len(statuses) else WEAK))

    @property
    def covariance(self) -> Floats:
        """(D, D): of `beta`, enlarged to match the longer side of each interval."""
        sampled = np.where(self.estimate.status == NOISE_UNKNOWN, 0, self._reach / self.z)
        factor = sampled / scales(self.estimate.covariance)
        return self.basis @ (self.estimate.covariance * outer(factor)) @ self.basis.T

    def worst_error(self, x: Floats) -> Floats:
        """(N,): that of `x @ beta` from missing covariances. It is bias, so its parts add up."""
        reach = np.where(self.estimate.status == NOISE_UNKNOWN, self._reach, 0)
        return np.abs(x @ self.basis) @ reach

    def is_blind(self, effects: Effects, is_new: Flags) -> Flags:
        """Whether each arm visibly moved the drivers in a direction that is not identified.

        Faint moves count as direct effects, which holds only for arms like those in the fit. So
        the arms outside it are also judged together.
        """
        directions = self.basis[:, ~self.estimate.identified].T
        blind = np.full(len(effects), len(directions) == len(self.basis))
        for direction in directions:
            noise = effects.noise_between(direction, direction).clip(0)
            rounding = (1e-6 * np.abs(effects.value) @ np.abs(direction)) ** 2
            squares = ratio((effects.value @ direction) ** 2, noise + rounding)
            chance = _CHANCE / len(directions)
            is_clear = squares > chdtri(1, chance)
            old, new = squares[~is_clear & ~is_new], squares[~is_clear & is_new]
            usual = max(1, old.sum() / max(len(old), 1))
            blind |= is_clear | (is_new & (new.sum() > usual * chdtri(max(len(new), 1), chance)))
        return blind

    @property
    def _reach(self) -> Floats:
        estimate = self.estimate
        reach = np.maximum(estimate.ci_upper - estimate.beta, estimate.beta - estimate.ci_lower)
        return np.where(estimate.identified, reach, 0)


def usable_slopes(fitted: Fitted, spread: Spread) -> Slopes:
    """Drivers that always move together have no coefficients, but their common direction has."""
    estimate, basis = fitted.estimate("adaptive"), np.eye(len(fitted.drivers))
    if fitted.adaptive is not None and fitted.unknown is None and not estimate.identified.all():
        rotated = fitted.adaptive.combine(spread.unbasis)
        if rotated.identified.sum() > estimate.identified.sum():
            estimate, basis = rotated, spread.basis
    return Slopes(estimate, basis, float(ndtri((1 + fitted.confidence_level) / 2)))


def gravest(statuses: Labels | list[str]) -> str:
    return max(statuses, key=STATUSES.index, default=OK)
