"""`ok` means that no check gives a reason for doubt, and a message names the cause."""

import re

import numpy as np
import pytest

from arm_frames import from_effects, from_units, simulate_arms, simulate_units
from benchmarks.accuracy.score import coefficients, draws
from benchmarks.accuracy.simulate import World
from regularized_iv import fit
from regularized_iv.settings import ESTIMATORS

ONE = {"outcome": "y", "drivers": "x1"}


def message(result, name):
    return result.diagnostics.query("diagnostic == @name").message.iloc[0]


@pytest.mark.parametrize(
    "world",
    [
        World("normal", experiments=300, signal=1),
        World("heavy tails", "t3", 300, drivers=2, signal=1),
        World("sparse, small direct effects", "sparse", 500, signal=2, direct=0.3),
        World("direct effects beyond what the driver explains", "t3", 500, signal=0.7, direct=0.7),
    ],
    ids=lambda world: world.name,
)
def test_sound_collections_of_weak_experiments_seldom_get_a_warning(world):
    assert np.mean([not any(coefficients(c).warnings) for c in draws(world, 50)]) >= 0.9


@pytest.mark.parametrize(
    ("grade", "status"), [("ok", "ok"), ("info", "ok"), ("warn", "doubtful"), ("fail", "doubtful")]
)
def test_a_check_on_the_inputs_reaches_every_answer_that_it_concerns(grade, status):
    result = fit(
        *simulate_arms(0, (0.5, -1), 100, strength=100),
        outcome="y",
        drivers=["x1", "x2"],
        scenarios={"first": {"x1": 0.1}, "both": {"x1": 0.1, "x2": 0.1}},
        input_diagnostics=[("caps", "x2", 1, grade, "Raise the cap.")],
    )
    assert result.coefficients.status.tolist() == ["ok", status]
    assert result.coefficients.warnings.tolist() == ["", "caps" * (status != "ok")]
    assert result.scenario_effects.status.tolist() == ["ok", status]
    assert set(result.predictions.status) == {status}


@pytest.mark.parametrize("estimator", ["adaptive", "jive", "tsls"])
def test_checks_speak_only_of_the_chosen_estimator(estimator):
    result = fit(*simulate_arms(0, experiments=500, strength=2), estimators=estimator, **ONE)
    named = set(re.findall("|".join(ESTIMATORS), " ".join(result.diagnostics.message)))
    assert named <= {estimator}
    is_biased = "tsls_bias" in result.coefficients.warnings.item()
    assert is_biased == (estimator == "tsls") == (result.coefficients.status.item() != "ok")


@pytest.mark.parametrize(("drivers", "others"), [(1, 0), (3, 0), (1, 5)])
def test_an_estimate_that_one_experiment_decides_is_not_ok(drivers, others):
    strength = np.full((50, drivers), 20.0)
    strength[:, 0] = np.where(np.arange(50) == 7, 1e7, others)
    names = [f"x{j + 1}" for j in range(drivers)]
    for seed in range(5):
        result = fit(
            *simulate_arms(seed, [0.5] * drivers, 50, strength), outcome="y", drivers=names
        )
        assert result.coefficients.status[0] != "ok"
        assert "e7" in result.diagnostics.query("status == 'warn'").message.iloc[0]


def test_direct_effects_that_dwarf_what_the_drivers_explain_are_a_reason_for_doubt():
    row = fit(*simulate_arms(0, experiments=400, strength=10, direct=30), **ONE).coefficients
    assert (row.status.item(), row.warnings.item()) == ("doubtful", "direct_effects")


def test_arm_effects_follow_the_checks_on_the_inputs():
    frames = simulate_arms(0, experiments=20)
    for grade, status in (("info", "ok"), ("warn", "doubtful")):
        result = fit(*frames, input_diagnostics=[("mine", None, 1, grade, "")], **ONE)
        assert set(result.arm_effects.status) == {status}


def test_weak_drivers_are_not_said_to_move_together_because_their_noise_does():
    noise = [[1, 0.5, 0.5], [0.5, 1, 0.5], [0.5, 0.5, 1]]
    causes = []
    for seed in range(20):
        frames = simulate_arms(seed, (0.5, -1), 100, strength=0.4, correlation=noise)
        causes += fit(*frames, outcome="y", drivers=["x1", "x2"]).fit.coefficients.causes
    assert any("too small" in str(cause) for cause in causes)
    assert not any("only together" in str(cause) for cause in causes)


def test_a_covariate_that_treatment_moved_is_named():
    units, metrics = simulate_units(2), ["x1", "x2", "y", "before"]
    settings = {"outcome": "y", "drivers": ["x1", "x2"], "covariates": "before"}
    assert set(fit(*from_units(units, metrics), **settings).coefficients.status) == {"ok"}
    result = fit(*from_units(units.eval("before = before + x1"), metrics), **settings)
    assert set(result.coefficients.status) == {"doubtful"}
    assert result.coefficients.warnings.str.startswith("covariate_balance").all()
    assert "Arms differ in before" in message(result, "covariate_balance")


@pytest.mark.parametrize(("strength", "grade"), [(0, "ok"), (1, "warn")])
def test_a_covariate_is_judged_from_effect_estimates_too(strength, grade):
    stats, _ = simulate_arms(0, (0.5, 0), strength=(50, strength), correlation=0)
    means = stats.pivot(index=["experiment_id", "metric"], columns="arm_id", values="mean")
    effects = (means.t - means.control).rename("effect").reset_index()
    frames = from_effects(effects.assign(std_error=np.sqrt(2 / 2000)), 0.0)
    checks = fit(*frames, covariates="x2", **ONE).diagnostics
    assert checks.query("diagnostic == 'covariate_balance'").status.item() == grade


@pytest.mark.parametrize("seed", range(5))
def test_a_skewed_covariate_in_small_arms_is_balanced(seed):
    units = simulate_units(seed, (0.5,), 100).eval("before = exp(2 * before)")
    is_small = (units.arm_id != "control") & (
        units.groupby(["experiment_id", "arm_id"]).cumcount() > 3
    )
    result = fit(*from_units(units[~is_small], ["x1", "y", "before"]), covariates="before", **ONE)
    assert "only by chance" in message(result, "covariate_balance")


def test_the_message_gives_the_cause_of_a_missing_answer():
    three = {"outcome": "y", "drivers": ["x1", "x2", "x3"]}
    stats, pairs = simulate_arms(0, (0.5, -1, 0.3), 1000, strength=1)
    assert "Give the covariances" in message(fit(stats, **three), "identification")

    few = fit(*simulate_arms(0, (0.5, -1, 0.3), 2, strength=1e4), **three)
    assert "too few experiments" in message(few, "identification")

    unmoved = fit(*simulate_arms(0, (0.5, -1, 0.3), strength=(0, 30, 30)), **three)
    assert "No experiment moved x1" in message(unmoved, "identification")

    stats, pairs = simulate_arms(0, (0.5, -1, 0.3), strength=(0, 30, 0))
    means = stats["mean"].to_numpy().reshape(-1, 2, 4).copy()
    means[:, 1] += np.random.default_rng(0).normal(0, 0.1, (len(means), 1)) * [1, 0, 1, 0.8]
    twins = fit(stats.assign(mean=means.ravel()), pairs, **three)
    assert "moved x1, x3 only together" in message(twins, "identification")
