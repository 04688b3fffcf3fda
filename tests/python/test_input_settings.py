"""A bad setting stops the first model, in one line that names it, what was found and the fix."""

import json
import sys

import pandas as pd
import pytest

from inputs import DAY, analyses, analysis, covariances, simulate, summaries, unit_tables
from project import FIT, MOMENTS, SETTINGS, DbtError
from regularized_iv import InputError
from regularized_iv.settings import MAX_DRIVERS

SPEND = {"event": "buy", "aggregate": "sum", "window_days": [0, 7]}


def main(**changes):
    return analyses(analysis() | changes)


def events(through="2026-06-30", **changes):
    return {
        "riv_events": "inputs.events",
        "riv_data_complete_through": through,
        "riv_metrics": {"y": SPEND | changes},
    }


def scenario(**changes):
    return {"riv_scenarios": [{"name": "s", "analysis": "main", "changes": {"x": 1}} | changes]}


def columns(**mappings):
    return {"riv_columns": mappings}


# name: (vars that replace those of a good project, what the message must hold)
FAULTS = {
    "no_analyses": ({"riv_analyses": None}, ["riv_analyses is not set", "outcome"]),
    "no_metrics": ({"riv_outcomes": None}, ["riv_outcomes", "riv_events"]),
    "two_forms": ({"riv_summaries": "inputs.summaries"}, ["riv_assignments and riv_summaries"]),
    "misspelt_var": ({"riv_missing_unit": "zero"}, ["'riv_missing_unit'", "riv_missing_units"]),
    "misspelt_key": (main(driver=["x"]), ["'driver'", "drivers, covariates"]),
    "misspelt_metric": (main(drivers=["xx"]), ["riv_analyses.main", "'xx'", "x, x2, y, z"]),
    "misspelt_event": (events(event="bye"), ["riv_metrics.y.event", "'bye'", "buy"]),
    "missing_table": ({"riv_outcomes": "inputs.o"}, ["riv_outcomes is 'inputs.o'", "exists"]),
    "bad_where": (main(where="teem = 1"), ["main.where is 'teem = 1'", "experiment_id"]),
    "bad_sql_date": (events("yesterday"), ["riv_data_complete_through is 'yesterday'", "a date"]),
    "scoped_var": ({"regularized_iv": {"riv_missing_units": "zero"}}, ["top level"]),
    "ref_without_braces": ({"riv_outcomes": "ref('m')"}, ["riv_outcomes", "{{ ref("]),
    "misspelt_independent": ({"riv_noise_correlations": "independant"}, ["independent"]),
    "missing_column": (
        {"riv_assignments": "inputs.outcomes"},
        ["riv_assignments has no column 'experiment_id'", "unit_id, x", "riv_columns"],
    ),
    "missing_mapped_column": (columns(outcomes={"unit_id": "user"}), ["'user'", "unit_id, x"]),
    "unknown_mapping": (columns(outcomes={"user": "unit_id"}), ["riv_columns.outcomes", "'user'"]),
    "floating_point_ids": (columns(outcomes={"unit_id": "z"}), ["'z'", "text or integers"]),
    "text_metric": (main(outcome="arm_id") | {"riv_outcomes": "inputs.assignments"}, ["a number"]),
    "text_time": (events() | columns(assignments={"assigned_at": "arm_id"}), ["timestamp"]),
    "outcome_among_the_drivers": (main(drivers=["x", "y"]), ["riv_analyses.main", "'y'"]),
    "outcome_under_another_name": (main(drivers=["x", "Y"]), ["'y'", "'Y'"]),
    "too_many_drivers": (
        main(drivers=[f"d{i}" for i in range(MAX_DRIVERS + 1)]),
        [f"the limit is {MAX_DRIVERS}"],
    ),
    "too_many_analyses": (analyses(*(analysis(str(i)) for i in range(501))), ["the limit is 500"]),
    "no_window": (events() | {"riv_metrics": {"y": {"aggregate": "days"}}}, ["riv_window_days"]),
    "event_of_a_fact_table": (events() | columns(events={"event": None}), ["no column 'event'"]),
    "same_name_twice": (analyses(analysis(), analysis()), ["riv_analyses[1].name", "'main'"]),
    "where_is_not_text": (main(where=False), ["riv_analyses.main.where", "False"]),
    "l0_loss": (main(l0_loss="split"), ["l0_loss", "'split'", "unbiased, split_arm"]),
    "missing_units": ({"riv_missing_units": 0}, ["riv_missing_units is 0", "zero, exclude"]),
    "level_as_percent": ({"riv_confidence_level": 95}, ["riv_confidence_level is 95", "0.95"]),
    "level_as_alpha": ({"riv_confidence_level": 0.05}, ["riv_confidence_level is 0.05", "0.95"]),
    "no_complete_through": (events(None), ["riv_data_complete_through is not set"]),
    "impossible_date": (events("2026-02-30"), ["riv_data_complete_through", "'2026-02-30'"]),
    "window": (events(window_days=28), ["riv_metrics.y.window_days is 28", "[0, 28]"]),
    "aggregate": (events(aggregate="median"), ["'median'", "sum, count, any"]),
    "cap": (events(cap="99%"), ["riv_metrics.y.cap", "'99%'", "p99"]),
    "covariate_after_assignment": (
        events() | main(outcome="z", covariates=["y"]),
        ["window_days is [0, 7]", "covariate"],
    ),
    "ratio": ({"riv_metrics": {"x": {"ratio": ["z"]}}}, ["riv_metrics.x.ratio", "denominator"]),
    "scenario_analysis": (scenario(analysis="mian"), ["'mian'", "one of: main"]),
    "scenario_driver": (scenario(changes={"z": 1}), ["riv_scenarios[0].changes", "'z'", ": x."]),
    "scenario_change": (scenario(changes={"x": "half"}), ["changes.x", "'half'", "a number"]),
}


