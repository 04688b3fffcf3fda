"""riv_predictions, against a simulation's truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.decisions.predictions import WORLDS, predict_new_tests, summarize
from benchmarks.decisions.worlds import ARM, World
from regularized_iv.decisions.best_arm import prob_best

FIGURES = ["predicted_effect", "ci_lower", "ci_upper", "prob_positive", "prob_best"]


def pooled(name, draws):
    rng, (world, known) = np.random.default_rng(1), WORLDS[name]
    return summarize(pd.concat(predict_new_tests(world, rng, known) for _ in range(draws)))


def predict(tests, **options):
    return tests.fit(estimators=["adaptive"], **options).predictions


def test_intervals_cover_new_tests_with_a_third_of_the_error_of_tsls():
    figures = pooled("reference", 8)
    assert 0.92 <= figures["coverage"] <= 0.98
    assert figures["TSLS error / ours"] >= 3


@pytest.mark.parametrize(
    "name",
    [
        "large direct effects",
        "common lift and direct effect",
        "four arms",
        "one driver never moved",
        "two drivers move together",
        "no covariances",
    ],
)
def test_intervals_hold_in_hard_worlds(name):
    figures = pooled(name, 4)
    assert figures["answered"] > 0.98
    assert figures["coverage"] >= 0.91


@pytest.mark.parametrize(("outages", "widens"), [(6, False), (30, True)])
def test_outages_widen_the_intervals_only_if_they_are_common(outages, widens):
    rng, world = np.random.default_rng(9), World(tests=400, spread=3, tails="normal")
    tests = world.draw(rng) + world.draw(rng, "new").without_outcome()
    broken = replace(world, tests=outages, common_direct=-40).draw(rng, "outage")
    clean, result = tests.fit(), (tests + broken).fit()
    before, after = (r.predictions.set_index("experiment_id") for r in (clean, result))
    assert set(after.status.filter(like="outage")) == {"doubtful"}
    before, after = (rows.filter(like="new", axis=0) for rows in (before, after))
    width = (before.ci_upper - before.ci_lower).mean()
    assert abs((after.predicted_effect - before.predicted_effect).mean()) < 0.05 * width
    assert ((after.ci_upper - after.ci_lower).mean() > 1.1 * width) == widens
    assert 390 < result.backtest.n_experiments.max() <= 400


def test_a_small_test_is_trusted_less_than_a_large_one_with_the_same_result():
    rng, world = np.random.default_rng(2), World(tests=300, spread=2)
    new = world.run(np.array([[[0, 3.0, 0]]]), rng, "large").without_outcome()
    rename = {"experiment_id": {"large0": "small0"}}
    large = replace(new, stats=new.stats.assign(n=50_000))
    small = replace(
        new,
        stats=new.stats.replace(rename).assign(n=500),
        covariances=new.covariances.replace(rename),
    )
    rows = predict(world.draw(rng) + large + small).set_index("experiment_id")
    width = rows.ci_upper - rows.ci_lower
    assert rows.predicted_effect["large0"] > 2 * abs(rows.predicted_effect["small0"])
    assert width["large0"] < width["small0"]
    assert rows.observed_effect.isna().sum() == 2


@pytest.mark.parametrize(
    ("mean", "sd", "shared"),
    [
        ([0.3, -0.2, 0.5], [1, 1, 1], [0.7, 0.7, 0.7]),
        ([1.0, 0.0], [0.02, 3], [0.01, 0.02]),
        ([-2.0, -2.5], [1, 2], [0.9, 1.0]),
        (np.linspace(-1, 2, 30), np.linspace(2, 0.5, 30), np.full(30, 0.3)),
    ],
)
def test_prob_best_equals_sampling(mean, sd, shared):
    mean, sd, shared = (np.array(values, dtype=float) for values in (mean, sd, shared))
    covariance = np.outer(shared, shared) + np.diag(sd**2 - shared**2)
    draws = np.random.default_rng(3).multivariate_normal(mean, covariance, 200_000)
    wins = (draws > 0) & (draws == draws.max(axis=1, keepdims=True))
    found = prob_best(mean, sd, shared, np.zeros(len(mean), dtype=int))
    np.testing.assert_allclose(found, wins.mean(axis=0), atol=0.005)


def test_prob_best_leaves_room_for_the_control_and_ignores_labels_and_order():
    tests = World(tests=150, treated_arms=3, spread=3).draw(np.random.default_rng(4))
    rows = predict(tests)
    assert rows.groupby("experiment_id").prob_best.sum().max() <= 1 + 1e-12
    assert (rows.prob_best <= rows.prob_positive).all()

    swap = {"arm_id": {"t0": "zz", "t2": "aa"}}
    stats = tests.stats.replace(swap).sample(frac=1, random_state=0)
    relabelled = replace(tests, stats=stats, covariances=tests.covariances.replace(swap))
    again = predict(relabelled, drivers=["x3", "x1", "x2"])
    expected = rows.replace(swap).sort_values(ARM)[FIGURES].to_numpy(float)
    np.testing.assert_allclose(again[FIGURES].to_numpy(float), expected, atol=1e-6)


def test_an_arm_that_moves_an_unidentified_driver_gets_no_number():
    rng, world = np.random.default_rng(0), World(tests=300, spread=(3, 3, 0))
    new = world.run(np.array([[[0, 0, 8.0], [2.0, 0, 0]]]), rng, "new").without_outcome()
    rows = predict(world.draw(rng) + new).set_index(ARM).loc["new0"]
    assert rows.loc["t0", FIGURES].isna().all()
    assert rows.status.tolist() == ["not_identified", "weak"]
    assert rows.is_extrapolation.tolist() == [True, False]
    assert rows.ci_lower["t1"] < new.truth.y["new0", "t1"] < rows.ci_upper["t1"]
    assert rows.prob_best.isna().all()


def test_new_tests_that_together_move_an_unidentified_driver_get_no_number():
    rng, world = np.random.default_rng(6), World(tests=300, slopes=(0.3, 1), spread=(3, 0))
    new = replace(world, spread=1, tails="normal").draw(rng, "new")
    rows = predict(world.draw(rng) + new.without_outcome())
    answered = rows.groupby(rows.observed_effect.isna()).predicted_effect.count()
    assert answered[True] == 0
    assert answered[False] > 290


def test_only_an_arm_far_beyond_the_past_ones_is_an_extrapolation():
    rng, world = np.random.default_rng(7), World(tests=300, spread=3, tails="normal")
    new = world.run(np.array([[[30.0, 0, 0]]]), rng, "new").without_outcome()
    flagged = predict(world.draw(rng) + new).set_index("experiment_id").is_extrapolation
    assert flagged["new0"]
    assert flagged.mean() < 0.02


def test_immature_experiments_are_predicted_from_the_fuller_driver_data():
    rng, world = np.random.default_rng(8), World(tests=200, spread=3)
    past = world.draw(rng)
    moved = np.array([[[0, 9.0, 0]]])
    fuller = (world.run(moved, rng, "past") + world.run(moved, rng, "new")).without_outcome()
    rows = predict(past, driver_stats=fuller.stats, driver_covariances=fuller.covariances)
    rows = rows.set_index("experiment_id")
    assert len(rows) == 201
    for name in ("past0", "new0"):
        assert rows.predicted_effect[name] == pytest.approx(fuller.truth.y[name, "t0"], rel=0.4)
    assert rows.observed_effect[["past0", "new0"]].isna().tolist() == [False, True]
