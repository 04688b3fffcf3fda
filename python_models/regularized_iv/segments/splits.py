"""The ways of splitting the experiments that are tried unasked."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from regularized_iv.core.linalg import group_sums, ratio
from regularized_iv.core.moments import Flags, Floats, Ints
from regularized_iv.inputs.sample import Sample
from regularized_iv.segments.local import DriverEquation, Membership

DRIFT, CURVATURE = "drift", "curvature"
LEVEL, SIZE, SIGN = (f"{CURVATURE}_{name}" for name in ("level", "size", "sign"))
# The diagnostic that each split serves.
CHECKS = {DRIFT: DRIFT} | dict.fromkeys((LEVEL, SIZE, SIGN), CURVATURE)

# Before against after each of these shares of the experiments, with its part of the false alarms.
_BREAKS = {1 / 3: 0.2, 2 / 3: 0.6, 5 / 6: 0.2}
_THIRDS = (1 / 3, 2 / 3)
# In standard errors, between the quartiles. Levels that lie closer are mostly noise, and in a
# skewed metric that noise goes with the error of the effects.
_LEAST_SPREAD = 5.0
# In standard errors. Smaller changes add to the test's power, but would blend the two slopes.
_CLEAR_SIGN = 1.5


class Comparison(NamedTuple):
    first: Floats | Flags  # (A,) how far each of the sample's arms belongs to it
    second: Floats | Flags
    words: str  # "in these as in those"
    weight: float = 1.0  # its part of the split's false alarms


@dataclass(frozen=True)
class SharpSplit:
    """By something that is known of each experiment, and that its effects' noise does not move."""

    name: str
    segments: dict[str, Flags]  # (A,) of the sample's arms
    comparisons: list[Comparison]


@dataclass(frozen=True)
class SmoothSplit:
    """By the driver's measured effects, so each experiment belongs partly to both segments."""

    name: str
    segments: dict[str, Membership]
    compared: tuple[Membership, Membership]

    @property
    def words(self) -> str:
        return "for {} as for {}".format(*self.segments)


def by_date(sample: Sample, dates: Floats) -> SharpSplit | None:
    """`dates` (A,) are in days since 1970, and NaN where unknown."""
    dates = np.floor(dates)
    known = dates[_one_each(sample)]
    known = known[~np.isnan(known)]
    if not len(known):
        return None

    def day(value: float) -> str:
        return str(np.datetime64(int(value), "D"))

    breaks = np.quantile(known, list(_BREAKS), method="higher")
    comparisons = [
        Comparison(dates >= at, dates < at, f"in experiments since {day(at)} as before", weight)
        for at, weight in zip(breaks, _BREAKS.values(), strict=True)
    ]
    thirds = _thirds(dates, known)
    names = [f"{day(dates[own].min())} to {day(dates[own].max())}" for own in thirds]
    return SharpSplit(DRIFT, dict(zip(names, thirds, strict=True)), comparisons)


def by_level(sample: Sample, driver: int, is_set_aside: Flags) -> SharpSplit | None:
    """The mean over all of an experiment's units, whose noise is unrelated to any contrast's.

    A fault may have moved that, so an experiment that is set aside gets the mean of its control.
    """
    arms, number = sample.arms, sample.number
    if not arms.has_units:
        return None
    has_control = np.bincount(number, arms.is_control) > 0
    n = arms.n * (arms.is_control | ~(is_set_aside & has_control)[number])
    total = np.bincount(number, n)
    level = (np.bincount(number, n * sample.levels[:, driver]) / total)[number]
    error = np.sqrt(np.bincount(number, n * arms.covariance[:, driver, driver]).clip(0)) / total
    known = level[_one_each(sample)]
    if np.ptp(np.quantile(known, [0.25, 0.75])) <= _LEAST_SPREAD * np.median(error):
        return None
    thirds = _thirds(level, known)
    # As many digits as tell the thirds apart.
    spread = np.ptp(np.quantile(known, _THIRDS)) or np.ptp(known)
    digits = 3 + int(np.log10(np.abs(known).max() / spread + 1))
    names = [f"{level[own].min():.{digits}g} to {level[own].max():.{digits}g}" for own in thirds]
    words = f"where its level is {names[0]} as where it is {names[-1]}"
    # Weights that rise toward either end make this a test for a trend in the ranks.
    ordered = np.sort(known)
    place = (ordered.searchsorted(level) + ordered.searchsorted(level, "right")) / len(known) - 1
    comparison = Comparison((-place).clip(0), place.clip(0), words)
    return SharpSplit(LEVEL, dict(zip(names, thirds, strict=True)), [comparison])


def by_size(own: DriverEquation) -> SmoothSplit | None:
    """Each half holds about half of the information."""
    equation = own.solved.solution.equation
    x, part = equation.contrasts.x[:, own.driver], equation.part
    weight = own.solved.count * equation.contrasts.size
    weight /= np.bincount(part, weight)[part]
    square = group_sums(weight * x**2, part)
    information = np.bincount(part, own.solved.loadings[:, own.driver] * x).clip(0)
    middle = np.quantile(square, 0.5, weights=information + 1e-300, method="inverted_cdf")
    if middle <= 0:
        return None
    square = square / middle
    slope = 2 * square / (1 + square**2) ** 2
    large = Membership(square**2 / (1 + square**2), slope[part] * 2 * weight * x / middle)
    return SmoothSplit(
        SIZE, {"small changes": large.rest, "large changes": large}, (large.rest, large)
    )


def by_sign(own: DriverEquation) -> SmoothSplit | None:
    """Of the treated arms against the control. An experiment with no control is in neither."""
    equation = own.solved.solution.equation
    contrasts, part, count = equation.contrasts, equation.part, own.solved.count
    weight = count * contrasts.size * contrasts.treated
    if not weight.any():
        return None
    lift = np.bincount(part, weight * contrasts.x[:, own.driver])
    error = np.sqrt(np.bincount(part, weight**2 * own.noise[:, own.driver].clip(0) / count))
    z, has_control = ratio(lift, error), np.bincount(part, weight**2) > 0
    of_z = weight * np.divide(1, error, out=np.zeros(len(z)), where=error > 0)[part]

    def beyond(side: int, margin: float) -> Membership:
        excess = (side * z - margin).clip(-40, 40)
        density = np.exp(-(excess**2) / 2) / np.sqrt(2 * np.pi)
        return Membership(ndtr(excess) * has_control, side * density[part] * of_z)

    segments = {"decreases": beyond(-1, _CLEAR_SIGN), "increases": beyond(1, _CLEAR_SIGN)}
    return SmoothSplit(SIGN, segments, (beyond(-1, 0), beyond(1, 0)))


def _one_each(sample: Sample) -> Ints:
    """An arm of each experiment."""
    return np.flatnonzero(np.diff(sample.arms.experiment, prepend=-1))


def _thirds(values: Floats, known: Floats) -> list[Flags]:
    """Equal values stay together, so there may be fewer than three."""
    third = np.digitize(values, np.quantile(known, _THIRDS, method="higher"))
    thirds = ((third == number) & ~np.isnan(values) for number in range(3))
    return [own for own in thirds if own.any()]
