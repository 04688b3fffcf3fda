"""Ways in which experiments break the assumptions. Sizes are in an arm's own standard errors."""

from dataclasses import dataclass

import numpy as np

from regularized_iv.core.moments import Flags, Floats, Ints


@dataclass(frozen=True)
class Fault:
    kind: str  # a key of `_SHIFTS`, "huge unit" or "tiny variance"
    share: float  # of experiments; at least one is hit
    low: float  # each experiment's size is uniform between these two
    high: float
    two_sided: bool = False  # whether the size takes either sign
    one_arm: bool = False  # whether only the last arm is hit, and not every treated one
    scatter: float = 0.0  # half the range of the factor by which the outcome's part varies
    excess: float = 2.0  # in an outage, the outcome's fall over the drivers'


@dataclass(frozen=True)
class Draw:
    """A arms in standard units."""

    experiment: Ints
    is_control: Flags
    n: Floats
    effect: Floats  # (A, D) true effects on the drivers
    slopes: Floats
    mean: Floats
    covariance: Floats


def spoil(fault: Fault, draw: Draw, rng: np.random.Generator) -> None:
    """Change the draw's means and covariances in place."""
    experiment, count = draw.experiment, draw.experiment[-1] + 1
    chosen = rng.choice(count, max(1, round(fault.share * count)), replace=False)
    is_last = np.diff(experiment, append=count) != 0
    hit = np.isin(experiment, chosen) & (is_last if fault.one_arm else ~draw.is_control)
    size = rng.uniform(fault.low, fault.high, count)
    if fault.two_sided:
        size *= rng.choice([-1, 1], count)
    size = (size[experiment] * hit)[:, None]

    if fault.kind == "huge unit":  # in the units' standard deviations, on a metric or on all
        value = size * (rng.random(draw.mean.shape) < 0.6)
        draw.mean[:] += value / draw.n[:, None]
        draw.covariance[:] += value[:, :, None] * value[:, None] / draw.n[:, None, None]
    elif fault.kind == "tiny variance":  # standard errors are understated by this factor
        whole = np.isin(experiment, chosen)
        draw.covariance[whole] /= np.abs(size).max() ** 2
    else:
        of_mean = np.einsum("aii->ai", draw.covariance) / draw.n[:, None]
        error = np.sqrt(of_mean + of_mean[draw.is_control][experiment])
        shift = _SHIFTS[fault.kind](fault, draw, size, error, rng)
        shift[:, -1] *= 1 + fault.scatter * rng.uniform(-1, 1, count)[experiment]
        draw.mean[:] += shift


def _logging(f: Fault, draw: Draw, size: Floats, error: Floats, rng: np.random.Generator) -> Floats:
    """The first driver jumps, and behaviour does not change."""
    return size * error * np.eye(error.shape[1])[0]


def _outage(f: Fault, draw: Draw, size: Floats, error: Floats, rng: np.random.Generator) -> Floats:
    """Every driver falls, and the outcome falls further than that explains."""
    drivers = -size * error[:, :-1]
    return np.column_stack([drivers, drivers @ draw.slopes - f.excess * size[:, 0] * error[:, -1]])


def _price(f: Fault, draw: Draw, size: Floats, error: Floats, rng: np.random.Generator) -> Floats:
    """The outcome moves directly."""
    return size * error * np.eye(error.shape[1])[-1]


def _route(f: Fault, draw: Draw, size: Floats, error: Floats, rng: np.random.Generator) -> Floats:
    """An unmeasured metric moves with the first driver: the size adds to that slope."""
    return size * draw.effect[:, :1] * np.eye(error.shape[1])[-1]


def _slopes(f: Fault, draw: Draw, size: Floats, error: Floats, rng: np.random.Generator) -> Floats:
    """Each experiment has slopes of its own, with the size as their standard deviation."""
    own = rng.normal(size=(draw.experiment[-1] + 1, len(draw.slopes)))[draw.experiment]
    return size * (own * draw.effect).sum(axis=1, keepdims=True) * np.eye(error.shape[1])[-1]


def _mix(f: Fault, draw: Draw, size: Floats, error: Floats, rng: np.random.Generator) -> Floats:
    """An arm gets keener or less keen units, so the metrics move as their noise does."""
    along = draw.covariance[:, -1] / draw.covariance[:, -1, -1:]
    return size * error[:, -1:] * along


def _garble(f: Fault, draw: Draw, size: Floats, error: Floats, rng: np.random.Generator) -> Floats:
    """Every metric is off by an amount of its own."""
    return size * error * rng.normal(size=error.shape)


_SHIFTS = {
    "logging": _logging,
    "outage": _outage,
    "price": _price,
    "route": _route,
    "slopes": _slopes,
    "mix": _mix,
    "garble": _garble,
}
