"""Metrics that count a handful of events in each arm."""

import numpy as np
import pandas as pd
import pytest

from regularized_iv import fit

UNITS, TESTS = 1_000, 300


def count_frames(rng, rate, slope):
    """A binary driver at `rate` (tests, 2), whose chance events move the outcome by 8."""
    share = rng.binomial(UNITS, rate) / UNITS
    variance = (share * (1 - share) * UNITS / (UNITS - 1)).ravel()
    outcome = slope * rate + 8 * (share - rate) + rng.normal(0, 0.1 / UNITS**0.5, rate.shape)
    arms = pd.DataFrame({"experiment_id": np.repeat(range(TESTS), 2)})
    arms = arms.assign(arm_id=["control", "treated"] * TESTS, n=UNITS)
    driver_rows = arms.assign(metric="x", mean=share.ravel(), variance=variance)
    outcome_rows = arms.assign(metric="y", mean=outcome.ravel(), variance=64 * variance + 0.01)
    pairs = arms.assign(metric_a="x", metric_b="y", covariance=8 * variance)
    return pd.concat([driver_rows, outcome_rows]), pairs


def fit_counts(rng, rate, slope):
    return fit(*count_frames(rng, rate, slope), outcome="y", drivers="x").coefficients.iloc[0]


def lifts(rng):
    return np.column_stack([np.ones(TESTS), np.where(rng.random(TESTS) < 0.1, 20, 1)])


def test_a_rare_driver_is_flagged_and_its_intervals_cover():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame([fit_counts(rng, 3e-4 * lifts(rng), slope=2) for _ in range(60)])
    assert rows.warnings.str.contains("rare_events").all()
    assert "ok" not in set(rows.status)
    assert ((rows.ci_lower < 2) & (rows.ci_upper > 2)).sum() >= 55
    assert (rows.p_value < 0.05).equals((rows.ci_lower > 0) | (rows.ci_upper < 0))


def test_a_scenario_is_guarded_as_its_coefficients_are():
    rng = np.random.default_rng(1)
    stats, pairs = count_frames(rng, 3e-4 * lifts(rng), slope=2)
    other = stats.query("metric == 'x'").assign(metric="z", variance=1.0)
    other["mean"] = rng.normal(0, 0.3, len(other))
    independent = [pairs.assign(metric_a="z", metric_b=m, covariance=0.0) for m in "xy"]
    scenarios = {"alone": {"x": 1}, "with a trace of z": {"x": 1, "z": 1e-9}}
    frames = pd.concat([stats, other]), pd.concat([pairs, *independent])
    result = fit(*frames, outcome="y", drivers=["x", "z"], scenarios=scenarios)
    coefficient = result.coefficients.iloc[0]
    assert coefficient.status != "ok"
    for row in result.scenario_effects.itertuples():
        assert row.status == coefficient.status
        assert row.ci_lower == pytest.approx(coefficient.ci_lower)
        assert row.ci_upper == pytest.approx(coefficient.ci_upper)
        assert row.message.startswith("x has no event")


def test_a_common_event_that_some_experiments_lack_is_not_rare():
    rng = np.random.default_rng(0)
    has_feature = rng.random((TESTS, 1)) < 0.5
    row = fit_counts(rng, 0.03 * lifts(rng) * has_feature, slope=2)
    assert row.status == "ok"
    assert row.estimate == pytest.approx(2, abs=3 * row.std_error)