@pytest.fixture(scope="module")
def shop(new_project):
    project, units = new_project(), simulate(0, experiments=3)
    tables = unit_tables(units)
    project.load(
        assignments=tables["assignments"].assign(assigned_at=pd.Timestamp("2026-01-01")),
        outcomes=tables["outcomes"],
        summaries=summaries(units, ["x", "y"]),
        events="select 1 as unit_id, date '2026-01-02' as occurred_at, 'buy' as event, 1 as value",
    )
    return project


GOOD = analyses(riv_assignments="inputs.assignments", riv_outcomes="inputs.outcomes")


@pytest.mark.parametrize("fault", FAULTS)
def test_bad_setting(shop, fault):
    changes, expected = FAULTS[fault]
    message = shop.error(GOOD | changes)
    assert "\n" not in message
    assert [part for part in expected if part not in message] == []


def test_project_with_no_settings_is_told_what_to_set_and_builds_nothing(project):
    with pytest.raises(DbtError, match=r"set riv_assignments .* and riv_analyses"):
        project.run({})
    assert project.query("show tables").empty


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("2026-06-30", "2026-07-01"),
        ("2026-06-30 12:00:00+02:00", "2026-06-30 10:00"),
        ("date '2026-07-02' - 2", "2026-07-01"),
    ],
)
def test_complete_through_is_a_whole_day_a_moment_or_sql(shop, given, expected):
    shop.run(GOOD | events(given), SETTINGS)
    settings = json.loads(shop.table(SETTINGS)["settings"][0])
    assert pd.Timestamp(settings["complete_through"], unit="us") == pd.Timestamp(expected)


def test_a_scenario_may_change_a_metric_up_the_chain_by_a_percentage(shop):
    chain = analyses(analysis(), analysis() | {"name": "up", "outcome": "x", "drivers": ["z"]})
    shop.run(GOOD | chain | scenario(changes={"z": "-50%"}), SETTINGS)
    settings = json.loads(shop.table(SETTINGS)["settings"][0])
    assert settings["analyses"][0]["scenarios"] == {"s": {"z": "-50%"}}


def test_number_that_yaml_reads_as_text_is_a_number(shop):
    shop.run(GOOD | events(cap="1e3") | scenario(changes={"x": "-1e-5"}), SETTINGS)
    settings = json.loads(shop.table(SETTINGS)["settings"][0])
    assert settings["metrics"]["y"]["cap"] == 1000
    assert settings["analyses"][0]["scenarios"] == {"s": {"x": -0.00001}}


def test_two_controls_in_one_experiment_stop_the_build(shop):
    arms = "select distinct experiment_id, arm_id, true as is_control from inputs.assignments"
    assert "e0 has several controls" in shop.error(GOOD, MOMENTS, arms=arms)


def test_missing_library_is_told_how_to_install_it(shop, monkeypatch):
    monkeypatch.setitem(sys.modules, "regularized_iv.warehouse", None)
    message = shop.error(GOOD, FIT)
    assert "pip install" in message and "\n" not in message


def test_bad_input_in_a_lazy_table_is_one_line_and_a_retry_fits_again(project, monkeypatch):
    def refuse(*_):
        raise InputError("Mend it.")

    project.configure(vars=analyses() | project.load(**unit_tables(simulate(0, experiments=3))))
    with (
        monkeypatch.context() as patch,
        pytest.raises(DbtError, match=r"\.py\)\n  Analysis main: Mend it"),
    ):
        patch.setattr("regularized_iv.result.predictions", refuse)
        project.dbt("run", "--select", FIT, "--write-json")
    project.dbt("retry")
    assert len(project.table("riv_coefficients")) == 1


def test_empty_inputs_of_any_type_give_empty_tables(project):
    def empty(*names):
        return f"select {', '.join(f'0.5 as {name}' for name in names)} where false"

    project.run(
        analyses() | events(),
        FIT,
        assignments=empty("experiment_id", "arm_id", "unit_id", "assigned_at"),
        outcomes="select 'a' as unit_id, 'a' as x where false",
        events=empty("unit_id", "occurred_at", "event", "value"),
    )
    assert project.table("riv_arm_stats").empty
    assert list(project.table("riv_coefficients")["status"]) == ["not_identified"]


def test_blank_text_in_riv_arms_is_no_value(shop):
    arms = """select distinct experiment_id, arm_id, null::text as planned_share,
        if(arm_id = 'b', 'true', '') as is_control from inputs.assignments"""
    shop.run(GOOD, MOMENTS, arms=arms)
    assert set(shop.table("riv_arm_stats where is_control")["arm_id"]) == {"b"}


def test_covariances_from_an_old_snapshot_stop_the_build(project):
    units, now = simulate(0, experiments=2), pd.Timestamp("2026-02-01")
    pairs = covariances(units, ["x", "y"])
    message = project.error(
        analyses(),
        summaries=summaries(units, ["x", "y"]).assign(as_of=now),
        summary_covariances=pairs.assign(
            as_of=pairs["experiment_id"].map({"e0": now, "e1": now - 7 * DAY})
        ),
    )
    assert "older as_of" in message and "experiment e1" in message
