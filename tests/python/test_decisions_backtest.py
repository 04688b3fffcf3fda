"""riv_backtest, against a simulation's truth."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.decisions.backtest import errors, summarize
from benchmarks.decisions.worlds import World
from regularized_iv.core.folds import assign_folds
from regularized_iv.decisions.backtest import held_out_coefficients
from regularized_iv.decisions.effects import against_controls
from regularized_iv.decisions.scores import HeldOut, launch_gain, sign_agreement
from regularized_iv.decisions.spread import measure_spread

NOISE = np.array([[1.0, 1.4], [1.4, 4.0]])


def noisy(true_prediction, true_outcome, seed):
    draws = np.random.default_rng(seed).multivariate_normal([0, 0], NOISE, 200_000)
    return true_prediction + draws[:, 0], true_outcome + draws[:, 1]


def held_out(prediction, outcome):
    return HeldOut(outcome, np.full(len(outcome), 2.0), prediction, np.ones(len(outcome)))


def test_squared_error_is_unbiased_and_ranks_confounded_methods_last():
    rng = np.random.default_rng(0)
    table = summarize([errors(World(tests=500), rng) for _ in range(12)])
    assert ((table["backtest"] - table["true error"]).abs() < 4 * table["SE of the gap"]).all()
    assert table.backtest["adaptive"] < table.backtest["tsls"] < table.backtest["observational"]


@pytest.mark.parametrize(("prediction", "outcome"), [(0, 0), (0.5, 1), (-1, 0.7)])
def test_launch_gain_gives_no_credit_for_shared_noise(prediction, outcome):
    measured = noisy(prediction, outcome, 1)
    gain = launch_gain(held_out(*measured), NOISE[0, 1]).mean()
    assert gain == pytest.approx(outcome * np.mean(measured[0] > 0), abs=0.02)


@pytest.mark.parametrize(("prediction", "outcome"), [(0, 0), (0.5, 1), (-1, 0.7), (0, 2)])
def test_sign_agreement_equals_splitting_the_arm_in_two(prediction, outcome):
    first, second = noisy(0, 0, 2)
    expected = np.mean((prediction + first) * (outcome - second) > 0)
    arm = held_out(np.array([prediction], float), np.array([outcome], float))
    assert sign_agreement(arm, NOISE[0, 1])[0] == pytest.approx(expected, abs=0.005)


def test_a_confounded_method_shows_no_skill_on_tests_that_do_nothing():
    world = World(tests=1000, spread=0, direct=0, confounding=0.9)
    rows = world.draw(np.random.default_rng(3)).fit(estimators=["observational"]).backtest
    rows = rows.set_index(["method", "measure"]).loc["observational"]
    for measure, chance in {"sign_agreement": 0.5, "launch_gain": 0}.items():
        assert abs(rows.value[measure] - chance) < 3 * rows.std_error[measure]


def test_without_covariances_only_bounds_are_given_and_they_hold_the_measured_value():
    tests = World(tests=200, spread=6).draw(np.random.default_rng(4))
    known, unknown = (
        tests.fit(known_noise=given, estimators=["tsls"]).backtest.set_index(["method", "measure"])
        for given in (True, False)
    )
    bounds = unknown.loc["tsls"]
    assert bounds.value.isna().all()
    assert known.value["tsls"].between(bounds.value_min, bounds.value_max).all()
    assert unknown.value["zero"].equals(known.value["zero"])


@pytest.mark.parametrize("known_noise", [True, False])
def test_each_fold_is_scored_with_the_coefficients_that_fit_would_publish(known_noise):
    tests = World(tests=200, spread=(4, 4, 0)).draw(np.random.default_rng(6))
    result = tests.fit(known_noise=known_noise)
    contrasts, effects = result.fit.contrasts, against_controls(result.sample.arms)
    scored = held_out_coefficients(result._folds, effects, measure_spread(effects))

    held_out = contrasts.arms.experiment_id[contrasts.arm[assign_folds(contrasts, 5) == 0]]
    training = replace(tests, stats=tests.stats[~tests.stats.experiment_id.isin(held_out)])
    published = training.fit(known_noise=known_noise).estimator_comparison.set_index("estimator")
    assert published.status["adaptive"].iloc[-1] == "not_identified"
    is_held_out = np.isin(effects.labels["experiment_id"], held_out)
    for name in ("adaptive", "jive", "tsls"):
        expected = published.estimate[name].fillna(0).to_numpy()
        assert scored[name][is_held_out][0, :-1] == pytest.approx(expected)


def test_the_best_single_driver_is_the_only_one_that_matters():
    world = World(tests=300, slopes=(0, 0.8, 0), spread=3, direct=0)
    rows = world.draw(np.random.default_rng(5)).fit(estimators=["adaptive"]).backtest
    error = rows[rows.measure == "squared_error"].set_index("method").value
    assert abs(error["best_single_driver"]) < 0.1 * error["zero"]
