"""Predictions for new tests that have no outcome yet."""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.decisions.worlds import ARM, World, estimates

# Each with whether covariances are given.
WORLDS = {
    "reference": (World(), True),
    "no direct effects": (World(direct=0), True),
    "large direct effects": (World(direct=1), True),
    "direct effects grow with strength": (World(direct=0.5, direct_grows=True), True),
    "common lift and direct effect": (World(lift=1, common_direct=0.5), True),
    "sparse effects": (World(tails="sparse"), True),
    "four arms": (World(treated_arms=3), True),
    "very unequal sizes": (World(size_spread=1.5), True),
    "50 past tests": (World(tests=50, spread=3), True),
    "one driver never moved": (World(spread=(2, 2, 0)), True),
    "two drivers move together": (World(spread=2, together=True), True),
    "no covariances": (World(spread=5), False),
}


def predict_new_tests(
    world: World, rng: np.random.Generator, known_noise: bool = True
) -> pd.DataFrame:
    """Their rows of riv_predictions, with the truth and TSLS weights times the raw effects."""
    new = replace(world, tests=500).draw(rng, "new")
    tests = world.draw(rng) + new.without_outcome()
    result = tests.fit(known_noise=known_noise, estimators=["adaptive", "tsls"])
    means = new.stats.pivot(index=ARM, columns="metric", values="mean")[new.truth.columns[:-1]]
    raw = means - means.xs("control", level="arm_id")
    rows = result.predictions.astype(dict.fromkeys(ARM, str)).set_index(ARM).loc[new.truth.index]
    truth = new.truth["y"]
    return rows.assign(
        truth=truth,
        is_best=(truth > 0) & (truth == truth.groupby("experiment_id").transform("max")),
        tsls=raw.mul(estimates(result, "tsls")).sum(axis=1),
    )


def summarize(rows: pd.DataFrame) -> dict[str, float]:
    answered = rows.dropna(subset="predicted_effect")
    errors = answered[["tsls", "predicted_effect"]].sub(answered["truth"], axis=0) ** 2
    covered = answered["truth"].between(answered["ci_lower"], answered["ci_upper"])
    size = answered["predicted_effect"].abs()
    bands = (answered["is_best"] - answered["prob_best"]).groupby(answered["prob_best"] // 0.2)
    return {
        "answered": len(answered) / len(rows),
        "coverage": covered.mean(),
        "coverage of largest tenth": covered[size >= size.quantile(0.9)].mean(),
        "TSLS error / ours": errors["tsls"].mean() / errors["predicted_effect"].mean(),
        "prob_best miss": np.average(bands.mean().abs(), weights=bands.size()),
    }


def run(draws: int, rng: np.random.Generator) -> pd.DataFrame:
    figures = {
        name: summarize(pd.concat(predict_new_tests(world, rng, known) for _ in range(draws)))
        for name, (world, known) in WORLDS.items()
    }
    return pd.DataFrame(figures).T
