"""Tests whose slopes may differ by segment, date or level, as arguments for `fit`.

Effects are given in standard errors of a typical test's effect. Only the first driver's slope
differs, by the given factors.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from regularized_iv import FitResult, fit
from regularized_iv.core.moments import Floats

UNITS = 5000
STANDARD_ERROR = np.sqrt(2 / UNITS)
LEVELS = (2.0, 8.0)


@dataclass(frozen=True)
class World:
    tests: int = 600
    slopes: tuple[float, ...] = (-0.3,)
    f: float = 10.0  # the variance of observed driver effects over that of their noise
    is_heavy_tailed: bool = False
    max_arms: int = 2
    lift: float = 0.0  # mean of the true driver effects
    direct: float = 0.5  # SD of direct effects, which a test's segments share
    outages: float = 0.0  # share of tests
    shares: tuple[float, ...] = (1.0,)  # of each segment
    factors: tuple[float, ...] = (1.0,)
    by: str = ""  # "platform" for segments of units, "team" for those of tests
    aimed: float = 0.0  # share of tests that move one platform alone
    recent: tuple[float, float] = (1 / 3, 1.0)  # the last share of tests, and its factor
    at_top_level: float = 1.0  # the factor, which is one at the lowest level
    for_increases: float = 1.0
    saturation: float = np.inf  # the largest change of the driver that still acts

    def truth(self, segment: int) -> Floats:
        return np.array([self.slopes[0] * self.factors[segment], *self.slopes[1:]])


def fitted(world: World, seed: int | list[int], **options: Any) -> FitResult:
    return fit(**simulate(world, seed) | options)


def simulate(world: World, seed: int | list[int]) -> dict[str, Any]:
    rng, tests, drivers = np.random.default_rng(seed), world.tests, len(world.slopes)
    test = np.repeat(np.arange(tests), rng.integers(2, world.max_arms + 1, tests))
    is_treated = np.diff(test, prepend=-1) == 0
    shares = np.array(world.shares if world.by == "platform" else (1.0,))
    n = rng.multinomial((UNITS * rng.lognormal(0, 0.5, tests)).astype(int)[test], shares) * 1.0
    team = np.searchsorted(np.cumsum(world.shares), rng.permutation(tests) / tests + 1e-9)
    # The order of the ids says nothing of time.
    day = rng.permutation(tests)
    baseline = rng.uniform(*LEVELS, (tests, 1, drivers + 1))[test]
    baseline = baseline + 0.3 * np.arange(len(shares))[:, None]

    moves = _moves(world, rng, len(test), len(shares)) * is_treated[:, None, None]
    factor = np.array(world.factors)[team[test, None] if world.by == "team" else slice(None)]
    factor = factor * np.where(day >= tests * (1 - world.recent[0]), world.recent[1], 1)[test, None]
    level = baseline[..., 0] + moves[..., 0] * STANDARD_ERROR / 2
    factor = factor * np.interp(level, LEVELS, [1, world.at_top_level])
    acting = moves.copy()
    acting[..., 0] = moves[..., 0].clip(-world.saturation, world.saturation)
    acting[..., 0] *= factor * np.where(moves[..., 0] > 0, world.for_increases, 1)
    direct = world.direct * rng.normal(size=len(test)) * is_treated
    shift = np.dstack([moves, acting @ world.slopes + direct[:, None]])
    outage = is_treated * (rng.random(tests) < world.outages)[test] * rng.uniform(4, 15, len(test))
    shift -= outage[:, None, None] * np.append(np.ones(drivers), 1.5)

    # One confounder gives every metric's noise a correlation of a half with each other's.
    noise = (np.eye(drivers + 1) + 1) / 2
    error = rng.multivariate_normal(np.zeros(drivers + 1), noise, n.shape)
    mean = baseline + shift * STANDARD_ERROR + error / np.sqrt(n.clip(1))[..., None]
    weight = n / n.sum(axis=1, keepdims=True)
    overall = np.einsum("as,asm->am", weight, mean)
    apart = mean - overall[:, None]
    covariance = noise + np.einsum("as,asi,asj->aij", weight, apart, apart) * (len(shares) > 1)

    metrics = [*(f"x{j + 1}" for j in range(drivers)), "y"]
    arm = np.arange(len(test)) - np.searchsorted(test, test)
    arms = {"experiment_id": test, "arm_id": np.where(is_treated, arm.astype(str), "control")}
    stats, pairs = _frames(arms, metrics, n.sum(axis=1), overall, covariance)
    started_at = pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")
    arguments = {
        "arm_stats": stats,
        "arm_covariances": pairs,
        "outcome": "y",
        "drivers": metrics[:-1],
        "by": world.by or None,
        "experiments": pd.DataFrame(
            {"experiment_id": range(tests), "started_at": started_at, "team": team}
        ),
    }
    if world.by == "platform":
        within = np.broadcast_to(noise, covariance.shape)
        parts = [
            _frames(arms | {"segment_by": "platform", "segment": s}, metrics, *own, within)
            for s, own in enumerate(zip(n.T, mean.swapaxes(0, 1), strict=True))
        ]
        stats, pairs = (pd.concat(each, ignore_index=True) for each in zip(*parts, strict=True))
        arguments |= {"segment_stats": stats, "segment_covariances": pairs}
    return arguments


def _moves(world: World, rng: np.random.Generator, arms: int, segments: int) -> Floats:
    """(arms, segments, drivers): mostly shared between segments, unless a test is aimed at one."""
    drivers = len(world.slopes)
    moves = np.sqrt(0.9) * rng.normal(size=(arms, 1, drivers))
    moves = moves + np.sqrt(0.1) * rng.normal(size=(arms, segments, drivers))
    if world.is_heavy_tailed:
        moves /= np.sqrt(rng.chisquare(3, (arms, 1, 1)))
    is_target = np.arange(segments) == rng.integers(segments, size=(arms, 1))
    moves *= np.where(rng.random((arms, 1)) < world.aimed, is_target * 2, 1)[..., None]
    return np.sqrt(world.f - 1) * moves + world.lift


def _frames(
    keys: dict[str, Any], metrics: list[str], n: Floats, mean: Floats, covariance: Floats
) -> tuple[pd.DataFrame, pd.DataFrame]:
    arms = pd.DataFrame(keys)
    stats = [
        arms.assign(metric=name, n=n, mean=mean[:, j], variance=covariance[:, j, j])
        for j, name in enumerate(metrics)
    ]
    pairs = [
        arms.assign(metric_a=metrics[a], metric_b=metrics[b], covariance=covariance[:, a, b])
        for a, b in zip(*np.triu_indices(len(metrics), 1), strict=True)
    ]
    return pd.concat(stats, ignore_index=True), pd.concat(pairs, ignore_index=True)
