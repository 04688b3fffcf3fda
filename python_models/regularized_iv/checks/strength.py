"""Do the experiments move each driver, and move it apart from the others?"""

from collections.abc import Iterator

import numpy as np
from scipy.special import fdtrc

from regularized_iv.checks.check import FAIL, INFO, PASS, TOLERABLE_BIAS, WARN, Check, few
from regularized_iv.checks.noise import GIVE_COVARIANCES
from regularized_iv.checks.subject import Subject
from regularized_iv.core.bounds import moved_drivers
from regularized_iv.core.contrasts import Contrasts
from regularized_iv.core.linalg import cross, dependence, outer, pseudo_inverse, ratio, scales
from regularized_iv.core.moments import Flags, Floats
from regularized_iv.estimation import Estimation

# Staiger and Stock's (1997) rule of thumb.
_STRONG_F = 10
# The other drivers then explain 99% of this one's effects.
_INFLATION = 100
# A driver with a tenth of the largest part in explaining another is worth naming.
_RELATED = 0.1
# A z-score that chance gives to 0.3% of pairs of drivers.
_LINKED = 3.0
_NEARLY_ONE = 1 - 1e-9
_UNCORRECTED = ("observational", "tsls", "l0")


def identification(subject: Subject) -> Iterator[Check]:
    estimate = subject.estimate
    for n, name in enumerate(subject.names):
        if not estimate.identified[n]:
            grade = FAIL, subject.estimation.obstacle or _why_unidentified(subject, n)
        elif estimate.is_weak[n]:
            message = (
                f"The experiments give only weak evidence on {name}. Go by the interval, not by "
                "the estimate and its standard error."
            )
            grade = WARN, message
        else:
            grade = PASS, f"The experiments identify the effect of {name}."
        width = estimate.width[n] * subject.unit[n] if estimate.identified[n] else np.nan
        yield Check("identification", name, width, *grade)


def _why_unidentified(subject: Subject, n: int) -> str:
    estimation, is_changed = subject.estimation, subject.changes[n] != 0
    contrasts, drivers = estimation.contrasts, np.array(estimation.drivers, dtype=object)
    unknown = f"so the effect of {subject.names[n]} is unknown"
    inflation, related = (values[is_changed] for values in _inflation(contrasts))
    lacks_covariances = f"Covariances are missing and the effects are small, {unknown}. "
    lacks_covariances += GIVE_COVARIANCES
    if estimation.radius is not None and subject.as_given.identified[n]:
        return lacks_covariances
    if (unmoved := is_changed & ~moved_drivers(contrasts)).any():
        return (
            f"No experiment moved {few(drivers[unmoved])} clearly beyond its noise, {unknown}. "
            "Run experiments that move it."
        )
    if contrasts.count.sum() < len(drivers) + 2:
        return f"There are too few experiments for the drivers, {unknown}. Add experiments."
    if estimation.radius is not None and (inflation < _INFLATION).all():
        return lacks_covariances
    is_linked = _are_linked(contrasts)[is_changed] | (inflation > _INFLATION)[:, None]
    related = (related & is_linked).any(axis=0) & moved_drivers(contrasts)
    if related.sum() > 1:
        return (
            f"Experiments moved {', '.join(drivers[related])} only together, {unknown}. "
            "Run experiments that move one of them alone."
        )
    return (
        f"The treatments' effects on {few(drivers[is_changed])} are too small or too much alike, "
        f"{unknown}. Run experiments that move it further, and by varied amounts."
    )


def _are_linked(contrasts: Contrasts) -> Flags:
    """(D, D): whether two drivers' effects are correlated beyond their noise, by Fisher's z."""
    spread = contrasts.between[:-1, :-1]
    seen, from_noise = (
        np.arctanh((part / outer(scales(spread))).clip(-_NEARLY_ONE, _NEARLY_ONE))
        for part in (spread, contrasts.within[:-1, :-1])
    )
    z = (seen - from_noise) * np.sqrt(contrasts.count.sum())
    return (np.abs(z) > _LINKED) | np.eye(len(z), dtype=bool)


def collinear_drivers(estimation: Estimation) -> Iterator[Check]:
    drivers = np.array(estimation.drivers, dtype=object)
    for driver, inflation, related in zip(drivers, *_inflation(estimation.contrasts), strict=True):
        others = ", ".join(name for name in drivers[related] if name != driver)
        if np.isinf(inflation) and not others:
            grade = FAIL, f"{driver} is the same in all arms of every experiment. Drop it."
        elif np.isinf(inflation):
            grade = FAIL, f"{driver} is an exact combination of {others}. Drop one of them."
        elif inflation > _INFLATION:
            grade = INFO, f"{driver} moves almost in step with {others}, which widens its interval."
        else:
            grade = PASS, f"{driver} is not a combination of the other drivers."
        yield Check("collinear_drivers", driver, inflation, *grade)


