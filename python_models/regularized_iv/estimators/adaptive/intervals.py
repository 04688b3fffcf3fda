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
    """At t from the estimate, with the other directions profiled out, the score is
    `offset - slope * t` and its variance is `variance - 2 * cross * t + curve * t**2`.

    A bias, of known sign, may have moved the score by anything up to `bias`. All are (N,).
    """

    offset: Floats
    slope: Floats
    variance: Floats
    cross: Floats
    curve: Floats
    bias: Floats
    df: Floats

    def p_value(self, t: Floats) -> Floats:
        score = self.offset - self.slope * t
        nearest = np.abs(score - self.bias / 2) - np.abs(self.bias / 2)
        variance = self.variance - 2 * self.cross * t + self.curve * t**2
        return 2 * stdtr(self.df, -nearest.clip(0) / np.sqrt(variance.clip(1e-300)))

    def interval(self, confidence_level: float) -> tuple[Floats, Floats]:
        """The ends of the set of t that is not rejected (Fieller), infinite if it is unbounded."""
        critical = stdtrit(self.df, (1 + confidence_level) / 2) ** 2
        leading = self.slope**2 - critical * self.curve
        leading = np.where(leading > 0, leading, np.nan)
        offset = np.array([self.offset, self.offset - self.bias])
        middle = self.slope * offset - critical * self.cross
        half = np.sqrt((middle**2 - leading * (offset**2 - critical * self.variance)).clip(0))
        lower, upper = (middle - half).min(0) / leading, (middle + half).max(0) / leading
        return np.where(leading > 0, lower, -np.inf), np.where(leading > 0, upper, np.inf)


def score_test(
    solution: Solution, changes: Floats, variance: Floats, df: Floats, bias: Floats
) -> ScoreTest:
    """For each row of `changes` (N, D + 1) times the coefficients."""
    equation, moved = solution.equation, solution.is_moved
    spread = solution.directions[:, moved] / solution.strength[moved]
    path = changes[:, :-1] @ spread @ spread.T
    path /= (path * changes[:, :-1]).sum(axis=1, keepdims=True).clip(1e-300)
    path = np.pad(path, [(0, 0), (0, 2)])
    rows, b = changes @ solution.inverse, np.tile(solution.vector, (len(changes), 1))
    offset, slope = ((rows @ equation.total * side).sum(axis=1) for side in (b, path))
    curve = equation.noise_covariance(rows, path, path).clip(0)
    return ScoreTest(
        offset, slope, variance, equation.noise_covariance(rows, b, path), curve, bias, df
    )


def is_identified(solution: Solution, changes: Floats) -> Flags:
    """Whether each change of the drivers (N, D) lies along directions that experiments moved."""
    scale, unmoved = solution.noise.scale, ~solution.is_moved
    standard = changes / scale

    def inside(directions: Floats) -> Floats:
        return ((standard @ np.linalg.qr(scale[:, None] * directions)[0]) ** 2).sum(axis=1)

    length = (standard**2).sum(axis=1)
    varies = inside(solution.directions) >= (1 - 1e-6) * length
    # With no contrast to spare, a direction is unmoved for want of data, not for want of effects.
    limit = _MOST_UNMOVED if solution.residual_df >= unmoved.sum() else _FALSE_ALARMS
    mostly_moved = inside(solution.directions[:, unmoved]) <= limit * length
    along, chance = solution.unmoved_part(changes)
    return varies & mostly_moved & (along <= chance * chdtri(unmoved.sum() or 1, _FALSE_ALARMS))
