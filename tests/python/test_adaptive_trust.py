"""The default estimator where some experiments are broken, against the simulation's truth."""

import numpy as np
import pandas as pd
import pytest

from arm_frames import from_effects, simulate_arms
from benchmarks.accuracy.faults import Fault
from benchmarks.accuracy.score import coefficients, draws, errors_of, score
from benchmarks.accuracy.simulate import World
from benchmarks.accuracy.worlds import BROKEN_TUNING
from regularized_iv import fit
from regularized_iv.estimators.adaptive import adaptive

pytestmark = pytest.mark.filterwarnings("error")

PLAIN = World("plain", "t3", 300, 2, 3)
ONE = {"outcome": "y", "drivers": "x1"}
# Of an effect in `simulate_arms`.
STD_ERROR = np.sqrt(2 / 2000)
BROKEN = ["e3", "e50", "e51", "e120"]


@pytest.mark.parametrize(
    "world",
    [
        PLAIN.spoilt(Fault("logging", 0.02, 15, 40, two_sided=True)),
        PLAIN.spoilt(Fault("outage", 0.03, 5, 15, scatter=0.3)),
        PLAIN.spoilt(Fault("price", 0.05, 10, 20, one_arm=True)),
        PLAIN.spoilt(Fault("route", 0.15, 1, 1)),
        PLAIN.spoilt(Fault("huge unit", 0, 1e5, 1e5, one_arm=True)),
        PLAIN.spoilt(Fault("tiny variance", 0, 1e3, 1e3)),
        World("few move", "rare", 500, 1, 2, max_arms=2).spoilt(Fault("outage", 0.02, 5, 15)),
        World("small", experiments=12, signal=40).spoilt(Fault("garble", 0, 50, 50)),
    ],
    ids=lambda world: f"{world.name}, {world.faults[0].kind}",
)
def test_a_fault_costs_little_accuracy(world):
    spoilt, unspoilt = score(world, 16), score(world.spoilt(), 16)
    assert spoilt.loss < 2.5 * unspoilt.loss
    assert spoilt.ok > 0.6
    assert spoilt.ok_and_wrong < 0.15


@pytest.mark.parametrize(
    "world",
    [
        PLAIN,
        World("sparse", "sparse", 600, signal=0.3),
        World("few", "t3", 15, signal=20, direct=1),
        World("skewed", "t3", 200, units="revenue", arm_size=60),
        PLAIN.spoilt(Fault("slopes", 1, 0.3, 0.3)),
    ],
    ids=lambda world: world.name + " slopes" * bool(world.faults),
)
def test_sound_experiments_are_trusted(world):
    assert sum(adaptive(c).trust.is_set_aside.any() for c in draws(world, 20)) <= 2


def test_two_answers_are_both_in_the_interval():
    world = World("halves", experiments=100, signal=20).spoilt(Fault("route", 0.45, 0.8, 0.8))
    for effect in map(coefficients, draws(world, 5)):
        assert (effect.status.item(), effect.warnings) == ("doubtful", ["two_answers"])
        assert "support two answers" in effect.causes[0]
        lower, upper = errors_of(world, np.array([effect.ci_lower, effect.ci_upper]))
        assert -0.3 < lower < 0.05
        assert 0.75 < upper < 1.1


def tuning(name):
    return next(world for world in BROKEN_TUNING if world.name == name)


def test_a_route_too_weak_to_resolve_is_seldom_ok_and_wrong():
    assert score(tuning("a route in 40%, weak"), 30).ok_and_wrong <= 0.1


def test_outages_on_one_line_do_not_outvote_tests_that_move_either_way():
    world = tuning("outages outweigh the movers")
    spoilt = score(world, 20)
    assert spoilt.loss < 2.5 * score(world.spoilt(), 20).loss
    assert spoilt.coverage >= 0.9


