"""How often riv_arm_contributions covers each arm's true parts."""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.decisions.worlds import ARM, Tests, World

_REFERENCE = World(tests=400)
WORLDS = {
    "reference": _REFERENCE,
    "large effects": replace(_REFERENCE, spread=10),
    "large direct effects": replace(_REFERENCE, spread=3, direct=3),
    "direct effects grow with strength": replace(_REFERENCE, spread=3, direct_grows=True),
    "sparse effects": replace(_REFERENCE, tails="sparse"),
    "four arms, common lift": World(tests=150, treated_arms=3, lift=1, common_direct=1),
    "50 tests": World(tests=50, spread=4),
    "one driver never moved": replace(_REFERENCE, spread=(3, 3, 0)),
    "no covariances": replace(_REFERENCE, spread=4),
}
_LARGEST = 0.9


def with_truth(world: World, tests: Tests, known_noise: bool = True) -> pd.DataFrame:
    """The table with `truth` and `net_truth`. The direct effect's driver is "direct"."""
    outcome = tests.truth["y"]
    parts = tests.truth.drop(columns="y") * np.array(world.slopes)
    parts["direct"] = outcome - parts.sum(axis=1)
    truth = parts.reset_index().melt(ARM, var_name="driver", value_name="truth")
    rows = tests.fit(known_noise=known_noise).arm_contributions.fillna({"driver": "direct"})
    rows = rows.merge(truth, on=[*ARM, "driver"]).merge(outcome.reset_index(), on=ARM)
    return rows.assign(net_truth=rows["y"] - rows["truth"])


def summarize(rows: pd.DataFrame) -> dict[str, float]:
    """Of rows with an interval. The largest tenth is picked by the truth, and by the estimate."""
    rows = rows.dropna(subset=["ci_lower", "ci_upper"])
    figures = {}
    for name, part in rows.groupby(np.where(rows["driver"] == "direct", "direct", "drivers")):
        covers = part["truth"].between(part["ci_lower"], part["ci_upper"])
        figures[str(name)] = covers.mean()
        for label, column in [("true", "truth"), ("measured", "contribution")]:
            size = part[column].abs()
            figures[f"{name}, largest {label}"] = covers[size >= size.quantile(_LARGEST)].mean()
    net = rows.dropna(subset=["net_ci_lower", "net_ci_upper"])
    figures["net"] = net["net_truth"].between(net["net_ci_lower"], net["net_ci_upper"]).mean()
    return figures


def run(draws: int, rng: np.random.Generator) -> pd.DataFrame:
    figures = {
        name: summarize(
            pd.concat(
                [
                    with_truth(world, world.draw(rng), name != "no covariances")
                    for _ in range(draws)
                ],
                ignore_index=True,
            )
        )
        for name, world in WORLDS.items()
    }
    return pd.DataFrame(figures).T
