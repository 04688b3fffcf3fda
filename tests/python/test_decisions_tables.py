"""Arm effects, their covariance, scenarios and next experiments; and every table on odd input."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from arm_frames import from_effects, from_units, simulate_units
from benchmarks.decisions import next_experiments
from benchmarks.decisions.worlds import ARM, STANDARD_ERROR, World
from regularized_iv import fit

METRICS = ["x1", "x2", "y"]
PER_ANALYSIS = [
    *("arm_effects", "effect_covariance", "predictions", "backtest"),
    *("scenario_effects", "next_experiments", "arm_contributions"),
]


@pytest.fixture(scope="module")
def units():
    return simulate_units(0)


def fit_units(units, **options):
    return fit(*from_units(units, METRICS), outcome="y", drivers=METRICS[:-1], **options)


def fit_world(world, seed, **options):
    return world.draw(np.random.default_rng(seed)).fit(estimators=["adaptive"], **options)


@pytest.mark.parametrize(("name", "control"), [("control", "control"), ("z", "a1")])
def test_arm_effects_equal_differences_of_unit_means(units, name, control):
    units = units.replace({"control": name})
    rows = fit_units(units).arm_effects.astype(dict.fromkeys([*ARM, "metric"], str))
    rows = rows.set_index([*ARM, "metric"])
    arms = units.groupby(ARM)[METRICS]
    means, errors = arms.mean(), arms.sem() ** 2
    effect = (means - means.xs(control, level="arm_id")).drop(control, level="arm_id").stack()
    error = (errors + errors.xs(control, level="arm_id")).stack()[effect.index] ** 0.5
    assert len(rows) == len(effect)
    assert (rows.control_arm_id == control).all()
    np.testing.assert_allclose(rows.effect[effect.index].to_numpy(float), effect)
    np.testing.assert_allclose(rows.std_error[effect.index].to_numpy(float), error)


@pytest.mark.parametrize("lift", [0, 3])
def test_shrunk_effects_are_closer_to_the_truth(lift):
    tests = World(tests=400, lift=lift).draw(np.random.default_rng(0))
    rows = tests.fit(estimators=["adaptive"]).arm_effects.astype({"experiment_id": str})
    truth = tests.truth.droplevel("arm_id").stack()[
        list(zip(rows.experiment_id, rows.metric, strict=True))
    ]
    raw, shrunk = (
        rows[name].to_numpy(float) - truth.to_numpy() for name in ("effect", "shrunk_effect")
    )
    assert np.mean(shrunk**2) < 0.5 * np.mean(raw**2)
    assert abs(shrunk.mean()) < 0.1 * STANDARD_ERROR


def test_corrected_covariance_is_that_of_the_true_effects():
    tests = World(tests=3000, treated_arms=2, lift=1, tails="normal").draw(np.random.default_rng(1))
    rows = tests.fit(estimators=["tsls"]).effect_covariance.set_index(["metric_a", "metric_b"])
    truth = tests.truth.cov().to_numpy().ravel()
    assert np.abs(rows.corrected - truth).max() < 0.1 * STANDARD_ERROR**2
    assert np.abs(rows.observed - truth).min() > 0.5 * STANDARD_ERROR**2


def test_unknown_noise_covariances_are_left_blank():
    rows = fit_world(World(tests=50), 2, known_noise=False).effect_covariance
    assert rows.corrected.isna().tolist() == (rows.metric_a != rows.metric_b).tolist()


def scenarios(world, changes, **options):
    scaled = {k: {x: v * STANDARD_ERROR for x, v in c.items()} for k, c in changes.items()}
    result = fit_world(world, 3, scenarios=scaled, **options)
    return result.scenario_effects.set_index("scenario"), result.coefficients.set_index("driver")


@pytest.mark.parametrize("known_noise", [True, False])
def test_scenarios_cover_the_truth_and_agree_with_the_coefficients(known_noise):
    changes = {"one": {"x1": -4}, "two": {"x1": -4, "x2": 5}, "huge": {"x2": 500}}
    rows, slopes = scenarios(World(tests=300, spread=6), changes, known_noise=known_noise)
    assert rows.ci_lower["one"] == pytest.approx(-4 * STANDARD_ERROR * slopes.ci_upper["x1"])
    assert rows.ci_lower["two"] < 3.2 * STANDARD_ERROR < rows.ci_upper["two"]
    assert rows.is_extrapolation.tolist() == [False, False, True]


def test_a_scenario_along_an_unmoved_direction_says_so():
    changes = {"along": {"x1": 2, "x2": 2}, "across": {"x1": 2, "x2": -2}, "alone": {"x1": 2}}
    rows, _ = scenarios(World(tests=400, spread=3, together=True), changes)
    assert rows.ci_lower["along"] < 0.2 * STANDARD_ERROR < rows.ci_upper["along"]
    assert rows.is_extrapolation.tolist() == [False, True, True]
    assert rows.predicted_effect.isna().tolist() == [False, True, True]
    assert "x1, x2 only together" in rows.message["across"]


def test_the_least_moved_driver_comes_first_in_any_units():
    tests = World(tests=300, spread=(1.5, 0, 5)).draw(np.random.default_rng(4))
    rows = tests.fit(estimators=["adaptive"]).next_experiments
    assert rows.sort_values("priority").driver.tolist() == ["x2", "x1", "x3"]
    assert rows.variance_reduction.between(0, 1).all()

    def cents(metric):
        return np.where(metric == "x2", 100, 1)

    stats, pairs = tests.stats.copy(), tests.covariances.copy()
    stats["mean"] *= cents(stats.metric)
    stats["variance"] *= cents(stats.metric) ** 2
    pairs["covariance"] *= cents(pairs.metric_a) * cents(pairs.metric_b)
    rescaled = replace(tests, stats=stats, covariances=pairs).fit(estimators=["adaptive"])
    pd.testing.assert_series_equal(
        rescaled.next_experiments.variance_reduction, rows.variance_reduction
    )


def test_following_the_ranking_beats_choosing_at_random():
    world = next_experiments.WORLDS["one driver barely moved"]
    ranked, random = (
        np.sum([next_experiments.error_path(world, seed, follow)[1:] for seed in range(4)])
        for follow in (True, False)
    )
    assert ranked < random


def test_effect_estimates_on_real_data_predict_an_independent_replication(shared_data):
    effects = pd.read_csv(shared_data / "bmi" / "effect_estimates.csv")
    rows = fit(*from_effects(effects, 0.0), outcome="bmi_b", drivers=["bmi_a"]).predictions
    sd = np.hypot((rows.ci_upper - rows.ci_lower) / 3.92, rows.observed_std_error)
    assert 0.92 < ((rows.observed_effect - rows.predicted_effect).abs() < 1.96 * sd).mean() < 0.98


def test_tests_that_move_nothing_give_no_prediction():
    rows = fit_world(World(tests=200, spread=0), 5).predictions
    assert len(rows) == 200
    assert rows[["predicted_effect", "ci_lower", "prob_best"]].isna().all(axis=None)


ODD_INPUTS = {
    "one experiment": lambda u: u[u.experiment_id == "e1"],
    "controls only": lambda u: u[u.arm_id == "control"],
    "arms of one unit": lambda u: u[(u.arm_id != "a1") | ~u.duplicated(ARM)],
    "a constant driver": lambda u: u.assign(x2=3.0),
    "a constant outcome": lambda u: u.assign(y=3.0),
    "a driver with no noise": lambda u: u.assign(x2=u.groupby(ARM).x2.transform("mean")),
    "a copied driver": lambda u: u.assign(x2=2 * u.x1),
    "extreme scales": lambda u: u.assign(x1=u.x1 * 1e9, x2=u.x2 * 1e-9),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", ODD_INPUTS)
def test_odd_input_gives_a_number_or_a_status_for_every_arm(units, name):
    units = ODD_INPUTS[name](units)
    result = fit_units(units, scenarios={"both": {"x1": 1, "x2": 1}})
    tables = {table: getattr(result, table) for table in PER_ANALYSIS}
    treated = len(units[units.arm_id != "control"].groupby(ARM))
    assert len(tables["predictions"]) == treated
    assert tables["arm_effects"].shrunk_effect.count() == treated * len(METRICS)
    for rows in (tables["predictions"], tables["scenario_effects"]):
        assert rows.ci_lower.isna().tolist() == (rows.status == "not_identified").tolist()


def test_rounded_covariances_that_are_slightly_impossible_are_accepted():
    tests = World(tests=100, spread=3).draw(np.random.default_rng(6))
    pairs = tests.covariances
    rounded = np.where(pairs.metric_b == "y", 0, -0.5004)
    result = replace(tests, covariances=pairs.assign(covariance=rounded)).fit()
    assert result.next_experiments.variance_reduction.between(0, 1).all()


@pytest.mark.parametrize("table", PER_ANALYSIS)
def test_empty_input_gives_typed_empty_tables(units, table):
    stats, pairs = from_units(units, METRICS)
    full, empty = (
        getattr(fit(*frames, outcome="y", drivers=["x1"], scenarios={"up": {"x1": 1}}), table)
        for frames in [(stats, pairs), (stats[:0], pairs[:0])]
    )
    assert len(empty) == (table == "scenario_effects")
    assert empty.dtypes.equals(full.dtypes)
