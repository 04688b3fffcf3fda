"""Covariances that are missing, or made from supplied correlations."""

import numpy as np
import pytest

from arm_frames import simulate_arms, supplied
from regularized_iv import fit

ONE = {"outcome": "y", "drivers": "x1"}
THREE = {"outcome": "y", "drivers": ["x1", "x2", "x3"]}


def width(rows):
    return (rows.ci_upper - rows.ci_lower).to_numpy(float)


@pytest.mark.parametrize("correlation", [-0.85, 0.85])
def test_withheld_covariances_still_cover(correlation):
    for seed in range(10):
        stats, _ = simulate_arms(seed, (0.5,), 300, strength=30, correlation=correlation)
        rows = fit(stats, **ONE).estimator_comparison.set_index("estimator")
        assert rows.status.pop("observational") == "not_identified"
        rows = rows.drop("observational")
        assert set(rows.status) == {"noise_unknown"}
        assert ((rows.ci_lower < 0.5) & (rows.ci_upper > 0.5)).all()
        assert (width(rows.loc[["adaptive", "jive"]]) < 0.2).all()


def test_the_interval_holds_those_of_every_correlation_and_little_more():
    stats, _ = simulate_arms(0, strength=3)
    union = fit(stats, estimators="jive", **ONE).coefficients.iloc[0]
    rows = [
        fit(stats, supplied(stats, correlation), estimators="jive", **ONE).coefficients.iloc[0]
        for correlation in np.linspace(-1, 1, 5)
    ]
    lower, upper = min(row.ci_lower for row in rows), max(row.ci_upper for row in rows)
    assert lower - 0.15 * (upper - lower) < union.ci_lower < lower + 0.005
    assert upper - 0.005 < union.ci_upper < upper + 0.15 * (upper - lower)
    assert union.estimate == pytest.approx((rows[0].estimate + rows[-1].estimate) / 2)


@pytest.mark.parametrize("signs", [(1, 1, 1, 1), (1, -1, 1, -1), (1, -1, -1, 1)])
def test_several_drivers_are_covered_at_extreme_correlations(signs):
    beta = np.array([0.5, -1, 0.3])
    correlation = 0.98 * np.outer(signs, signs) + 0.02 * np.eye(4)
    stats, _ = simulate_arms(0, beta, 5000, strength=8, correlation=correlation)
    rows = fit(stats, **THREE).coefficients
    assert ((rows.ci_lower < beta) & (beta < rows.ci_upper)).all()


def test_each_missing_covariance_widens_the_interval():
    beta = np.array([0.5, -1, 0.3])
    stats, pairs = simulate_arms(0, beta, correlation=0.2 * np.eye(4) + 0.8)
    some_pairs = pairs.query("metric_b == 'y'")
    fits = [fit(stats, p, **THREE).coefficients for p in (pairs, pairs[240:], some_pairs, None)]
    assert [set(rows.status) for rows in fits] == [{"ok"}, *[{"noise_unknown"}] * 3]
    assert all(((rows.ci_lower < beta) & (beta < rows.ci_upper)).all() for rows in fits)
    known, most_arms, to_outcome, none = map(width, fits)
    assert (known < most_arms).all() and (most_arms < to_outcome).all()
    assert (to_outcome < none).all()


def test_weak_drivers_have_no_bound_and_the_diagnostic_says_why():
    stats, _ = simulate_arms(0, (0.5, -1, 0.3), 1000, strength=1)
    result = fit(stats, **THREE)
    assert set(result.coefficients.status) == {"not_identified"}
    assert set(result.diagnostics.query("diagnostic == 'unknown_noise'").status) == {"fail"}


def test_an_unmoved_driver_leaves_the_other_bounded():
    stats, _ = simulate_arms(0, (0.5, 1), strength=(20, 0))
    rows = fit(stats, outcome="y", drivers=["x1", "x2"]).coefficients
    assert rows.status.tolist() == ["noise_unknown", "not_identified"]
    assert rows.ci_lower[0] < 0.5 < rows.ci_upper[0]


@pytest.mark.parametrize(("strength", "status"), [(0.5, "warn"), (100, "ok")])
def test_sensitivity_is_what_a_refit_gives(strength, status):
    stats, _ = simulate_arms(0, experiments=2000, strength=strength, direct=0.5)
    given, lower = (fit(stats, supplied(stats, c), **ONE) for c in (0.7, 0.6))
    (check,) = given.diagnostics.query("diagnostic == 'noise_sensitivity'").itertuples()
    shift = lower.coefficients.estimate.item() - given.coefficients.estimate.item()
    assert (check.value, check.status) == (pytest.approx(shift, rel=0.1), status)


@pytest.mark.parametrize(("correlation", "is_wrong"), [(0, True), (0.8, False)])
def test_correlations_that_the_residuals_contradict_are_flagged(correlation, is_wrong):
    stats, _ = simulate_arms(0, (1,), correlation=0.8)
    row = fit(stats, supplied(stats, correlation), **ONE).coefficients.iloc[0]
    assert (row.status == "doubtful") == row.warnings.startswith("overstated_noise") == is_wrong
