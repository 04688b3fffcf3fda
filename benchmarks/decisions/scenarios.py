"""Halving `a`, whose level is 1, along the chain a -> b -> c."""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.decisions import chain
from benchmarks.decisions.worlds import Tests

TRUTH = -0.5 * chain.EDGES[0] * chain.EDGES[1]
WORLDS = chain.WORLDS | {"40 tests": (40, 4.0, 2.0), "weak effects": (300, 0.7, 0.5)}


def at_level(tests: Tests, level: float) -> Tests:
    """The same effects, with every metric's mean in control arms near `level`."""
    stats = tests.stats
    control = stats.groupby(["experiment_id", "metric"])["mean"].transform("first")
    return replace(tests, stats=stats.assign(mean=stats["mean"] - control * 0.99 + level))


def halve(tests: Tests) -> pd.DataFrame:
    tests = at_level(tests, 1)
    first = tests.fit(drivers=["a"], outcome="b")
    scenarios = {"halve": {"a": "-50%"}}
    second = tests.fit(drivers=["b"], outcome="c", scenarios=scenarios, upstream=[first])
    return second.scenario_effects


def summarize(rows: pd.DataFrame) -> dict[str, float]:
    lower, upper = rows["ci_lower"].fillna(-np.inf), rows["ci_upper"].fillna(np.inf)
    covers, answered = (lower <= TRUTH) & (upper >= TRUTH), rows["predicted_effect"].notna()
    return {
        "truth": TRUTH,
        "median estimate": rows["predicted_effect"].median(),
        "answered": answered.mean(),
        "ok": (rows["status"] == "ok").mean(),
        "coverage": covers[answered].mean(),
    }


def run(draws: int, rng: np.random.Generator) -> pd.DataFrame:
    figures = {
        name: summarize(pd.concat(halve(chain.draw(*world, rng)) for _ in range(draws)))
        for name, world in WORLDS.items()
    }
    return pd.DataFrame(figures).T