def test_jumps_that_the_outcome_ignores_do_not_pin_a_weak_slope_at_zero():
    world = World("jumps", "t3", 800, signal=0.4, max_arms=2).spoilt(Fault("logging", 0.01, 10, 30))
    assert score(world, 20).coverage >= 0.9


def shifted(stats, metric, std_errors):
    rows = stats.experiment_id.isin(BROKEN) & (stats.arm_id == "t") & (stats.metric == metric)
    return stats.assign(mean=stats["mean"] + rows * std_errors * STD_ERROR)


@pytest.mark.parametrize(
    ("metric", "oddity"),
    [("x1", "y did not follow, as if its logging changed"), ("y", "above what the drivers")],
)
def test_broken_experiments_are_named_and_the_answer_stays_ok(metric, oddity):
    stats, pairs = simulate_arms(0)
    result = fit(shifted(stats, metric, 25), pairs, **ONE)
    row, weight = result.coefficients.iloc[0], result.influence.set_index("experiment_id").weight
    assert (row.status, row.warnings) == ("ok", "")
    assert row.estimate == pytest.approx(0.5, abs=2.5 * row.std_error)
    assert (weight[BROKEN] == 0).all()
    assert weight.drop(BROKEN).between(0.5, 1).all()
    found = result.diagnostics.set_index("diagnostic").loc["set_aside"]
    assert (found.status, found.value) == ("info", len(BROKEN))
    assert all(f" {name} (" in found.message for name in BROKEN)
    assert found.message.count(oddity) == len(BROKEN)
    others = result.estimator_comparison.query("estimator != 'adaptive'")
    assert "ok" not in set(others.status)


def test_an_estimator_that_trusts_them_is_warned():
    stats, pairs = simulate_arms(0)
    result = fit(shifted(stats, "y", 25), pairs, estimators="jive", **ONE)
    assert "set_aside" in result.coefficients.warnings.item()
    assert (result.influence.weight == 1).all()


def test_they_are_found_without_covariances():
    stats, _ = simulate_arms(0, strength=50)
    result = fit(shifted(stats, "x1", 60), **ONE)
    assert set(result.influence.query("weight < 0.5").experiment_id) == set(BROKEN)
    assert result.coefficients.eval("0.4 < ci_lower < 0.5 < ci_upper < 0.6").item()


@pytest.mark.parametrize(
    ("effect", "std_error"),
    [((1, 0), (1, 1e-6)), ((1, 2), (1e-4, 1e-4)), ((0, 0), (1e-6, 1e-6)), ((1e4, 0), (1e4, 1))],
)
def test_one_effect_estimate_with_wild_errors_leaves_the_answer(effect, std_error):
    rng = np.random.default_rng(0)
    true = rng.normal(0, 3, 60)
    rows = pd.DataFrame(
        {
            "experiment_id": np.repeat(range(60), 2),
            "metric": ["x1", "y"] * 60,
            "effect": (np.outer(true, [1, 0.5]) + rng.normal(size=(60, 2))).ravel(),
            "std_error": 1.0,
        }
    )
    without = fit(*from_effects(rows[2:], 0), **ONE).coefficients.iloc[0]
    rows.loc[:1, ["effect", "std_error"]] = np.transpose([effect, std_error])
    row = fit(*from_effects(rows, 0), **ONE).coefficients.iloc[0]
    assert row.status == "ok"
    assert row.estimate == pytest.approx(without.estimate, abs=without.std_error)
    assert row.std_error < 1.5 * without.std_error


@pytest.mark.parametrize("slope", [0, 0.2, 0.35, 0.8, 5])
def test_one_enormous_effect_does_not_overrule_the_rest(slope):
    stats, pairs = simulate_arms(0)
    rows = (stats.experiment_id == "e0") & (stats.arm_id == "t")
    stats.loc[rows, "mean"] += 1e4 * STD_ERROR * np.array([1, slope])
    row = fit(stats, pairs, **ONE).coefficients.iloc[0]
    assert 0.4 < row.ci_lower < 0.5 < row.ci_upper < 0.6
