"""Intervals that hold whatever the missing covariances are: their range, plus sampling error.

A noise-corrected equation is a linear system whose entries then lie in intervals. The solutions
of such a system have closed-form bounds (Hansen, Bliek and Rohn; see Neumaier 1999), which are
exact for one driver.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from regularized_iv.core.contrasts import Contrasts
from regularized_iv.core.equation import sum_by_part
from regularized_iv.core.estimate import Estimate
from regularized_iv.core.inference import Inference
from regularized_iv.core.linalg import blocks, diagonals, outer, ratio, scales
from regularized_iv.core.moments import ArmMoments, Flags, Floats
from regularized_iv.core.score_test import ScoreTest
from regularized_iv.core.solve import Solution

# A z-score above two, for all of a driver's effects together.
_MOVED = 2.0
# The chance that the largest effect of an unmoved driver passes for a real one.
_FLUKE = 0.02
# Beyond this the t distribution is normal anyway.
_MOST_DILUTED = 1e3


@dataclass(frozen=True)
class Range:
    """Where the slopes can lie, before sampling error."""

    lower: Floats  # (D,)
    upper: Floats  # (D,)
    feedback: Floats  # (D, D) how an error in one slope can enlarge those of all
    slack: Floats  # (parts, D, M) the most that each entry of `inverse @ terms` can be off


def covariance_radius(arms: ArmMoments, flagged: Flags, correlation: float | None = None) -> Floats:
    """(A, M, M): how far the flagged covariances can be off.

    That is by the given correlation, or else as far as Cauchy-Schwarz allows.
    """
    radius, anywhere = np.empty(arms.covariance.shape), flagged.any(axis=0)
    for rows in blocks(radius):
        block = arms.covariance[rows]
        bound = outer(np.sqrt(diagonals(block)))
        # An arm of one unit borrows the covariances of others, known or not.
        mask = flagged[rows] | (arms.is_single[rows, None, None] & anywhere)
        radius[rows] = mask * (
            bound + np.abs(block) if correlation is None else correlation * bound
        )
    return radius


def unknown_radius(contrasts: Contrasts) -> Contrasts | None:
    """Contrasts whose "noise" is how far the missing covariances can be off, if any are."""
    arms = contrasts.arms
    if arms.unknown is None:
        return None
    return contrasts.with_covariance(covariance_radius(arms, arms.unknown))


def solution_range(solution: Solution, radius: Contrasts) -> Range | None:
    """None if some covariances within the radius would leave the system with no single solution."""
    equation, inverse, beta = solution.equation, solution.inverse[:-1], solution.coefficients[:-1]
    jacobian = equation.jacobian
    assert jacobian is not None
    terms = ((rows, np.abs(inverse @ jacobian(rows)) @ off) for rows, off in radius.noise_blocks())
    slack = sum_by_part(terms, equation.part, (len(beta), len(beta) + 1))
    total = slack.sum(axis=0)
    if np.abs(np.linalg.eigvals(total[:, :-1])).max() >= 1:
        return None
    feedback = np.linalg.inv(np.eye(len(beta)) - total[:, :-1]).astype(float)
    own, largest = np.diag(feedback), feedback @ (np.abs(beta) + total[:, -1])
    lower, upper = own * (beta + np.abs(beta)) - largest, own * (beta - np.abs(beta)) + largest
    lower, upper = (
        np.minimum(lower, lower / (2 * own - 1)),
        np.maximum(upper, upper / (2 * own - 1)),
    )
    return Range(lower, upper, feedback, slack)


def bounded_slopes(solution: Solution, radius: Contrasts, confidence_level: float) -> Estimate:
    """Of an exact solution: the range's middle, the intervals' union, and the largest p-value."""
    drivers = np.eye(len(solution.coefficients) - 1)
    span = solution_range(solution, radius)
    if span is None:
        return Estimate.unidentified(drivers, confidence_level)
    inference, middle = Inference(solution), (span.lower + span.upper) / 2
    covariance, below, above = _tests_at_ends(inference, radius, span)
    lower = span.lower + below.interval(confidence_level)[0]
    upper = span.upper + above.interval(confidence_level)[1]
    p_value = np.where(
        middle > 0, below.p_value(-span.lower.clip(min=0)), above.p_value(-span.upper.clip(max=0))
    )
    identified = solution.is_identified(drivers) & (upper - lower < np.inf)
    estimate = Estimate(middle, covariance, lower, upper, p_value, identified, ~identified)
    return matching_covariance(estimate, confidence_level)


def bounded_effects(slopes: Estimate, changes: Floats, confidence_level: float) -> Estimate:
    """Missing covariances can put every slope at the end of its interval at once."""
    moved = changes != 0
    ends = np.where(moved, np.array([slopes.ci_lower, slopes.ci_upper])[:, None], 0) * changes
    lower, upper = np.sort(ends, axis=0).sum(axis=2)
    identified = ~(moved & ~slopes.identified).any(axis=1)
    # A sum of several has no test of its own, but its interval is one at this level.
    p_value = np.where(np.sign(lower) == np.sign(upper), 1 - confidence_level, 1.0)
    p_value = np.where(moved.sum(axis=1) == 1, moved @ slopes.p_value, p_value)
    covariance = changes @ slopes.covariance @ changes.T
    value = changes @ slopes.value
    estimate = Estimate(value, covariance, lower, upper, p_value, identified, ~identified)
    return matching_covariance(estimate, confidence_level)


def matching_covariance(estimate: Estimate, confidence_level: float) -> Estimate:
    """Scale the covariance so that a normal interval would be as wide as the estimate's."""
    std_error = estimate.width / (2 * ndtri((1 + confidence_level) / 2))
    factor = np.where(np.isfinite(std_error), std_error / scales(estimate.covariance), 1)
    return replace(estimate, covariance=estimate.covariance * outer(factor))


