"""Candidates from every input form, through dbt. pandas and the truth are the references."""

import json

import numpy as np
import pandas as pd
import pytest

from inputs import (
    ARM,
    DAY,
    assert_rows,
    covariances,
    experiment,
    one,
    simulate,
    summaries,
    unit_tables,
)
from project import FIT, MOMENTS, SETTINGS
from regularized_iv.buckets import bucket_correlations

ALL = {"name": "wide", "outcome": "y", "candidates": "all"}


def wide(**more):
    return {"riv_analyses": [ALL | more]}


def stored_analysis(project):
    return json.loads(project.table("stg_riv__settings")["settings"][0])["analyses"][0]


def pooled_correlations(project):
    stats = project.query("""
        select *, metric_a as metric, covariance as variance from int_riv__moments
        where analysis = 'wide' and purpose = 'fit' and metric_a = metric_b""")
    return bucket_correlations(stats).set_index(["metric_a", "metric_b"])["correlation"]


def test_all_is_every_numeric_metric_that_has_no_other_role(project):
    units = simulate(0, 2).assign(country="fr", city="x", is_new=True, late=1.0, visits=2)
    metrics = {
        "capped": {"column": "y", "cap": "p99"},
        "y_a_visit": {"ratio": ["y", "visits"]},
        "x_a_visit": {"ratio": ["x", "visits"]},
    }
    roles = {"drivers": ["X2"], "covariates": ["z"], "except": ["LATE", "city"]}
    variables = wide(**roles, compare_to=["late", "x2", "x"]) | {"riv_metrics": metrics}
    project.run(variables, SETTINGS, **unit_tables(units))
    analysis = stored_analysis(project)
    assert analysis["candidates"] == ["is_new", "visits", "x", "x_a_visit"]
    assert analysis["compare_to"] == ["LATE", "X2", "x"]
    assert analysis["bucketed"] == [*analysis["candidates"], "LATE"]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"candidates": ["x", "w"]}, "wide.candidates names the unknown metric 'w'"),
        ({"except": ["w"]}, "names the unknown metric 'w'"),
        ({"except": ["x", "x2", "z"]}, "must be one or more numeric metrics besides"),
        ({"candidates": None, "drivers": ["x"], "except": ["z"]}, "has no candidates"),
        ({"compare_to": ["w"]}, "wide.compare_to names the unknown metric 'w'"),
    ],
)
def test_a_faulty_list_is_refused(project, entry, message):
    assert message in project.error(wide(**entry), **unit_tables(simulate(0, 2)))


def test_a_candidate_is_averaged_over_the_units_that_have_it(project):
    units, random = simulate(1, 4), np.random.default_rng(1)
    units["visits"] = random.integers(1, 5, len(units))
    for name in ["x", "x2", "visits", "y"]:
        units[name] = units[name].mask(random.random(len(units)) < 0.3)
    units.loc[units["experiment_id"] == "e0", "x2"] = np.nan
    variables = wide(covariates=["z"]) | {"riv_metrics": {"rate": {"ratio": ["x", "visits"]}}}
    variables["riv_analyses"].append({"name": "narrow", "outcome": "y", "drivers": ["x"]})
    project.run(variables, MOMENTS, **unit_tables(units))

    used = units.dropna(subset="y")
    both = used.dropna(subset=["x", "visits"])
    mean = both.groupby(ARM)[["x", "visits"]].transform("mean")
    ratio = mean["x"] / mean["visits"]
    used = used.assign(rate=ratio + (both["x"] - ratio * both["visits"]) / mean["visits"])
    expected = summaries(used, ["y", "z", "x", "x2", "visits", "rate"]).query("n > 0")
    assert_rows(project.table("riv_arm_stats where analysis = 'wide'"), expected, [*ARM, "metric"])
    for name, rows, metrics in [("wide", used, "yz"), ("narrow", used.dropna(subset="x"), "xy")]:
        pairs = project.table(f"riv_arm_covariances where analysis = '{name}'")
        assert_rows(pairs, covariances(rows, metrics), [*ARM, "metric_a", "metric_b"])


@pytest.mark.parametrize("log", ["steady", "ramped", "the same units in every test"])
def test_buckets_give_the_correlations_of_the_noise(project, log):
    units, random = simulate(2, 80, (500, 500)), np.random.default_rng(2)
    units["assigned_at"] = pd.Timestamp("2026-01-01") + 14 * DAY * random.random(len(units))
    units["visits"] = 20 + units["z"]
    if log == "ramped":
        is_early = units["assigned_at"] < "2026-01-06"
        units = units[~is_early | (units["arm_id"] == "control") | (units["unit_id"] % 5 == 0)]
    outcomes = units.drop(columns=[*ARM, "assigned_at"])
    if log == "the same units in every test":
        shuffled = np.concatenate([random.permutation(1000) for _ in range(80)])
        outcomes = outcomes[:1000]
        units = units[[*ARM, "assigned_at"]].assign(unit_id=shuffled).merge(outcomes)
    metrics = {"riv_metrics": {"rate": {"ratio": ["x", "visits"]}}}
    assignments = units[[*ARM, "unit_id", "assigned_at"]]
    project.run(wide() | metrics, MOMENTS, assignments=assignments, outcomes=outcomes)

    assert project.table("riv_periods")["experiment_id"].nunique() == 80 * (log == "ramped")
    names = ["rate", "visits", "x", "x2", "y", "z"]
    units = units.assign(rate=units["x"] / units["visits"])
    truth = (units[names] - units.groupby(ARM)[names].transform("mean")).corr().stack()
    found = pooled_correlations(project)
    # Standard errors are at most 1 / sqrt(160 arms x 7 degrees of freedom), or 0.03.
    assert len(found) == 15
    assert (found - truth[found.index]).abs().max() < 0.09


