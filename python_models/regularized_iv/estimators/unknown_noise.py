"""Intervals that hold whatever the missing covariances are: their range, plus sampling error."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import ndtri

from regularized_iv.contrasts import Contrasts
from regularized_iv.estimators.estimate import NOISE_UNKNOWN, NOT_IDENTIFIED, Estimate
from regularized_iv.estimators.inference import (
    ScoreTest,
    bending,
    refit_directions,
    score_covariance,
    wald_test,
)
from regularized_iv.estimators.linear import Equation, noise_forms
from regularized_iv.estimators.noise_range import equation_slack, solution_range
from regularized_iv.linalg import outer, ratio, scales
from regularized_iv.moments import Floats


def bounded(equation: Equation, radius: Contrasts, confidence_level: float) -> Estimate:
    """The union of the intervals, the largest p-value, and the middle of the range."""
    solution = equation.solution
    span = solution_range(solution.beta, equation_slack(equation, radius))
    if span is None:
        return replace(Estimate.unidentified(len(solution.beta)), beta=solution.beta)
    covariance, centre = wald_test(equation)
    std_error = np.sqrt(centre.variance.max(axis=0))
    # The end's own curvature is in the test; this is for the slope being smaller there.
    growth = np.maximum(span.feedback @ std_error / np.where(std_error > 0, std_error, np.inf), 1)
    below, above = (
        _test_at_end(equation, radius, centre, end, side, growth)
        for side, end in ((-1, span.lower), (1, span.upper))
    )
    lower = span.lower - below.reach(confidence_level, -1)
    upper = span.upper + above.reach(confidence_level, 1)
    p_value = np.where(
        span.middle > 0,
        below.p_value(-span.lower.clip(min=0)),
        above.p_value(-span.upper.clip(max=0)),
    )
    is_bounded = solution.identified & np.isfinite(upper)
    status = np.where(is_bounded, NOISE_UNKNOWN, NOT_IDENTIFIED).astype(object)
    estimate = Estimate(span.middle, covariance, lower, upper, p_value, status)
    return matching_covariance(estimate, confidence_level)


def _test_at_end(
    equation: Equation, radius: Contrasts, centre: ScoreTest, end: Floats, side: int, growth: Floats
) -> ScoreTest:
    """The score test at one end of the range, under the most noise that the variances allow."""
    solution = equation.solution
    direction = refit_directions(solution)
    b = solution.b + (end - solution.beta)[:, None] * direction

    unknown_part = partial(_covariance_slack, equation, radius)
    tilt, curve = bending(equation, b)
    sampling = score_covariance(equation, b, b) + unknown_part(b, b)
    clustered = centre.variance[0] + (sampling - centre.variance[1]).clip(0)
    # Only the part beyond sampling noise is estimated from the clusters.
    share = ratio(clustered - sampling, clustered).clip(1e-3, 1)
    return ScoreTest(
        variance=np.array([clustered, sampling]) * growth**2,
        df=np.array([np.minimum(centre.df[0] / share**2, centre.df[1]), centre.df[1]]),
        tilt=(tilt + side * unknown_part(b, direction)) * growth**2,
        curve=(curve + unknown_part(direction, direction)) * growth**2,
    )


def _covariance_slack(equation: Equation, radius: Contrasts, left: Floats, right: Floats) -> Floats:
    """(P,): the most that the missing covariances can add to `score_covariance`."""
    rows = np.pad(equation.solution.inverse, [(0, 0), (0, 1)])
    known = [np.abs(noise_forms(equation.contrasts, rows, b)) for b in (left, right)]
    extra = [noise_forms(radius, np.abs(rows), np.abs(b)) for b in (left, right)]
    corrections = (known[0] + extra[0]) * (known[1] + extra[1]) - known[0] * known[1]
    plain = equation.loading**2 * noise_forms(radius, np.abs(left), np.abs(right))
    return (1 / radius.count) @ (plain + equation.gain[:, None] ** 2 * corrections)


def matching_covariance(estimate: Estimate, confidence_level: float) -> Estimate:
    """Scale the covariance so that a normal interval would be as wide as the estimate's."""
    width = estimate.ci_upper - estimate.ci_lower
    std_error = width / (2 * ndtri((1 + confidence_level) / 2))
    factor = np.where(np.isfinite(width), std_error / scales(estimate.covariance), 1)
    return replace(estimate, covariance=estimate.covariance * outer(factor))


def widened(estimate: Estimate, union: Estimate) -> Estimate:
    """An estimate whose interval also takes in every answer that the missing covariances allow."""
    is_bounded = union.identified
    return replace(
        estimate,
        ci_lower=np.where(is_bounded, np.minimum(estimate.ci_lower, union.ci_lower), -np.inf),
        ci_upper=np.where(is_bounded, np.maximum(estimate.ci_upper, union.ci_upper), np.inf),
        p_value=np.where(is_bounded, np.maximum(estimate.p_value, union.p_value), 1.0),
    ).demoted(np.ones_like(is_bounded), NOISE_UNKNOWN)
