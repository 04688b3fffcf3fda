"""Standard errors, and intervals that invert a score test (Fieller's theorem).

Moving one coefficient a distance t from its estimate, with the others refitted, gives a score of
-t whose variance is `variance + 2 tilt t + curve t^2`. With no tilt or curve this is Wald's test.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr, stdtrit

from regularized_iv.contrasts import Contrasts
from regularized_iv.estimators.estimate import NOT_IDENTIFIED, OK, WEAK, Estimate
from regularized_iv.estimators.linear import Equation, Solution, noise_forms
from regularized_iv.linalg import outer, ratio, scales
from regularized_iv.moments import Floats

# How many standard errors a driver's true spread must stand above zero for the status ok.
STRONG = 4.0


@dataclass(frozen=True)
class ScoreTest:
    """The more cautious of two tests: by the clusters' residuals, and by sampling noise alone."""

    variance: Floats  # (2, P)
    df: Floats  # (2, P)
    tilt: Floats | float = 0.0
    curve: Floats | float = 0.0

    def reach(self, confidence_level: float, side: int) -> Floats:
        """How far the interval extends on one side, -1 or 1."""
        critical = stdtrit(self.df, (1 + confidence_level) / 2) ** 2
        leading, middle = 1 - critical * self.curve, side * critical * self.tilt
        root = np.sqrt((middle**2 + leading * critical * self.variance).clip(0))
        return np.where(leading > 0, ratio(middle + root, leading), np.inf).max(axis=0)

    def p_value(self, t: Floats) -> Floats:
        """Two rays are reported as the whole line, so this is at least the p-value at infinity."""
        variance = self.variance + 2 * self.tilt * t + self.curve * t**2
        squared = np.minimum(ratio(t**2, variance.clip(0)), ratio(1.0, self.curve))
        return 2 * stdtr(self.df, -np.sqrt(squared)).max(axis=0)


def infer(
    equation: Equation, confidence_level: float, tilt: Floats | float = 0, curve: Floats | float = 0
) -> Estimate:
    covariance, test = wald_test(equation)
    test = replace(test, tilt=tilt, curve=curve)
    pulls = equation.pulls(equation.contrasts.experiment, power=1)
    estimate = conclude(equation.solution, covariance, test, confidence_level)
    return replace(estimate, without=equation.solution.beta - pulls)


def conclude(
    solution: Solution, covariance: Floats, test: ScoreTest, confidence_level: float
) -> Estimate:
    beta, std_error = solution.beta, np.sqrt(test.variance.max(axis=0))
    lower, upper = (beta + side * test.reach(confidence_level, side) for side in (-1, 1))
    is_strong = (test.curve * STRONG**2 <= 1) & np.isfinite(upper)
    status = np.where(solution.identified, np.where(is_strong, OK, WEAK), NOT_IDENTIFIED)
    return Estimate(
        beta=beta,
        covariance=covariance * outer(std_error / scales(covariance)),
        ci_lower=lower,
        ci_upper=upper,
        p_value=test.p_value(-beta),
        status=status.astype(object),
    )


def wald_test(equation: Equation) -> tuple[Floats, ScoreTest]:
    """A covariance matrix to take correlations from, and the test."""
    pulls, sampling = equation.pulls(equation.group, power=0.5), equation.sampling_covariance()
    clustered = pulls.T @ pulls
    spare = len(pulls) - len(sampling)
    df = np.maximum(equation.effective_groups() - 1, np.clip(spare, 1, 4))
    unit_df = np.full(len(df), within_df(equation.contrasts))
    variance = np.array([np.diag(clustered), np.diag(sampling)])
    return clustered + sampling, ScoreTest(variance, np.array([df, unit_df]))


def within_df(contrasts: Contrasts) -> float:
    """Degrees of freedom of the variances. Standard errors of effect estimates count as exact."""
    return float(np.nan_to_num(contrasts.arms.n - 1, nan=1e9).sum())


def refit_directions(solution: Solution) -> Floats:
    """(P, M): how b changes as each coefficient rises by one and the others are refitted."""
    inverse = solution.inverse
    own = np.diag(inverse)[:, None]
    return np.pad(-inverse.T / np.where(own == 0, 1, own), [(0, 0), (0, 1)])


def bending(equation: Equation, b: Floats) -> tuple[Floats, Floats]:
    """The tilt and curve of each coefficient's score, at `b` (M,) or its own row of it."""
    direction = refit_directions(equation.solution)
    b = np.broadcast_to(b, direction.shape)
    curve = score_covariance(equation, direction, direction)
    # A slope below zero means less spread than noise alone gives: nothing moved the driver.
    is_positive = np.diag(equation.solution.inverse) > 0
    return score_covariance(equation, b, direction), np.where(is_positive, curve.clip(0), 1e12)


def score_covariance(equation: Equation, left: Floats, right: Floats) -> Floats:
    """(P,): the sampling covariance of each coefficient's scores at two values of b (P, M)."""
    contrasts, rows = equation.contrasts, np.pad(equation.solution.inverse, [(0, 0), (0, 1)])
    plain = equation.loading**2 * noise_forms(contrasts, left, right)
    corrections = noise_forms(contrasts, rows, left) * noise_forms(contrasts, rows, right)
    return (1 / contrasts.count) @ (plain + equation.gain[:, None] ** 2 * corrections)
