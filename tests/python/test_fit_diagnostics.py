"""Each diagnostic fires on its fault and not on clean data."""

import numpy as np
import pytest

from arm_frames import simulate_arms, supplied
from regularized_iv import fit

ONE = {"outcome": "y", "drivers": "x1"}


def check(result, name):
    return result.diagnostics.query("diagnostic == @name").iloc[0]


def test_clean_strong_data_passes_everything():
    result = fit(*simulate_arms(0, (0.5, -1), strength=1e4), outcome="y", drivers=["x1", "x2"])
    assert set(result.diagnostics.status) == {"ok", "info"}
    assert set(result.coefficients.warnings) == {""}


def test_strength_and_bias_match_the_simulation():
    result = fit(*simulate_arms(0, (-0.3,), 4000, strength=2), **ONE)
    assert check(result, "first_stage_f").value == pytest.approx(3, rel=0.05)
    assert check(result, "tsls_bias").value == pytest.approx((0.7 + 0.3) / 3, rel=0.1)
    assert result.coefficients.warnings.item() == ""


def test_drivers_that_move_together_have_a_low_conditional_f():
    stats, pairs = simulate_arms(0, (0.5, 0.5), strength=(5000, 0))
    means = stats["mean"].to_numpy().reshape(-1, 2, 3).copy()
    moved = np.random.default_rng(0).normal(size=len(means))
    means[:, 1, 0] = means[:, 0, 0] + moved
    means[:, 1, 1] += moved
    result = fit(stats.assign(mean=means.ravel()), pairs, outcome="y", drivers=["x1", "x2"])
    assert check(result, "first_stage_f").value > 100
    assert check(result, "conditional_f").value < 2
    assert "x1 moves almost in step with x2" in check(result, "collinear_drivers").message


def test_direct_effects_are_found_and_sized():
    result = fit(*simulate_arms(0, experiments=1000, direct=2), **ONE)
    assert check(result, "direct_effects").status == "info"
    size = check(result, "direct_effect_size")
    assert (size.value, size.status) == (pytest.approx(np.sqrt(2 * 2 / 2000), rel=0.1), "info")


@pytest.mark.parametrize(("factor", "side"), [(1e4, "far above"), (1e-6, "far below")])
@pytest.mark.parametrize("metric", ["x1", "y"])
def test_an_experiment_with_an_extreme_variance_is_named(metric, factor, side):
    stats, pairs = simulate_arms(0, correlation=0.0)
    assert "extreme_variances" not in set(fit(stats, pairs, **ONE).diagnostics.diagnostic)
    stats.loc[(stats.experiment_id == "e7") & (stats.metric == metric), "variance"] *= factor
    found = check(fit(stats, pairs, **ONE), "extreme_variances")
    assert (found.status, found.value) == ("info", 1)
    assert f"of {metric} is {side} that of the other experiments in e7." in found.message


def test_one_experiment_that_decides_the_result_is_named():
    stats, pairs = simulate_arms(0, experiments=50)
    stats.loc[(stats.experiment_id == "e7") & (stats.arm_id == "t"), "mean"] += [10, -10]
    result = fit(stats, pairs, estimators="jive", **ONE)
    assert "Without experiment e7" in check(result, "influential_experiment").message
    assert check(result, "effective_experiments").value < 1.1


@pytest.mark.parametrize(("factor", "word"), [(1 / 2000, "small"), (2000, "large")])
def test_a_mix_up_of_standard_error_and_deviation(factor, word):
    stats = simulate_arms(0)[0].assign(variance=factor)
    for pairs in (None, supplied(stats, 0.7)):
        found = check(fit(stats, pairs, **ONE), "implausible_spread")
        assert found.status == "warn"
        assert f"x1, y is implausibly {word}" in found.message


def test_given_checks_reach_the_warnings_of_their_driver():
    given = [("joins", None, 0.2, "warn", "a"), ("caps", "x2", 1, "fail", "b")]
    frames = simulate_arms(0, (0.5, -1), strength=1e4)
    result = fit(*frames, outcome="y", drivers=["x1", "x2"], input_diagnostics=given)
    assert result.coefficients.warnings.tolist() == ["joins", "joins, caps"]
