"""How much does the answer rest on noise covariances that were not measured?"""

from collections.abc import Iterator

import numpy as np

from regularized_iv.checks.check import FAIL, INFO, PASS, WARN, Check
from regularized_iv.checks.subject import Subject
from regularized_iv.core.bounds import covariance_radius, solution_range
from regularized_iv.core.linalg import dependence, ratio, whitener
from regularized_iv.estimation import Estimation

# About how far a metric pair's correlation differs between populations.
_DOUBT = 0.1
_LEVEL = 0.001
GIVE_COVARIANCES = "Give the covariances, or riv_noise_correlations."


def unknown_noise(subject: Subject) -> Iterator[Check]:
    """The interval's width over what it would be if the missing covariances were known."""
    arms = subject.estimation.contrasts.arms
    if arms.unknown is None:
        return
    metrics = ", ".join(np.array(arms.metrics, dtype=object)[arms.unknown.any(axis=(0, 1))])
    lacking = arms.unknown.any(axis=(1, 2)).sum()
    found = f"{lacking:,} of {len(arms.n):,} arms lack covariances between {metrics}."
    widths = (
        np.where(e.identified, e.width * subject.unit, np.inf)
        for e in (subject.estimate, subject.as_given)
    )
    for name, wide, narrow in zip(subject.names, *widths, strict=True):
        factor = float(ratio(wide, narrow)) if np.isfinite([wide, narrow]).all() else np.nan
        if np.isfinite(factor):
            status, gain = WARN, f"With them the interval would be {factor:.3g} times narrower."
        elif np.isfinite(narrow):
            status, gain = FAIL, f"With them the interval would be finite, about {narrow:.3g} wide."
        else:
            status, gain = WARN, "The interval allows for any."
        yield Check("unknown_noise", name, factor, status, f"{found} {gain} {GIVE_COVARIANCES}")


def noise_sensitivity(subject: Subject) -> Iterator[Check]:
    """The farthest that the estimate moves if each supplied correlation is off by 0.1."""
    estimation, solution = subject.estimation, subject.solution
    arms = estimation.contrasts.arms
    if arms.supplied is None or solution is None or solution.equation.jacobian is None:
        return
    radius = solution.equation.contrasts.with_covariance(
        covariance_radius(arms, arms.supplied, _DOUBT)
    )
    span, slopes = solution_range(solution, radius), solution.coefficients[:-1]
    shifts = np.full(len(subject.names), np.inf)
    if span is not None:
        shifts = np.abs(subject.changes) @ np.maximum(span.upper - slopes, slopes - span.lower)
    for n, name in subject.identified():
        shift = shifts[n] * subject.unit[n]
        reach = f"by up to {shift:.3g}" if span else "without limit"
        found = f"An error of {_DOUBT} in the supplied correlations moves the estimate {reach}"
        if shifts[n] > subject.estimate.width[n] / 2:
            grade = WARN, f"{found}, more than the interval allows. Measure the covariances."
        else:
            grade = PASS, f"{found}, which the interval allows for."
        yield Check("noise_sensitivity", name, shift, *grade)


def overstated_noise(estimation: Estimation) -> Iterator[Check]:
    """Reported only when found. Nothing makes residuals smaller than their noise."""
    arms = estimation.contrasts.arms
    if arms.supplied is None or arms.unknown is not None:
        return
    test = estimation.adaptive.direct_test
    if test.p_low < _LEVEL:
        message = (
            f"The supplied correlations between {', '.join(arms.metrics)} are wrong: the residuals "
            f"have only {test.dispersion:.0%} of the variance that they imply. That biases the "
            "estimate. Measure the covariances instead."
        )
        yield Check("overstated_noise", None, test.dispersion, WARN, message)


def singular_noise(estimation: Estimation) -> Iterator[Check]:
    """Reported only when found. Drivers that are simply collinear are left to that diagnostic."""
    contrasts, outcome = estimation.contrasts, estimation.outcome
    noise, total = contrasts.within, contrasts.within + contrasts.between
    lacking = whitener(total[:-1, :-1]).shape[1] + 1 - whitener(noise).shape[1]
    if lacking <= 0:
        return
    tied = np.diag(dependence(noise))
    drivers = ", ".join(np.array(estimation.drivers, dtype=object)[tied[:-1]])
    if tied[-1]:
        how = f"is an exact combination of {drivers}" if drivers else "does not vary"
        grade = WARN, f"Within arms, {outcome} {how}. Choose an outcome that is measured apart."
    else:
        grade = INFO, f"Within arms, a combination of {drivers} is constant, as if set by the test."
    yield Check("singular_noise", None, lacking, *grade)
