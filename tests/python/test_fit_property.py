"""Small collections of degenerate metrics give consistent tables, and never an exception."""

import numpy as np
import pandas as pd
import pytest

from arm_frames import from_units, simulate_arms, supplied
from regularized_iv import fit
from regularized_iv.tables import TABLES

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def odd_units(rng, metrics):
    arms = rng.integers(2, 5, rng.choice([1, 2, 3, 6, 20]))
    experiment, arm = np.repeat(np.arange(len(arms)), arms), np.concatenate([*map(np.arange, arms)])
    sizes = [[1, 2, 3], [2], [30, 50, 200]][rng.integers(3)]
    row = np.repeat(np.arange(len(arm)), np.append(2, rng.choice(sizes, len(arm) - 1)))
    names = np.array([["control", "a", "b", "c"], ["p", "q", "r", "s"]][rng.integers(2)])
    units = pd.DataFrame({"experiment_id": experiment[row], "arm_id": names[arm[row]]})
    first = rng.normal(size=len(row))
    for metric in metrics:
        effect = rng.normal(size=len(arm))[row]
        plain = first + rng.normal(size=len(row)) + rng.choice([0, 0.3, 5]) * effect
        oddities = [
            0 * plain + 0.1,
            effect,
            plain > 2.5,
            first,
            first + 1e-7 * plain,
            row == 1,
            plain * (experiment[row] == 0),
            np.append(1e9, plain[1:]),
        ]
        values = oddities[rng.integers(len(oddities))] if rng.random() < 0.6 else plain
        units[metric] = values * 10.0 ** rng.choice([0, 0, 9, -9, 80, -80])
    return units


@pytest.mark.parametrize("seed", range(40))
def test_figures_agree_with_their_statuses(seed):
    rng = np.random.default_rng(seed)
    drivers = ["x1", "x2", "x3"][: rng.integers(1, 4)]
    stats, pairs = from_units(odd_units(rng, [*drivers, "y"]), [*drivers, "y"])
    effects = stats.assign(variance=stats.variance / stats.n, n=np.nan)
    frames = [(stats, pairs), (stats, None), (effects, supplied(effects, 0.0))][seed % 3]
    scenarios = {"all": dict.fromkeys(drivers, 1), "none": {"x1": 0}}
    result = fit(*frames, outcome="y", drivers=drivers, scenarios=scenarios)
    tables = {name: getattr(result, name) for name in TABLES.keys() - {"causal_graph"}}

    for name, figure in [
        ("estimator_comparison", "estimate"),
        ("predictions", "predicted_effect"),
        ("scenario_effects", "predicted_effect"),
    ]:
        rows = tables[name]
        assert rows[figure].isna().tolist() == (rows.status == "not_identified").tolist()
        assert (rows.ci_lower <= rows.ci_upper)[rows.status == "ok"].all()
    doubts = result.diagnostics[result.diagnostics.status.isin(["warn", "fail"])]
    for row in result.coefficients.itertuples():
        own = doubts[doubts.driver.fillna(row.driver) == row.driver]
        assert (row.status == "ok") == own.empty == (row.warnings == "")


@pytest.mark.parametrize("seed", range(5))
def test_l0_survives_noise_that_is_singular_and_far_larger_in_one_arm(seed):
    stats, pairs = simulate_arms(seed, (1, 1), 6, strength=1e3, correlation=np.ones((3, 3)))
    is_small = stats.experiment_id == "e0"
    stats = stats.assign(n=np.where(is_small, 2, 1e9), variance=np.where(is_small, 1e8, 1.0))
    pairs = pairs.assign(covariance=np.where(pairs.experiment_id == "e0", 1e8, 1.0))
    result = fit(stats, pairs, outcome="y", drivers=["x1", "x2"], estimators="l0")
    assert result.coefficients.estimate.notna().all()
