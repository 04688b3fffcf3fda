"""The metrics' units change no conclusion."""

import numpy as np
import pandas as pd
import pytest

from arm_frames import from_effects, from_units, simulate_arms, simulate_units
from regularized_iv import fit
from regularized_iv.tables import TABLES

pytestmark = pytest.mark.filterwarnings("error")

METRICS = ["x1", "x2", "y"]


def effect_estimates():
    stats, _ = simulate_arms(0, (0.5, -1), 60, strength=30, correlation=0)
    means = stats.pivot(index=["experiment_id", "metric"], columns="arm_id", values="mean")
    effects = (means.t - means.control).rename("effect").reset_index()
    return from_effects(effects.assign(std_error=np.sqrt(2 / 2000)), 0.0)


INPUTS = {
    "units": lambda: from_units(simulate_units(0), METRICS),
    "no covariances": lambda: from_units(simulate_units(0, strength=2), METRICS)[:1],
    "an unmoved driver": lambda: simulate_arms(0, (0.5, -1), 60, strength=(30, 0), direct=2),
    "effect estimates": effect_estimates,
}


def fit_scaled(frames, unit):
    stats, *pairs = (frame.copy() for frame in frames)
    stats["mean"] *= stats.metric.map(unit)
    stats["variance"] *= stats.metric.map(unit) ** 2
    for frame in pairs:
        frame["covariance"] *= frame.metric_a.map(unit) * frame.metric_b.map(unit)
    scenarios = {"both": {"x1": unit["x1"], "x2": unit["x2"]}}
    return fit(stats, *pairs, outcome="y", drivers=METRICS[:2], scenarios=scenarios)


@pytest.mark.parametrize("powers", [(80, 80, 80), (-80, -80, -80), (-80, 80, 80), (80, 0, -80)])
@pytest.mark.parametrize("name", INPUTS)
def test_every_figure_follows_the_units(name, powers):
    frames, unit = INPUTS[name](), dict(zip(METRICS, 10.0 ** np.array(powers), strict=True))
    plain, scaled = fit_scaled(frames, dict.fromkeys(METRICS, 1.0)), fit_scaled(frames, unit)
    for table in TABLES.keys() - {"causal_graph"}:
        before, after = getattr(plain, table), getattr(scaled, table)
        labels = before.select_dtypes(["string", "boolean"]).columns.difference(
            ["message", "changes", "segment"]
        )
        pd.testing.assert_frame_equal(after[labels], before[labels], obj=table)
        # A figure in any product of these units differs by a power of 1e80.
        before, after = (rows.select_dtypes(float).to_numpy() for rows in (before, after))
        assert (np.isnan(before) == np.isnan(after)).all(), table
        sized = np.abs(before) > 1e-9
        power = np.log10(after[sized] / before[sized])
        np.testing.assert_allclose(power, 80 * np.round(power / 80), atol=1e-3, err_msg=table)

    slope_unit = unit["y"] / np.array([unit["x1"], unit["x2"]])
    for table, column, factor in [
        ("estimator_comparison", "ci_upper", slope_unit),
        ("regularization_path", "estimate", slope_unit),
        ("influence", "estimate_without", slope_unit),
        ("predictions", "ci_upper", [unit["y"]]),
        ("scenario_effects", "ci_upper", [unit["y"]]),
    ]:
        before, after = (getattr(result, table)[column] for result in (plain, scaled))
        np.testing.assert_allclose(after / np.resize(factor, len(after)), before, rtol=1e-3)


@pytest.mark.parametrize("l0_loss", ["unbiased", "split_arm"])
@pytest.mark.parametrize("seed", range(4))
def test_l0_survives_folds_that_are_singular(seed, l0_loss):
    """Only one experiment moves x2, which has no noise, and x1 is moved by rounding error."""
    stats, pairs = simulate_arms(seed, (0.5, -1), 6, correlation=0)
    is_moved = (stats.experiment_id == "e0") & (stats.arm_id == "t")
    stats.loc[stats.metric == "x2", ["mean", "variance"]] = 0.0
    stats.loc[stats.metric == "x1", "mean"] *= 1e-12
    stats.loc[is_moved & (stats.metric == "x2"), "mean"] = 1.0
    result = fit(stats, pairs, outcome="y", drivers=METRICS[:2], l0_loss=l0_loss)
    assert "ok" not in set(result.estimator_comparison.status)
    assert result.regularization_path.query("estimator == 'l0'").is_selected.sum() == 2
    assert result.backtest.query("method == 'zero'").value.notna().all()
