"""Fit many draws of a world, and score them in standard units."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from benchmarks.accuracy.peers import peer_slopes
from benchmarks.accuracy.simulate import World, simulate
from regularized_iv.analysis import Effect, fit_analysis
from regularized_iv.core.contrasts import Contrasts, build_contrasts
from regularized_iv.core.moments import Floats
from regularized_iv.settings import Settings
from regularized_iv.status import OK


@dataclass(frozen=True)
class Score:
    loss: float
    ratios: Floats  # each peer's squared error over that of `adaptive`
    coverage: float
    width: float  # median width over that of a fixed interval that would cover 95%
    ok: float  # the share of statuses
    ok_and_wrong: float  # the share that are `ok` with an interval that misses the truth


def draws(world: World, count: int) -> Iterator[Contrasts]:
    for draw in range(count):
        rng = np.random.default_rng([zlib.crc32(world.name.encode()), draw])
        yield build_contrasts(simulate(world, rng))


def coefficients(contrasts: Contrasts) -> Effect:
    """What riv_coefficients would hold."""
    *drivers, outcome = contrasts.arms.metrics
    return fit_analysis(contrasts, Settings(outcome, tuple(drivers))).coefficients


def score(world: World, count: int) -> Score:
    rows, is_ok = [], []
    for contrasts in draws(world, count):
        estimate = coefficients(contrasts)
        # Declining to answer counts as an infinite error.
        own = np.array([estimate.ci_lower, estimate.ci_upper, estimate.estimate])
        published = np.where(estimate.identified, own, [[-np.inf], [np.inf], [np.inf]])
        rows.append([*published, *peer_slopes(contrasts)])
        is_ok.append(estimate.status == OK)
    errors = errors_of(world, np.array(rows))
    lower, upper, own = errors[:, 0], errors[:, 1], errors[:, 2]
    losses, covers = loss(errors[:, 2:]), (lower <= 0) & (upper >= 0)
    needed = 2 * np.quantile(np.abs(own), 0.95, axis=0, method="inverted_cdf")
    return Score(
        loss=losses[0],
        ratios=losses[1:] / losses[0],
        coverage=float(covers.mean()),
        width=float(np.mean(np.median(upper - lower, axis=0) / needed)),
        ok=float(np.mean(is_ok)),
        ok_and_wrong=float(np.mean(is_ok & ~covers)),
    )


def errors_of(world: World, slopes: Floats) -> Floats:
    """Slopes (..., D) less the truth, in standard units."""
    return slopes * world.scales[:-1] / world.scales[-1] - world.slopes


def loss(errors: Floats) -> Floats:
    """(estimators,) from (draws, estimators, D).

    LIML and JIVE have no finite moments, so each estimator's worst 5% of draws are dropped.
    """
    return np.sort((errors**2).sum(axis=2), axis=0)[: round(0.95 * len(errors))].mean(axis=0)


def false_findings(world: World, count: int) -> tuple[float, float]:
    """The shares of intervals that exclude zero, and of statuses that are `ok`."""
    estimates = [coefficients(contrasts) for contrasts in draws(world, count)]
    excludes_zero = np.mean([(e.ci_lower > 0) | (e.ci_upper < 0) for e in estimates])
    return float(excludes_zero), float(np.mean([e.status == OK for e in estimates]))
