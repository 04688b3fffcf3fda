"""Slopes for segments. A simulation's truth is the reference."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.segments.simulate import World, fitted, simulate
from regularized_iv import InputError, fit

PLATFORMS = World(100, shares=(0.7, 0.26, 0.04), factors=(1, 1, 1), by="platform")
TEAMS = replace(PLATFORMS, by="team")


def slopes(result, by):
    return result.segment_coefficients.query("segment_by == @by")


@pytest.mark.parametrize("plain", [PLATFORMS, TEAMS, replace(PLATFORMS, aimed=0.7)])
def test_slopes_that_differ_are_found(plain):
    world = replace(plain, tests=300, slopes=(2.0,), factors=(1, 0.5, -0.5))
    rows = slopes(fitted(world, 0, confidence_level=0.999), world.by)
    assert list(rows.segment) == ["0", "1", "2"]
    assert ((rows.ci_lower < [2, 1, -1]) & (rows.ci_upper > [2, 1, -1])).all()
    assert (np.array(rows.ci_lower[:2]) > rows.ci_upper[1:]).all()
    assert (rows.p_difference < 1e-6).all()


def test_equal_slopes_are_covered_and_a_small_segment_gains_from_the_rest():
    rows = pd.concat([slopes(fitted(PLATFORMS, seed), "platform") for seed in range(40)])
    assert (~((rows.ci_lower > -0.3) | (rows.ci_upper < -0.3))).mean() > 0.92
    assert (rows.p_difference < 0.05).mean() <= 0.1
    errors = (rows.query("segment == '2'")[["estimate", "own_estimate"]] + 0.3).abs().mean()
    assert errors.estimate < 0.7 * errors.own_estimate


def test_the_other_segments_are_an_instrument_for_one_too_small_to_have_its_own():
    arguments = simulate(replace(PLATFORMS, tests=400), 0)
    alone = [arguments[f"segment_{n}"].query("segment == 2") for n in ("stats", "covariances")]
    own = fit(*alone, outcome="y", drivers="x1").coefficients.iloc[0]
    row = slopes(fit(**arguments), "platform").iloc[2]
    assert row.ci_upper - row.ci_lower < 0.7 * (own.ci_upper - own.ci_lower)


@pytest.mark.parametrize("world", [PLATFORMS, TEAMS])
def test_experiments_that_are_left_out_stay_out(world):
    arguments = simulate(world, 0) | {"leave_out": dict.fromkeys(range(10), "outage")}
    before = fit(**arguments).segment_coefficients
    for name in {"arm_stats", "segment_stats"} & arguments.keys():
        arguments[name].loc[
            arguments[name].eval("experiment_id < 10 and arm_id == '1'"), "mean"
        ] = 9
    pd.testing.assert_frame_equal(fit(**arguments).segment_coefficients, before)


def test_scales_change_nothing():
    arguments = simulate(PLATFORMS, 0)
    before = fit(**arguments).segment_coefficients.query("segment_by != 'curvature_level'")
    for level in ("arm", "segment"):
        stats = arguments[f"{level}_stats"]
        stats.loc[stats.metric == "x1", ["mean", "variance"]] *= [1e-60, 1e-120]
        arguments[f"{level}_covariances"]["covariance"] *= 1e-60
    after = fit(**arguments).segment_coefficients.loc[before.index]
    np.testing.assert_allclose(after.estimate, before.estimate * 1e60, rtol=1e-5)
    np.testing.assert_allclose(after.p_difference, before.p_difference, rtol=1e-4)


def test_candidates_give_slopes_for_the_chosen_drivers():
    world = replace(PLATFORMS, tests=300, slopes=(1.0, 0.0), direct=0)
    assert set(slopes(fitted(world, 0, drivers=(), candidates="all"), "platform").driver) == {"x1"}


def test_a_segment_with_no_experiment_of_two_arms_is_not_identified():
    arguments = simulate(PLATFORMS, 0)
    stats = arguments["segment_stats"]
    lone = stats.query("experiment_id == 0 and segment == 0 and arm_id == 'control'")
    arguments["segment_stats"] = pd.concat([stats, lone.assign(segment=None, n=2)])
    rows = slopes(fit(**arguments), "platform").set_index("segment")
    assert rows.status["(none)"] == "not_identified"
    assert rows.p_difference.notna().all()


def moving(share, experiments):
    """Treatment moves this share of one segment's units to another, in the first experiments."""
    arguments = simulate(PLATFORMS, 0)
    stats = arguments["segment_stats"]
    is_moved = (stats.experiment_id < experiments) & (stats.arm_id == "1")
    moved = (share * stats.n[is_moved & (stats.segment == 1)].to_numpy()).round()
    stats.loc[is_moved & (stats.segment == 1), "n"] -= moved
    stats.loc[is_moved & (stats.segment == 0), "n"] += moved
    return arguments


@pytest.mark.parametrize(
    ("share", "experiments", "where"), [(0.4, 1, "in experiment '0'"), (0.03, 100, "over all")]
)
def test_an_attribute_that_treatment_moved_is_refused(share, experiments, where):
    with pytest.raises(InputError, match=f"Cannot split by 'platform'.*{where}"):
        fit(**moving(share, experiments))


def test_effective_sizes_are_not_taken_for_counts():
    arguments = moving(0.4, 1)
    arguments["segment_stats"]["n_matched"] = moving(0, 1)["segment_stats"]["n"]
    assert len(slopes(fit(**arguments), "platform")) == 3


@pytest.mark.parametrize(
    ("change", "by", "message"),
    [
        (lambda e: e, "city", "by is 'city', which is no column.*started_at, team"),
        (lambda e: e.assign(drift=1), "drift", "names a built-in split"),
        (lambda e: pd.concat([e, e[3:4].assign(team=7)]), "team", "'3' has two values of 'team'"),
        (lambda e: e.assign(team=e.experiment_id), "team", "over 100 values"),
        (lambda e: e.assign(started_at=1), "team", "started_at holds numbers"),
        (lambda e: e.assign(started_at="01/02/2024"), "team", "started_at must hold dates"),
    ],
)
def test_faulty_segments_are_refused(change, by, message):
    arguments = simulate(replace(TEAMS, tests=120), 0)
    with pytest.raises(InputError, match=message):
        fit(**arguments | {"experiments": change(arguments["experiments"]), "by": by})


def test_segments_are_in_doubt_where_drift_had_the_recent_tests_set_aside():
    world = replace(PLATFORMS, tests=200, slopes=(2.0,), f=40, recent=(1 / 3, 0.2))
    result = fitted(world, 0, scenarios={"nothing": {"x1": 0}})
    assert result.fit.is_set_aside.sum() > 10
    assert set(slopes(result, "platform").status) == {"doubtful"}
    assert result.next_experiments.tests_to_halve.isna().all()
    assert result.scenario_effects.predicted_effect.tolist() == [0]
