"""A chain a -> b -> c -> d, each step its own analysis of the same tests."""

from itertools import pairwise

import numpy as np
import pandas as pd

from benchmarks.decisions.worlds import Tests, measure
from regularized_iv.decisions import causal_graph

METRICS = ["a", "b", "c", "d"]
EDGES = (0.8, -0.6, 0.5)
# Tests, the SD of their effects on `a`, and that of their own effects on each later metric.
WORLDS = {
    "500 tests": (500, 2.0, 1.0),
    "100 tests": (100, 3.0, 1.5),
    "tests move only a": (500, 4.0, 0.0),
}


def draw(tests: int, first: float, later: float, rng: np.random.Generator) -> Tests:
    effects = rng.normal(size=(tests, 1, len(METRICS))) * [first, later, later, later]
    for step, edge in enumerate(EDGES):
        effects[..., step + 1] += edge * effects[..., step]
    return measure(effects, METRICS, np.full(len(METRICS), 0.8), rng)


def total_effect(tests: Tests) -> pd.DataFrame:
    """The row of riv_causal_graph from one end to the other."""
    steps = pairwise(METRICS)
    fits = [tests.fit(drivers=[x], outcome=y, estimators=["adaptive"]) for x, y in steps]
    return causal_graph(fits).set_index(["cause", "effect"]).loc[[("a", "d")]]


def summarize(rows: pd.DataFrame) -> dict[str, float]:
    truth, total = float(np.prod(EDGES)), rows["total_effect"]
    lower, upper = rows["total_ci_lower"], rows["total_ci_upper"]
    return {
        "truth": truth,
        "mean estimate": total.mean(),
        "answered": total.count() / len(rows),
        "coverage": ((lower <= truth) & (truth <= upper)).sum() / total.count(),
        "width / needed": float(
            (upper - lower).mean() / (2 * (total - truth).abs().quantile(0.95))
        ),
    }


def run(draws: int, rng: np.random.Generator) -> pd.DataFrame:
    figures = {
        name: summarize(pd.concat(total_effect(draw(*world, rng)) for _ in range(draws)))
        for name, world in WORLDS.items()
    }
    return pd.DataFrame(figures).T