def moved_drivers(contrasts: Contrasts) -> Flags:
    """Drivers whose effects exceed their noise, on the whole or once. This needs no covariance."""
    squares = ratio(contrasts.x**2, contrasts.noise_variances()[:, :-1].clip(0))
    excess = contrasts.count @ (squares - 1) / np.sqrt(2 * contrasts.count.sum())
    return (excess > _MOVED) | (squares.max(axis=0) > ndtri(_FLUKE / 2 / len(squares)) ** 2)


def _tests_at_ends(
    inference: Inference, radius: Contrasts, span: Range
) -> tuple[Floats, ScoreTest, ScoreTest]:
    """The covariance, and the test at each end under the most noise that the variances allow."""
    solution, equation = inference.solution, inference.solution.equation
    changes = np.eye(len(solution.coefficients))[:-1]
    rows, path = changes @ solution.inverse, inference.profile(changes)
    covariance, df, noise = inference.covariance(changes)
    variance = np.diag(covariance)
    # The end's own curvature is in the test; this is for the slope being smaller there.
    growth = np.maximum(span.feedback @ np.sqrt(variance) / np.sqrt(variance), 1) ** 2

    def extra(left: Floats, right: Floats) -> Floats:
        """The most that the missing covariances can add to `noise_covariance`."""
        sizes = [np.abs(side[:, :-1]) for side in (left, right)]
        known = [np.abs(equation.corrections(rows, side)) for side in (left, right)]
        most = [k + (span.slack * size).sum(axis=2) for k, size in zip(known, sizes, strict=True)]
        corrections = (1 / equation.part_df) @ (most[0] * most[1] - known[0] * known[1])
        return radius.noise_of_sums(solution.loading(changes), *sizes) + corrections

    def test(end: Floats, side: int) -> ScoreTest:
        b = solution.vector - (end - solution.coefficients[:-1])[:, None] * path
        sampling = equation.noise_covariance(rows, b, b).clip(0) + extra(b, b)
        widest = np.maximum(variance + (sampling - noise).clip(0), sampling)
        # The part that residuals measure is now a smaller share, so its error matters less.
        spare = df * (np.minimum(widest, _MOST_DILUTED * variance) / variance) ** 2
        wald = ScoreTest(widest, spare.clip(max=equation.contrasts.arms.variance_df))
        given = inference.profiled(wald, changes, b, np.zeros(len(end)))
        return replace(
            given,
            variance=widest * growth,
            cross=(given.cross - side * extra(b, path)) * growth,
            curvature=(given.curvature + extra(path, path)) * growth,
        )

    return covariance, test(span.lower, -1), test(span.upper, 1)
