"""Which combinations of the slopes are identified, and intervals that invert a score test."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, stdtr, stdtrit

from regularized_iv.estimators.adaptive.solve import Solution
from regularized_iv.moments import Flags, Floats

_MOST_UNMOVED = 0.25
_FALSE_ALARMS = 0.001


@dataclass(frozen=True)
class ScoreTest:
    """The test of a value t away from the estimate, with the other directions profiled out.

    The score is `offset - slope * t`, and its variance `variance - 2 * cross * t + curve * t**2`.
    The offset is a range, which holds zero and any bias that may have gone undetected.
    """

    offsets: Floats  # (2, N) least and greatest
    slope: Floats  # (N,), like the rest
    variance: Floats
    cross: Floats
    curve: Floats
    df: Floats

    def p_value(self, t: Floats) -> Floats:
        score = np.clip(0, *(self.offsets - self.slope * t))
        variance = self.variance - 2 * self.cross * t + self.curve * t**2
        return 2 * stdtr(self.df, -np.abs(score) / np.sqrt(variance.clip(1e-300)))

    def interval(self, confidence_level: float) -> tuple[Floats, Floats]:
        """The ends of the set of t that is not rejected (Fieller), infinite if it is unbounded."""
        critical = stdtrit(self.df, (1 + confidence_level) / 2) ** 2
        leading = self.slope**2 - critical * self.curve
        leading = np.where(leading > 0, leading, np.nan)
        middle = self.slope * self.offsets - critical * self.cross
        half = np.sqrt((middle**2 - leading * (self.offsets**2 - critical * self.variance)).clip(0))
        lower, upper = (middle - half).min(0) / leading, (middle + half).max(0) / leading
        return np.where(leading > 0, lower, -np.inf), np.where(leading > 0, upper, np.inf)


def score_test(
    solution: Solution, changes: Floats, variance: Floats, df: Floats, bias: Floats
) -> ScoreTest:
    """For each row of `changes` (N, D + 1) times the coefficients."""
    equation, moved = solution.equation, solution.is_moved
    spread = solution.directions[:, moved] / solution.strength[moved]
    along = changes[:, :-1] @ spread
    # As the tested value moves by one, the other slopes follow by their regression on it.
    path = along / (along**2).sum(axis=1, keepdims=True).clip(1e-300) @ spread.T
    path = np.pad(path, [(0, 0), (0, 2)])
    rows, b = changes @ solution.inverse, np.tile(solution.vector, (len(changes), 1))
    ridge, slope = ((rows @ equation.total * side).sum(axis=1) for side in (b, path))
    offsets = np.sort([0 * ridge, ridge, ridge - bias], axis=0)[::2]
    curve = equation.noise_covariance(rows, path, path).clip(0)
    # Cauchy-Schwarz, which rounding or supplied covariances can break.
    limit = np.sqrt(variance * curve)
    cross = equation.noise_covariance(rows, b, path).clip(-limit, limit)
    return ScoreTest(offsets, slope, variance, cross, curve, df)


def is_identified(solution: Solution, changes: Floats) -> Flags:
    """Whether each change of the drivers (N, D) lies along directions that experiments moved."""
    noise, unmoved = solution.noise, ~solution.is_moved
    standard = changes / noise.scale
    length = np.linalg.norm(standard, axis=1)
    impossible = (changes - changes @ noise.basis @ noise.unbasis) / noise.scale
    varies = np.linalg.norm(impossible, axis=1) <= 1e-3 * length
    span = np.linalg.qr(noise.scale[:, None] * solution.directions[:, unmoved])[0]
    # With no contrast to spare, a direction is unmoved for want of data, not for want of effects.
    limit = _MOST_UNMOVED if solution.residual_df >= unmoved.sum() else _FALSE_ALARMS
    mostly_moved = ((standard @ span) ** 2).sum(axis=1) <= limit * length**2
    along, chance = solution.unmoved_part(changes)
    return varies & mostly_moved & (along <= chance * chdtri(unmoved.sum() or 1, _FALSE_ALARMS))
