"""Do the experiments move each driver, and move it apart from the others?"""

from collections.abc import Iterator

import numpy as np
from scipy.special import fdtrc

from regularized_iv.contrasts import Contrasts
from regularized_iv.diagnostics.check import FAIL, PASS, WARN, Check
from regularized_iv.estimators.estimate import NOT_IDENTIFIED, TOLERABLE_BIAS, WEAK
from regularized_iv.estimators.inference import within_df
from regularized_iv.estimators.liml import pooled_covariance
from regularized_iv.estimators.linear import noise_forms
from regularized_iv.fitted import Fitted
from regularized_iv.linalg import cross, dependence, outer, pseudo_inverse, ratio, scales
from regularized_iv.moments import Floats

_STRONG_F = 10
_INFLATION = 100


def identification(fitted: Fitted) -> Iterator[Check]:
    estimate = fitted.default
    widths = estimate.published(estimate.ci_upper - estimate.ci_lower)
    for driver, status, width in zip(fitted.drivers, estimate.status, widths, strict=True):
        if fitted.obstacle:
            grade = FAIL, fitted.obstacle
        elif status == NOT_IDENTIFIED:
            grade = (
                FAIL,
                (
                    f"The experiments cannot tell the effect of {driver}. Add experiments that "
                    "move it on its own, or drop it."
                ),
            )
        elif status == WEAK or np.isinf(width):
            grade = (
                WARN,
                (
                    f"The evidence on {driver} is weak. Go by the interval, not by the estimate "
                    "and its standard error."
                ),
            )
        else:
            grade = PASS, f"The experiments identify the effect of {driver}."
        yield Check("identification", driver, width, *grade)


def collinear_drivers(fitted: Fitted) -> Iterator[Check]:
    contrasts, drivers = fitted.contrasts, np.array(fitted.drivers, dtype=object)
    spread = cross(contrasts.x, contrasts.weight)
    # Too few contrasts are always collinear, whatever the drivers are.
    if contrasts.count.sum() < len(drivers) + 2:
        spread += contrasts.noise_sum(contrasts.weight)[:-1, :-1]
    tied = dependence(spread)
    precision = pseudo_inverse(spread) * outer(scales(spread))
    for j, driver in enumerate(drivers):
        inflation = np.inf if tied[j, j] else precision[j, j]
        related = tied[j] if tied[j, j] else np.abs(precision[j]) > 0.1 * np.abs(precision[j]).max()
        others = ", ".join(name for name in drivers[related] if name != driver)
        if tied[j, j] and not others:
            grade = FAIL, f"{driver} is the same in all arms of every experiment. Drop it."
        elif tied[j, j]:
            grade = FAIL, f"{driver} is an exact combination of {others}. Drop one of them."
        elif inflation > _INFLATION:
            grade = WARN, f"{driver} moves almost in step with {others}. Drop or combine them."
        else:
            grade = PASS, f"{driver} is not a combination of the other drivers."
        yield Check("collinear_drivers", driver, inflation, *grade)


def first_stage_f(fitted: Fitted) -> Iterator[Check]:
    directions = np.eye(len(fitted.drivers))
    return _f_checks("first_stage_f", fitted, directions, 0, "")


def conditional_f(fitted: Fitted) -> Iterator[Check]:
    """Sanderson and Windmeijer's F: for what is left of a driver's effects after the others'."""
    contrasts = fitted.contrasts
    # For effect estimates the custom is to regress without weights.
    weight = contrasts.count if np.isnan(contrasts.arms.n).any() else contrasts.weight
    spread = cross(contrasts.x, weight)
    directions = pseudo_inverse(spread) * ~np.diag(dependence(spread))[:, None]
    return _f_checks("conditional_f", fitted, directions, len(spread) - 1, " apart from the others")


def _f_checks(
    name: str, fitted: Fitted, directions: Floats, used: int, how: str
) -> Iterator[Check]:
    contrasts = fitted.contrasts
    df = max(contrasts.count.sum() - used, 1)
    statistics = _chi_squares(contrasts, np.pad(directions, [(0, 0), (0, 1)])) / df
    for driver, f in zip(fitted.drivers, statistics, strict=True):
        shown = "infinite" if np.isinf(f) else f"{f:.3g}"
        found = f"F is {shown}: on average the experiments move {driver}{how}"
        if f >= _STRONG_F:
            grade = PASS, f"{found} well beyond the noise."
        elif fdtrc(df, within_df(contrasts), f) < 0.05:
            grade = WARN, f"{found} only weakly. That biases tsls; adaptive corrects for it."
        else:
            grade = WARN, f"{found} no more than noise would. Add experiments that move it."
        yield Check(name, driver, f, *grade)


def _chi_squares(contrasts: Contrasts, directions: Floats) -> Floats:
    """Units pool their variance, as the classical F does. Effect estimates bring their own."""
    if np.isnan(contrasts.arms.n).any():
        variance = noise_forms(contrasts, directions, directions)
    else:
        pooled = (directions @ pooled_covariance(contrasts) * directions).sum(axis=1)
        variance = pooled / contrasts.size[:, None]
    return contrasts.count @ ratio((contrasts.effect @ directions.T) ** 2, variance.clip(0))


def tsls_bias(fitted: Fitted) -> Iterator[Check]:
    """The pull of the noise on TSLS, if the corrected estimate is the truth."""
    name = "adaptive" if fitted.default_estimator == "adaptive" else "jive"
    plain, corrected = fitted.as_given("tsls"), fitted.estimate(name)
    if fitted.unknown is not None or not corrected.identified.any():
        return
    contrasts = fitted.contrasts
    noise = contrasts.noise_sum(contrasts.weight) @ np.append(-corrected.beta, 1)
    biases = pseudo_inverse(cross(contrasts.x, contrasts.weight)) @ noise[:-1]
    multiples = ratio(np.abs(biases), plain.std_error)
    for j in np.flatnonzero(corrected.identified):
        found = f"Noise biases tsls by about {biases[j]:+.3g} ({multiples[j]:.2g} standard errors)."
        if multiples[j] > TOLERABLE_BIAS:
            grade = WARN, f"{found} Use {name}, which corrects for it, and not tsls."
        else:
            grade = PASS, found
        yield Check("tsls_bias", fitted.drivers[j], biases[j], *grade)
