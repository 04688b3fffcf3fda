"""Solve an equation, and say which changes of the drivers the solution can speak for."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import chdtri

from regularized_iv.core.equation import Equation
from regularized_iv.core.linalg import is_in_span, whitener
from regularized_iv.core.moments import Flags, Floats
from regularized_iv.core.noise import PooledNoise, pool_noise

# The first-stage z-score that a direction needs. About 3% of A/A collections reach it, since the
# instrument is chosen on the same data.
_MOVED = 2.2
# The largest share of a change's squared length that may lie along unmoved directions.
_MOST_UNMOVED = 0.25
_FALSE_ALARMS = 0.001

# Which directions to solve in. `all` is the exact solution, and the other two add a ridge.
# `plausible` takes every direction with any sign of movement, as a pilot fit should.
Directions = Literal["all", "plausible", "moved"]


@dataclass(frozen=True)
class Solution:
    equation: Equation
    noise: PooledNoise
    coefficients: Floats  # (D + 1,) slopes, then the treated intercept
    inverse: Floats  # (D + 1, R + 1) change in the coefficients per unit of the equation
    directions: Floats  # (D, R) columns, of unit noise
    strength: Floats  # (R,) how far experiments moved each, in units of that noise
    is_moved: Flags  # (R,)
    is_exact: bool

    @property
    def vector(self) -> Floats:
        """(-slopes, 1, -intercept)."""
        return np.insert(-self.coefficients, -1, 1.0)

    @property
    def residual(self) -> Floats:
        return self.equation.regressors @ self.vector

    @property
    def residual_df(self) -> int:
        used = self.is_moved.sum() + self.equation.instrument[:, -1].any()
        return max(round(self.equation.contrasts.count.sum() - used), 0)

    @cached_property
    def pulls(self) -> Floats:
        """(parts, D + 1): each part's share of the error in the coefficients."""
        return self.equation.terms @ self.vector @ self.inverse.T

    def loading(self, changes: Floats) -> Floats:
        """(K, N): how `changes` (N, D + 1) times the coefficients move with each outcome effect."""
        return self.equation.instrument @ (changes @ self.inverse).T

    def unmoved_part(self, changes: Floats) -> tuple[Floats, Floats]:
        """Each change's (N, D) squared length along unmoved directions, and its level by chance.

        Noise turns an unmoved direction toward the moved ones. The level is for one direction.
        """
        along, moved = (changes @ self.directions) ** 2, self.is_moved
        return along[:, ~moved].sum(axis=1), along[:, moved] @ self.strength[moved] ** -2.0

    def is_identified(self, changes: Floats) -> Flags:
        """Whether each change (N, D) lies along directions that experiments moved."""
        scale, unmoved = self.noise.scale, ~self.is_moved
        is_seen = is_in_span(changes, self.noise.spread[:-1, :-1], scale)
        if self.is_exact:
            return is_seen
        span = np.linalg.qr(scale[:, None] * self.directions[:, unmoved])[0]
        standard = changes / scale
        # With no contrast to spare, a direction is unmoved for want of data, not of effects.
        limit = _MOST_UNMOVED if self.residual_df >= unmoved.sum() else _FALSE_ALARMS
        is_mostly_moved = ((standard @ span) ** 2).sum(axis=1) <= limit * (standard**2).sum(axis=1)
        along, chance = self.unmoved_part(changes)
        is_chance = along <= chance * chdtri(unmoved.sum() or 1, _FALSE_ALARMS)
        return is_seen & is_mostly_moved & is_chance


def solve(
    equation: Equation, use: Directions = "all", noise: PooledNoise | None = None
) -> Solution:
    """Unused directions stay at the observational slope, toward which the ridge also pulls.

    The ridge plays the part of Fuller's (1977) constant: it gives the estimate finite moments.
    """
    noise = noise or pool_noise(equation.contrasts)
    total, basis = equation.total, noise.basis
    whiten = _row_whitening(equation, noise)
    left, values, right = np.linalg.svd(whiten @ total[:-1, :-2] @ basis)
    # With fewer equations than directions, the rest have no strength.
    rank, strength = len(values), np.pad(values, (0, len(right) - len(values)))
    rows = np.pad(left.T[:rank] @ whiten, [(0, len(right) - rank), (0, 0)])
    directions = basis @ right.T
    if use == "all":
        is_moved, ridge = strength > np.finfo(float).eps * strength.max(initial=0), 0.0
    else:
        score = _first_stage_scores(equation, rows, directions, strength)
        is_moved = _moved(score) if use == "moved" else score > 0
        # Inverting a noisy matrix errs away from the observational slope, more with more drivers.
        ridge = min(1.2 + 0.3 * len(strength), 3.5)
    gain = strength / np.where(is_moved, strength**2 + ridge, np.inf)

    inverse = np.zeros((len(basis) + 1, len(total)))
    inverse[:-1, :-1] = directions * gain @ rows
    if total[-1, -1] > 0:
        inverse[-1] = (np.eye(len(total))[-1] - total[-1, :-2] @ inverse[:-1]) / total[-1, -1]
    start = np.append(noise.confounded, 0.0)
    coefficients = start + inverse @ total @ np.insert(-start, -1, 1.0)
    return Solution(
        equation, noise, coefficients, inverse, directions, strength, is_moved, use == "all"
    )


def _row_whitening(equation: Equation, noise: PooledNoise) -> Floats:
    """Combine the slopes' equations so that noise in the drivers gives each a variance of one."""
    contrasts, values = equation.contrasts, equation.instrument[:, :-1]
    variance = values.T * (noise.level / contrasts.count) @ values
    correction = (values.T @ contrasts.x - equation.total[:-1, :-2]) @ noise.basis
    variance += correction @ correction.T / (contrasts.count.sum() * len(correction))
    return whitener(variance).T


def _first_stage_scores(
    equation: Equation, rows: Floats, directions: Floats, strength: Floats
) -> Floats:
    """z-scores for each direction's true spread: negative where effects vary less than noise."""
    padded, vectors = np.pad(rows, [(0, 0), (0, 1)]), np.pad(directions.T, [(0, 0), (0, 2)])
    variance = equation.noise_covariance(padded, vectors, vectors)
    observed = ((equation.instrument @ padded.T) * (equation.regressors @ vectors.T)).sum(0)
    return np.sign(observed) * strength / np.sqrt(variance.clip(1e-12))


def _moved(score: Floats) -> Flags:
    """A rank test from the weakest direction up; the bar rises as the best of several flukes."""
    order = np.argsort(score)
    passes = score[order] > _MOVED + 1.4 * (np.sqrt(np.arange(1, len(score) + 1)) - 1)
    return np.logical_or.accumulate(passes)[np.argsort(order)]
