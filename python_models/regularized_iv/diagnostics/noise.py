"""How much does the answer rest on noise covariances that were not measured?"""

from collections.abc import Iterator

import numpy as np

from regularized_iv.diagnostics.check import FAIL, PASS, WARN, Check
from regularized_iv.diagnostics.direct import overidentification, residual_df
from regularized_iv.estimators.noise_range import equation_slack, noise_radius, solution_range
from regularized_iv.fitted import Fitted
from regularized_iv.linalg import cross, ratio, whitener

_DOUBT = 0.1
_TOO_CLOSE = 0.75
_LEVEL = 0.001
_REMEDY = "Give the covariances, or riv_noise_correlations."


def unknown_noise(fitted: Fitted) -> Iterator[Check]:
    """The interval's width over what it would be if the missing covariances were known."""
    if fitted.unknown is None:
        return
    union, known = fitted.default, fitted.as_given(fitted.default_estimator)
    width, known_width = (e.published(e.ci_upper - e.ci_lower) for e in (union, known))
    arms = f"{fitted.unknown.any(axis=(1, 2)).sum()} of {len(fitted.unknown)} arms lack covariances"
    for driver, wide, narrow in zip(fitted.drivers, width, known_width, strict=True):
        factor = float(ratio(wide, narrow)) if np.isfinite([wide, narrow]).all() else np.nan
        if np.isfinite(factor):
            status, gain = WARN, f"With them the interval would be {factor:.3g} times narrower."
        elif np.isfinite(narrow):
            status, gain = FAIL, f"With them the interval would be finite, about {narrow:.3g} wide."
        else:
            status, gain = WARN, "The interval allows for any."
        yield Check("unknown_noise", driver, factor, status, f"{arms}. {gain} {_REMEDY}")


def noise_sensitivity(fitted: Fitted) -> Iterator[Check]:
    """The farthest that the estimate moves if each supplied correlation is off by 0.1."""
    contrasts, estimate = fitted.contrasts, fitted.default
    if contrasts.arms.supplied is None or not estimate.identified.any():
        return
    radius = noise_radius(contrasts, contrasts.arms.supplied, _DOUBT)
    equation = fitted.equation(fitted.default_estimator, estimate.identified)
    beta = equation.solution.beta
    span = solution_range(beta, equation_slack(equation, radius))
    shifts = beta + np.inf if span is None else np.maximum(span.upper - beta, beta - span.lower)
    allowed = (estimate.ci_upper - estimate.ci_lower) / 2
    for j in np.flatnonzero(estimate.identified):
        reach = f"by up to {shifts[j]:.3g}" if span else "without limit"
        found = f"An error of {_DOUBT} in the supplied correlations moves the estimate {reach}"
        if shifts[j] > allowed[j]:
            grade = WARN, f"{found}, more than the interval allows. Measure the covariances."
        else:
            grade = PASS, f"{found}, which the interval allows for."
        yield Check("noise_sensitivity", fitted.drivers[j], shifts[j], *grade)


def overstated_noise(fitted: Fitted) -> Iterator[Check]:
    """Reported only when found. Nothing makes residuals smaller than their noise."""
    if fitted.contrasts.arms.supplied is None or fitted.unknown is not None:
        return
    if residual_df(fitted.contrasts) < 1:
        return
    f, p_value = overidentification(fitted)
    if f < _TOO_CLOSE and 1 - p_value < _LEVEL:
        message = (
            f"The residuals have only {f:.0%} of the variance that the supplied correlations "
            "imply, so those are wrong and the estimate is biased. Measure them, or withhold them."
        )
        yield Check("overstated_noise", None, f, WARN, message)


def singular_noise(fitted: Fitted) -> Iterator[Check]:
    """Reported only when found. Drivers that are simply collinear are left to that diagnostic."""
    contrasts = fitted.contrasts
    noise = contrasts.noise_sum(contrasts.weight)
    total = noise + cross(contrasts.effect, contrasts.weight)
    lacking = whitener(total[:-1, :-1]).shape[1] + 1 - whitener(noise).shape[1]
    if lacking > 0:
        message = (
            f"Within arms, some combination of {', '.join(contrasts.arms.metrics)} does not vary. "
            "Check for a metric that is set per arm, or is computed from the others."
        )
        yield Check("singular_noise", None, lacking, WARN, message)
