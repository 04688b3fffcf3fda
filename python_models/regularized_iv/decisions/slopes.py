"""The coefficients that predictions rest on, and the directions in which they are not known."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, ndtri

from regularized_iv.analysis import Effect, Fit
from regularized_iv.core.linalg import ratio, square_root
from regularized_iv.core.moments import Flags, Floats
from regularized_iv.decisions.effects import Effects
from regularized_iv.decisions.spread import Spread

_CHANCE = 0.001


@dataclass(frozen=True)
class Slopes:
    """The coefficients of `x @ basis`."""

    effect: Effect
    basis: Floats  # (D, R)
    unknown: Floats  # (D, U) the combinations of the drivers that have no coefficient
    is_bounded: bool  # the intervals are bounds for missing covariances
    z: float  # the normal quantile of an interval's end

    @property
    def beta(self) -> Floats:
        """(D,): zero along the directions that are not identified."""
        return self.basis @ np.nan_to_num(self.effect.estimate)

    @property
    def errors(self) -> Floats:
        """(D, R): independent errors in `beta`, enlarged to each interval's longer side."""
        std_error = (not self.is_bounded) * interval_reach(self.effect) / self.z
        return self.basis * std_error @ square_root(np.nan_to_num(self.effect.correlation))

    @property
    def can_predict(self) -> bool:
        return bool(self.effect.identified.any() and np.isfinite(interval_reach(self.effect)).all())

    def worst_error(self, x: Floats) -> Floats:
        """(N,): that of `x @ beta` from missing covariances. It is bias, so its parts add up."""
        return self.is_bounded * np.abs(x @ self.basis) @ interval_reach(self.effect)

    def is_blind(self, effects: Effects, is_new: Flags) -> Flags:
        """Whether each arm visibly moved the drivers in a direction that is not identified.

        Faint moves count as direct effects, which holds only for arms like those in the fit. So
        the arms outside it are also judged together.
        """
        directions = self.unknown.T
        blind = np.zeros(len(effects), dtype=bool)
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


def interval_reach(effect: Effect) -> Floats:
    """Each interval's longer side; zero where there is no estimate."""
    reach = np.maximum(effect.ci_upper - effect.estimate, effect.estimate - effect.ci_lower)
    return np.where(effect.identified, reach, 0)


def usable_slopes(fit: Fit, spread: Spread) -> Slopes:
    """Drivers that always move together have no coefficients, but their common direction has."""
    effect, basis = fit.coefficients, np.eye(len(fit.settings.drivers))
    unknown = basis[:, ~effect.identified]
    if not fit.is_bounded and not effect.identified.all():
        rotated = fit.effect(spread.prior.inverse_basis)
        if rotated.identified.sum() > effect.identified.sum():
            effect, basis = rotated, spread.prior.basis
            unknown = np.hstack([basis[:, ~effect.identified], spread.constant])
    z = float(ndtri((1 + fit.settings.confidence_level) / 2))
    return Slopes(effect, basis, unknown, fit.is_bounded, z)
