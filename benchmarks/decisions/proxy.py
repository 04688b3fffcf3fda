"""The error of the proxy's score in a test of typical size, beside that of other linear scores."""

from typing import Any

import numpy as np
import pandas as pd

from benchmarks.decisions.policies import HELD_OUT, WORLDS, Archive
from benchmarks.decisions.worlds import UNITS


def errors(archive: Archive, rng: np.random.Generator) -> pd.Series:
    """Squared error in sound future tests, as a share of the true effects' mean square."""
    world, result = archive.world, archive.fit(archive.draw(rng))
    drivers = archive.metrics[: len(world.slopes)]
    future = [world.with_outcome(world.driver_effects(rng), rng)[:, 0] for _ in range(20)]
    x, y = np.vstack(future)[:, :-1], np.vstack(future)[:, -1]
    measured = x.T @ x / len(x) + archive.correlation[: len(drivers), : len(drivers)]
    shared = x.T @ y / len(x)

    past = result.effect_covariance.pivot(index="metric_a", columns="metric_b").loc[drivers]
    observed, rows = past["observed"][drivers], result.proxy_weights
    weights: dict[str, Any] = {
        "best possible": np.linalg.solve(measured, shared),
        "proxy": rows.loc[rows["units_per_arm"] == UNITS, "weight"].fillna(0),
        "corrected regression": np.linalg.solve(observed, past["corrected"]["y"]),
        "coefficients": result.coefficients["estimate"].fillna(0),
        "plain regression": np.linalg.solve(observed, past["observed"]["y"]),
    }
    found = {name: w @ measured @ w - 2 * w @ shared for name, w in weights.items()}
    return 1 + pd.Series(found) / np.mean(y**2)


def run(draws: int, rng: np.random.Generator) -> pd.DataFrame:
    found = {
        name: pd.DataFrame([errors(archive, rng) for _ in range(draws)]).mean()
        for name, archive in (WORLDS | HELD_OUT).items()
        if not archive.has_candidates
    }
    return pd.DataFrame(found).T