def _inflation(contrasts: Contrasts) -> tuple[Floats, np.ndarray]:
    """Each driver's variance inflation factor, and (D, D) the drivers that explain it."""
    spread = contrasts.between[:-1, :-1]
    # Too few contrasts are always collinear, whatever the drivers are.
    if contrasts.count.sum() < len(spread) + 2:
        spread = spread + contrasts.within[:-1, :-1]
    tied, precision = dependence(spread), np.abs(pseudo_inverse(spread)) * outer(scales(spread))
    is_tied = np.diag(tied)
    related = precision > _RELATED * precision.max(axis=1, keepdims=True)
    return np.where(is_tied, np.inf, np.diag(precision)), np.where(is_tied[:, None], tied, related)


def first_stage_f(estimation: Estimation) -> Iterator[Check]:
    return _f_checks("first_stage_f", estimation, np.eye(len(estimation.drivers)), 0, "")


def conditional_f(estimation: Estimation) -> Iterator[Check]:
    """Sanderson and Windmeijer's (2016) F: for what the others leave of a driver's effects."""
    contrasts = estimation.contrasts
    # For effect estimates the custom is to regress without weights.
    spread = cross(contrasts.x, contrasts.weight if contrasts.arms.has_units else contrasts.count)
    directions = (
        pseudo_inverse(spread) * ~np.diag(dependence(spread))[:, None] * scales(spread)[:, None]
    )
    apart = " apart from the others"
    return _f_checks("conditional_f", estimation, directions, len(spread) - 1, apart)


def _f_checks(
    name: str, estimation: Estimation, directions: Floats, used: int, how: str
) -> Iterator[Check]:
    contrasts = estimation.contrasts
    df = max(contrasts.count.sum() - used, 1)
    statistics = _chi_squares(contrasts, np.pad(directions, [(0, 0), (0, 1)])) / df
    for driver, f in zip(estimation.drivers, statistics, strict=True):
        shown = "infinite" if np.isinf(f) else f"{f:.3g}"
        found = f"F is {shown}: on average the experiments move {driver}{how}"
        is_moved = fdtrc(df, contrasts.arms.variance_df, f) < 0.05
        extent = "only weakly" if is_moved else "no more than noise would"
        if f >= _STRONG_F:
            grade = PASS, f"{found} well beyond the noise."
        elif estimation.default in _UNCORRECTED:
            grade = WARN, f"{found} {extent}, which biases the estimate. Use the default estimator."
        else:
            grade = INFO, f"{found} {extent}. The interval allows for that."
        yield Check(name, driver, f, *grade)


def _chi_squares(contrasts: Contrasts, directions: Floats) -> Floats:
    """Units pool their variance, as the classical F does. Effect estimates bring their own."""
    if contrasts.arms.has_units:
        pooled = (directions @ contrasts.pooled_covariance * directions).sum(axis=1)
        variance = pooled / contrasts.size[:, None]
    else:
        variance = np.column_stack([contrasts.noise_times(row) @ row for row in directions])
    return contrasts.count @ ratio((contrasts.effect @ directions.T) ** 2, variance.clip(0))


def tsls_bias(estimation: Estimation) -> Iterator[Check]:
    """The pull of the noise on TSLS, if the corrected estimate is the truth."""
    if estimation.radius is not None:
        return
    contrasts, level = estimation.contrasts, estimation.settings.confidence_level
    model = estimation.published if estimation.default == "adaptive" else estimation.yardstick
    corrected = model.estimate(np.eye(len(estimation.drivers)), level)
    b, inverse = np.append(-corrected.value, 1), pseudo_inverse(contrasts.between[:-1, :-1])
    biases = inverse @ contrasts.within[:-1] @ b
    variance = np.diag(inverse) * abs(b @ contrasts.between @ b) / contrasts.count.sum()
    multiples = ratio(np.abs(biases), np.sqrt(variance))
    biases *= estimation.slope_unit
    for j in np.flatnonzero(corrected.identified):
        found = (
            f"Noise would shift a plain trend line through the experiments by {biases[j]:+.3g} "
            f"({multiples[j]:.2g} standard errors)."
        )
        if multiples[j] <= TOLERABLE_BIAS:
            grade = PASS, found
        elif estimation.default == "tsls":
            grade = WARN, f"{found} tsls is that line. Use the default estimator."
        else:
            grade = INFO, found
        yield Check("tsls_bias", estimation.drivers[j], biases[j], *grade)
