"""Adding tests on the driver that riv_next_experiments ranks first, against on random drivers."""

import numpy as np
import pandas as pd

from benchmarks.decisions.worlds import World, estimates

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
