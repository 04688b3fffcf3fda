"""`by` and the experiments' dates in a dbt project. pandas is the reference."""

import numpy as np
import pandas as pd
import pytest

from arm_frames import simulate_units
from inputs import (
    ARM,
    DAY,
    analyses,
    analysis,
    assert_moments,
    assert_rows,
    covariances,
    simulate,
    summaries,
    unit_tables,
)
from project import MOMENTS

ODD = "it's {{ 1 }}"


def assert_segments(project, by, units, metrics):
    rows = project.query(f"""
        select *, metric_a as metric, covariance as variance from int_riv__moments
        where purpose = 'segment' and segment_by = '{by}'""")
    assert set(rows["segment"]) == set(units[by])
    for segment, members in units.groupby(by):
        own = rows[rows["segment"] == segment]
        is_variance = own["metric_a"] == own["metric_b"]
        assert_rows(own[is_variance], summaries(members, metrics), [*ARM, "metric"])
        assert_rows(
            own[~is_variance], covariances(members, metrics), [*ARM, "metric_a", "metric_b"]
        )


def tables():
    units, random = simulate(0, 4, (90, 90)), np.random.default_rng(0)
    units["platform"] = random.choice(["007", ODD, None], len(units))
    units["tenure"] = random.integers(0, 2, len(units))
    first = units[[*ARM, "unit_id", "platform"]].assign(assigned_at=pd.Timestamp("2026-01-01"))
    later = first[::3].assign(platform="007", assigned_at=first["assigned_at"] + DAY)
    inputs = {
        "assignments": pd.concat([later, first]),
        "outcomes": units.drop(columns=[*ARM, "platform"]),
    }
    return units.fillna({"platform": "(none)"}).astype({"tenure": str}), inputs


def test_units_are_split_by_their_first_exposure_and_by_their_outcomes_row(project):
    units, inputs = tables()
    project.run(analyses(analysis(by=["platform", "Tenure"])), MOMENTS, **inputs)
    assert_moments(project, "main", units, ["x", "y"])
    assert_segments(project, "platform", units, ["x", "y"])
    assert_segments(project, "Tenure", units.rename(columns={"tenure": "Tenure"}), ["x", "y"])


@pytest.mark.parametrize("by", ["platform", "tenure"])
def test_event_metrics_are_split_too(project, by):
    units, inputs = tables()
    facts = units[["unit_id", "x", "y"]].assign(occurred_at=pd.Timestamp("2026-01-02 03:04:05"))
    inputs["outcomes"] = inputs["outcomes"][["unit_id", "tenure"]]
    variables = analyses(analysis(by=by), riv_window_days=7, riv_data_complete_through="2026-06-30")
    project.run(variables, MOMENTS, **inputs, events=facts)
    assert_segments(project, by, units, ["x", "y"])


def test_segments_are_stored_and_adding_one_loses_no_purged_experiment(project):
    units, inputs = tables()
    inputs["experiments"] = units[["experiment_id"]].drop_duplicates().assign(is_final=True)
    project.run(analyses(analysis(by="platform")), MOMENTS, **inputs)
    inputs["assignments"] = inputs["assignments"].query("experiment_id > 'e1'")
    project.run(analyses(analysis(by=["platform", "tenure"])), MOMENTS, **inputs)
    assert_moments(project, "main", units, ["x", "y"])
    assert_segments(project, "platform", units, ["x", "y"])
    assert_segments(project, "tenure", units.query("experiment_id > 'e1'"), ["x", "y"])


@pytest.mark.parametrize(
    ("by", "message"),
    [
        ("city", "main.by is 'city'; it must be one of: "),
        ("x", "not the outcome or a driver"),
        ("z", "column 'z' has over 100 values"),
    ],
)
def test_a_faulty_split_is_refused(project, by, message):
    assert message in project.error(analyses(analysis(by=by)), **unit_tables(simulate(0, 2)))


def test_an_experiment_is_dated_by_its_start_or_else_by_its_first_exposure(project):
    units = simulate_units(0, beta=(0.5,), experiments=30, strength=2).rename_axis("unit_id")
    number = units["experiment_id"].str[1:].astype(int)
    units = units.assign(assigned_at=pd.Timestamp("2026-03-01") - number * DAY).reset_index()
    experiments = pd.DataFrame({"experiment_id": ["e0", "e1", "e2"], "team": ["a", "b", None]})
    experiments["started_at"] = pd.to_datetime(["2025-06-01", None, None])
    inputs = {
        "assignments": units[[*ARM, "unit_id", "assigned_at"]],
        "outcomes": units[["unit_id", "x1", "y"]],
    }
    variables = analyses(analysis("main", "y", ["x1"], by="team"))
    project.run(variables, "+riv_segment_coefficients", **inputs, experiments=experiments)
    rows = project.table("riv_segment_coefficients").sort_values("rank").set_index("segment_by")
    assert list(rows["segment"]["drift"]) == [
        "2025-06-01 to 2026-02-08",
        "2026-02-09 to 2026-02-18",
        "2026-02-19 to 2026-02-28",
    ]
    assert list(rows["segment"]["team"]) == ["(none)", "a", "b"]
    assert list(rows["n_experiments"]["team"]) == [28, 1, 1]


def test_a_ramp_whose_early_units_are_of_one_segment_is_not_refused_but_a_moved_one_is(project):
    random, size = np.random.default_rng(0), 40_000
    day = random.integers(0, 14, size)
    is_treated = random.random(size) < np.where(day < 7, 0.1, 0.5)
    units = pd.DataFrame(random.normal(size=(size, 2)), columns=["x", "y"]).assign(
        unit_id=range(size),
        experiment_id="ramp",
        arm_id=np.where(is_treated, "t", "control"),
        assigned_at=pd.Timestamp("2026-01-01") + day * DAY,
        os=np.where(random.random(size) < np.where(day < 7, 0.9, 0.1), "ios", "web"),
    )
    variables, outcomes = analyses(analysis(by="os")), units[["unit_id", "x", "y"]]
    ramp = units.drop(columns=["x", "y"])
    project.run(variables, "+riv_segment_coefficients", assignments=ramp, outcomes=outcomes)
    assert set(project.table("riv_segment_coefficients")["segment"]) == {"ios", "web"}

    moved = ramp.assign(os=ramp["os"].mask(is_treated & (random.random(size) < 0.2), "ios"))
    message = project.error(variables, "+int_riv__fit", assignments=moved, outcomes=outcomes)
    assert "Cannot split by 'os'" in message


def test_a_store_that_lacks_a_column_gains_it_and_keeps_its_rows(project):
    units, inputs = tables()
    experiments = units[["experiment_id"]].drop_duplicates()
    inputs["experiments"] = experiments.assign(is_final=experiments["experiment_id"] < "e2")
    project.run(analyses(), MOMENTS, **inputs)
    with project.connect() as connection:
        for name in ("segment", "buckets"):
            connection.execute(f"alter table riv_stored_moments drop column {name}")
    inputs["experiments"]["is_final"] = True
    for kept in ("experiment_id >= 'e2'", "experiment_id == 'e3'"):
        inputs["assignments"] = inputs["assignments"].query(kept)
        project.run(analyses(analysis(by="platform")), MOMENTS, **inputs)
        assert_moments(project, "main", units, ["x", "y"])
        assert_segments(project, "platform", units.query("experiment_id >= 'e2'"), ["x", "y"])
