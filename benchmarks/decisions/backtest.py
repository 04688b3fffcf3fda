"""The backtest's squared error beside the true one of each method's published coefficients."""

import numpy as np
import pandas as pd

from benchmarks.decisions.worlds import STANDARD_ERROR, World, estimates

WORLDS = {
    "reference": World(),
    "three arms, common lift": World(tests=300, treated_arms=2, lift=0.5, spread=1.5),
}


def errors(world: World, rng: np.random.Generator) -> pd.DataFrame:
    """By method, in squared standard errors of a typical effect."""
    tests = world.draw(rng)
    result, truth = tests.fit(), tests.truth.to_numpy()
    slopes = {name: estimates(result, name) for name in result.estimator_comparison["estimator"]}
    slopes["zero"] = np.zeros(len(world.slopes))
    true = {name: np.mean((truth @ np.append(-beta, 1)) ** 2) for name, beta in slopes.items()}
    rows = result.backtest[result.backtest["measure"] == "squared_error"].set_index("method")
    rows = rows.loc[list(true), ["value", "std_error"]].astype(float).assign(true=pd.Series(true))
    return rows / STANDARD_ERROR**2


def summarize(draws: list[pd.DataFrame]) -> pd.DataFrame:
    rows = pd.concat(draws, keys=range(len(draws)), names=["draw", "method"])
    rows["gap"] = rows["value"] - rows["true"]
    rows["beats"] = rows["value"].lt(rows["value"].xs("adaptive", level="method"), level="draw")
    by_method = rows.groupby("method", sort=False)
    return pd.DataFrame(
        {
            "true error": by_method["true"].mean(),
            "backtest": by_method["value"].mean(),
            "SE of the gap": by_method["gap"].sem(),
            "ranked above adaptive": by_method["beats"].mean(),
        }
    )


def run(draws: int, rng: np.random.Generator) -> pd.DataFrame:
    return pd.concat(
        {name: summarize([errors(w, rng) for _ in range(draws)]) for name, w in WORLDS.items()}
    )
