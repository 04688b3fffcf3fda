"""Adding tests on the driver that riv_next_experiments ranks first, against on random drivers;
and adding as many as `tests_to_halve` says.
"""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from benchmarks.decisions.worlds import STANDARD_ERROR, World, estimates

WORLDS = {
    "one driver never moved": World(tests=200, spread=(3, 3, 0), tails="normal"),
    "one driver barely moved": World(tests=200, spread=(3, 3, 0.7), tails="normal"),
    "all moved, unequally": World(tests=200, spread=(4, 2, 1.3), tails="normal"),
}
_ROUNDS = 4
_BATCH = 10
_CHANGE = 4.0


def error_path(world: World, seed: int, follow: bool) -> list[float]:
    """The coefficients' summed squared error after each batch. A seed fixes the past tests."""
    rng, drivers = np.random.default_rng(seed), len(world.slopes)
    tests, path = world.draw(rng), []
    for batch in range(_ROUNDS + 1):
        result = tests.fit(estimators=["adaptive"])
        path.append(float(((estimates(result) - world.slopes) ** 2).sum()))
        chosen = rng.integers(drivers, size=_BATCH)
        if follow:
            first = result.next_experiments.sort_values("priority")["driver"].iloc[0]
            chosen[:] = list(tests.truth.columns).index(first)
        moved = np.eye(drivers)[chosen, None] * rng.choice([-_CHANGE, _CHANGE], (_BATCH, 1, 1))
        tests += world.run(moved, rng, f"batch{batch}_")
    return path


def run(draws: int, rng: np.random.Generator) -> pd.DataFrame:
    seeds = rng.integers(2**32, size=draws)
    paths = {
        (name, policy): np.mean(
            [error_path(world, s, policy == "as ranked") for s in seeds], axis=0
        )
        for name, world in WORLDS.items()
        for policy in ("as ranked", "at random")
    }
    return pd.DataFrame(paths, index=[f"+{_BATCH * i} tests" for i in range(_ROUNDS + 1)]).T


HALVING_WORLDS = {
    "one driver": World(tests=100, slopes=(-0.3,), spread=3, tails="normal"),
    "one driver barely moved": WORLDS["one driver barely moved"],
    "weak effects, heavy tails": World(tests=300),
    "large direct effects": World(tests=200, spread=3, direct=2),
}


def halving(world: World, rng: np.random.Generator, varied: bool) -> tuple[float, float]:
    """The first row's `tests_to_halve`, and the share of its interval left after those tests.

    They all move the driver by `typical_change`, or by `varied` amounts with that as their SD.
    """
    tests = world.draw(rng)
    before = tests.fit(estimators=["adaptive"])
    advice = before.next_experiments.iloc[0]
    if pd.isna(advice["tests_to_halve"]):
        return np.nan, np.nan
    j, count = list(tests.truth.columns).index(advice["driver"]), advice["tests_to_halve"]
    moved = np.zeros((count, 1, len(world.slopes)))
    unit = rng.normal(size=count) if varied else rng.choice([-1, 1], count)
    moved[:, 0, j] = unit * advice["typical_change"] / STANDARD_ERROR
    tests += replace(world, size_spread=0).run(moved, rng, "more")
    old, new = before.fit.coefficients, tests.fit(estimators=["adaptive"]).fit.coefficients
    return count, (new.ci_upper - new.ci_lower)[j] / (old.ci_upper - old.ci_lower)[j]


def run_halving(draws: int, rng: np.random.Generator) -> pd.DataFrame:
    figures = {}
    for (name, world), moves in product(HALVING_WORLDS.items(), ["equal", "varied"]):
        count, left = np.transpose([halving(world, rng, moves == "varied") for _ in range(draws)])
        figures[name, moves] = [np.nanmedian(count), *np.nanquantile(left, [0.5, 0.1, 0.9])]
    return pd.DataFrame(figures, index=["tests", "width left", "10th", "90th"]).T
