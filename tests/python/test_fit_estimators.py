"""Statuses, intervals and invariances of every estimator, against a simulation's truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from arm_frames import from_units, simulate_arms, simulate_units
from regularized_iv import fit
from regularized_iv.estimators.jive import jive
from regularized_iv.estimators.liml import liml

FIGURES = ["estimate", "std_error", "ci_lower", "ci_upper"]


def comparison(frames, drivers, **settings):
    result = fit(*frames, outcome="y", drivers=drivers, **settings)
    return result.estimator_comparison.set_index(["driver", "estimator"]).sort_index()


@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize(("seed", "l0_loss"), [(0, "unbiased"), (1, "split_arm")])
def test_scale_order_and_labels_change_nothing(seed, l0_loss, known):
    rng, metrics = np.random.default_rng(seed), ["x1", "x2", "y"]
    units = simulate_units(seed, strength=0.4 if known else 2)
    scale = pd.Series(10.0 ** rng.integers(-6, 7, 3), metrics)
    other = units.replace({"a1": "z", "a2": "b", "a3": "A"})
    other[metrics] = (other[metrics] + 100) * scale
    first = from_units(units, metrics)
    second = [frame.sample(frac=1, random_state=seed) for frame in from_units(other, metrics)]

    before = comparison(first[: 1 + known], ["x1", "x2"], l0_loss=l0_loss)
    after = comparison(second[: 1 + known], ["x2", "x1"], l0_loss=l0_loss)
    restored = after[FIGURES].mul(scale / scale["y"], axis=0, level="driver")
    shift = (restored - before[FIGURES]).div(before.std_error, axis=0)
    assert shift.abs().max(axis=None) < 0.02
    assert after.status.equals(before.status)


@pytest.mark.parametrize("estimator", [jive, liml])
def test_intervals_cover_with_many_weak_experiments(estimator):
    contrasts = fit(*simulate_arms(0), outcome="y", drivers="x1").fit.contrasts
    rng, noise, covered = np.random.default_rng(0), next(contrasts.noise_blocks())[1][0], []
    for _ in range(400):
        moved = rng.normal(size=(len(contrasts), 1)) * np.sqrt(noise[0, 0])
        effect = moved * [1, -0.3] + rng.multivariate_normal([0, 0], noise, len(moved))
        estimate = estimator(replace(contrasts, effect=effect)).estimate(np.eye(1), 0.95)
        covered.append(estimate.ci_lower < -0.3 < estimate.ci_upper)
        assert (estimate.p_value < 0.05) == (estimate.ci_upper < 0 or estimate.ci_lower > 0)
    assert 0.925 < np.mean(covered) < 0.985


@pytest.mark.parametrize("seed", range(5))
def test_a_driver_that_nothing_moves_is_never_ok(seed):
    rows = comparison(simulate_arms(seed, (0.5, 1), strength=(10, 0)), ["x1", "x2"])
    assert "ok" not in set(rows.status["x2"])
    assert rows.estimate["x1", "adaptive"] == pytest.approx(0.5, abs=0.1)
    a_a_tests = comparison(simulate_arms(seed, strength=0, correlation=0.8), "x1")
    assert "ok" not in set(a_a_tests.status)


def test_biased_estimators_are_weak_and_unbiased_ones_ok():
    rows = comparison(simulate_arms(0, (-0.3,), 1000, strength=1), "x1").loc["x1"]
    is_covered = (rows.ci_lower < -0.3) & (rows.ci_upper > -0.3)
    assert list(rows.index[is_covered]) == ["adaptive", "jive", "liml"]
    assert list(rows.index[rows.status == "ok"]) == ["adaptive", "jive", "liml"]


@pytest.mark.parametrize("known", [True, False])
def test_dependent_and_constant_drivers_are_named_and_spoil_no_other(known):
    units = simulate_units(3, beta=(0.5, -1, 2), strength=3).eval("total = x1 + x2")
    drivers = ["x1", "x2", "total", "flat", "x3"]
    frames = from_units(units.assign(flat=0.1), [*drivers, "y"])
    result = fit(*frames[: 1 + known], outcome="y", drivers=drivers)
    rows = result.estimator_comparison
    assert set(rows.query("driver != 'x3'").status) == {"not_identified"}
    assert result.coefficients.estimate.iloc[-1] == pytest.approx(2, abs=0.1)
    assert result.regularization_path.query("driver != 'x3'").estimate.isna().all()
    messages = result.diagnostics.query("diagnostic == 'collinear_drivers'").message.tolist()
    assert "total is an exact combination of x1, x2" in messages[2]
    assert "flat is the same in all arms" in messages[3]


def test_fewer_experiments_than_drivers():
    rows = comparison(simulate_arms(0, (1, 1, 1), 2, strength=1e4), ["x1", "x2", "x3"])
    assert set(rows.drop("observational", level=1).status) == {"not_identified"}


def test_an_outcome_computed_from_the_driver_is_flagged():
    rows = comparison(from_units(simulate_units(0).eval("y = 2 * x1"), ["x1", "y"]), "x1")
    assert rows.estimate.to_numpy(float) == pytest.approx(2, abs=1e-6)
    assert rows.warnings.str.contains("singular_noise").all()


@pytest.mark.parametrize("value", [0.0, 0.1])
def test_a_constant_outcome_is_no_proof_of_no_effect(value):
    frames = from_units(simulate_units(0).assign(y=value), ["x1", "y"])
    result = fit(*frames, outcome="y", drivers="x1")
    assert set(result.estimator_comparison.status) == {"not_identified"}
    assert result.diagnostics.message.str.startswith("y does not vary").any()


def test_singular_noise_still_gives_the_truth():
    rows = comparison(simulate_arms(0, (-1,), correlation=1), "x1").loc["x1"]
    assert rows.estimate[["adaptive", "liml", "jive"]].tolist() == pytest.approx([-1] * 3, abs=0.1)
    assert rows.warnings.str.contains("singular_noise").all()


def test_noisy_arms_on_a_line_keep_their_sampling_error():
    stats, pairs = simulate_arms(0, experiments=10, strength=50, correlation=0)
    x = stats["mean"].to_numpy()[::2]
    stats["mean"] = np.column_stack([x, 2 * x]).ravel()
    sampling_error = np.sqrt(5 * 2 / 2000 / ((x[1::2] - x[::2]) ** 2).sum())
    rows = comparison((stats, pairs), "x1").drop("observational", level=1)
    assert (rows.std_error > 0.95 * sampling_error).all()


@pytest.mark.parametrize("l0_loss", ["unbiased", "split_arm"])
def test_l0_drops_the_experiments_that_are_only_noise(l0_loss):
    strength = np.where(np.arange(1000) < 40, 50.0, 0)[:, None]
    frames = simulate_arms(0, (-0.5,), 1000, strength)
    result = fit(*frames, outcome="y", drivers="x1", estimators=["l0", "tsls"], l0_loss=l0_loss)
    l0, tsls = result.estimator_comparison.estimate
    assert abs(l0 + 0.5) < abs(tsls + 0.5) / 3
    path = result.regularization_path
    (selected,) = path[path.is_selected].itertuples()
    assert (selected.cv_loss, selected.estimate) == (path.cv_loss.min(), pytest.approx(l0))
    assert result.coefficients.estimator.item() == "l0"


@pytest.mark.parametrize("estimator", ["tsls", "jive", "adaptive"])
def test_influence_is_close_to_a_refit(estimator):
    stats, pairs = simulate_arms(1, (0.5, -1), 40, strength=30)
    settings = {"outcome": "y", "drivers": ["x1", "x2"], "estimators": estimator}
    influence = fit(stats, pairs, **settings).influence
    worst = influence.experiment_id[influence.shift_in_std_errors.abs().idxmax()]
    refit = fit(stats[stats.experiment_id != worst], pairs, **settings).coefficients
    error = influence[influence.experiment_id == worst].estimate_without.array - refit.estimate
    assert (error.abs() < 0.15 * refit.std_error).all()