def test_buckets_are_stored_and_do_not_depend_on_the_type_of_the_ids(project):
    units = simulate(3, 6)
    experiments = units[["experiment_id"]].drop_duplicates().assign(is_final=True)
    project.run(wide(), MOMENTS, **unit_tables(units), experiments=experiments)
    first = pooled_correlations(project)
    purged = units[units["experiment_id"] > "e2"]
    project.run(wide(), MOMENTS, **unit_tables(purged), experiments=experiments)
    pd.testing.assert_series_equal(pooled_correlations(project), first)
    project.run(wide(), MOMENTS, **unit_tables(units.astype({"unit_id": str})))
    pd.testing.assert_series_equal(pooled_correlations(project), first)


def test_summaries_keep_measured_pairs_and_spell_out_no_others(project):
    units = simulate(4, 3)
    stats, pairs = summaries(units, ["x", "x2", "y", "z"]), covariances(units, ["x", "y"])
    variables = wide(drivers=["z"]) | {"riv_noise_correlations": "independent"}
    project.run(variables, MOMENTS, summaries=stats, summary_covariances=pairs)
    assert_rows(project.table("riv_arm_stats"), stats, [*ARM, "metric"])
    supplied = covariances(units, ["y", "z"]).assign(covariance=0)
    keys = [*ARM, "metric_a", "metric_b"]
    assert_rows(project.table("riv_arm_covariances"), pd.concat([pairs, supplied]), keys)


def with_echoes(seed):
    """`echo` follows x, and a few tests move it alone. `idle` follows nothing."""
    units, random = simulate(seed, 60, (150, 150)), np.random.default_rng(seed)
    arm = units.groupby(ARM).ngroup()
    pushes = random.normal(size=(2, 120)) * (random.random((2, 120)) < 0.3)
    noise = random.normal(size=(2, len(units)))
    return units.assign(
        echo=units["x"] + pushes[0, arm] + noise[0], idle=pushes[1, arm] + units["z"] + noise[1]
    )


@pytest.mark.parametrize("form", ["units", "summaries", "effects"])
def test_the_causes_are_chosen_from_each_form(project, form):
    units, names = with_echoes(5), ["echo", "idle", "x", "x2", "y", "z"]
    stats = summaries(units, names)
    within = units[names] - units.groupby(ARM)[names].transform("mean")
    pairs = within.corr().rename_axis(index="metric_a", columns="metric_b").stack()
    noise = {"noise_correlations": pairs.reset_index(name="correlation")}
    by_arm = stats.set_index(["arm_id", "experiment_id", "metric"])
    effects = (by_arm.loc["b"] - by_arm.loc["control"])[["mean"]].rename(columns={"mean": "effect"})
    effects["std_error"] = ((by_arm.loc["b"] + by_arm.loc["control"])["variance"] / 150) ** 0.5
    inputs = {
        "units": unit_tables(units),
        "summaries": {"summaries": stats, **noise},
        "effects": {"effect_estimates": effects.reset_index(), **noise},
    }[form]
    project.run(wide(covariates=["z"], compare_to=["echo"]), FIT, **inputs)

    ranking = project.result("riv_driver_ranking").set_index("driver")["probability"]
    assert ranking[["x", "x2"]].min() > 0.9 > 0.5 > ranking[["echo", "idle"]].max()
    for driver, truth in {"x": 2, "x2": -1}.items():
        found = one(project.result("riv_coefficients"), driver=driver)
        assert abs(found["estimate"] - truth) < 3 * found["std_error"] < 0.2
    assert one(project.result("riv_policy_comparison"), policy="echo")["gain"] > 0


def test_a_candidate_that_was_not_yet_logged_costs_no_experiment(project):
    units = with_echoes(6)
    units.loc[units["experiment_id"] < "e2", ["idle", "x2"]] = 0
    project.run(wide(covariates=["z"]), FIT, **unit_tables(units.assign(never=0.0)))
    found = one(project.result("riv_coefficients"), driver="x2")
    assert abs(found["estimate"] + 1) < 3 * found["std_error"] < 0.2
    assert "all_zero_metric" not in set(project.result("riv_exclusions")["reason"])


def test_a_launch_rule_changes_no_coefficient_and_bears_tiny_arms(project):
    tiny = [experiment(f"t{i}", 10**6 + 10 * i, control=2, b=3) for i in range(5)]
    units = pd.concat([with_echoes(7), *tiny]).fillna({"echo": 0.0, "idle": 0.0})
    units["idle"] += 3 * units["z"]
    plain = {"name": "plain", "outcome": "y", "drivers": ["x", "x2"], "covariates": ["z"]}
    compared = plain | {"name": "compared", "compare_to": ["idle"]}
    project.run({"riv_analyses": [plain, compared]}, FIT, **unit_tables(units))
    estimates = project.result("riv_coefficients").pivot(index="driver", columns="analysis")
    np.testing.assert_allclose(*estimates["estimate"].to_numpy(float).T, rtol=1e-8)
    assert one(project.result("riv_policy_comparison"), policy="idle")["gap_ci_upper"] < 0
