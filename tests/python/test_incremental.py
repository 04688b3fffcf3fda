"""Reruns over stored moments must equal a full refresh, and skip only what is final."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from project import MOMENTS, DbtError

ANALYSIS = {"name": "a", "outcome": "y", "drivers": ["x"]}
SETTINGS = {"riv_analyses": [ANALYSIS], "riv_missing_units": "exclude"}
KEYS = ["analysis", "experiment_id", "arm_id"]


def simulate(units=range(400)):
    """Four experiments, of which e0 and e1 are final."""
    rng = np.random.default_rng(units[0])
    unit = np.array(units)
    assignments = pd.DataFrame(
        {
            "experiment_id": [f"e{i % 4}" for i in unit],
            "arm_id": rng.choice(["control", "b"], len(unit)),
            "unit_id": unit,
        }
    )
    outcomes = pd.DataFrame(rng.normal(size=(len(unit), 3)), columns=["x", "y", "z"])
    return assignments, outcomes.assign(unit_id=unit)


def final(*names):
    return pd.DataFrame({"experiment_id": names, "is_final": True})


def moments(project):
    stats = project.table("riv_arm_stats").sort_values([*KEYS, "metric"])
    pairs = project.table("riv_arm_covariances").sort_values([*KEYS, "metric_a", "metric_b"])
    return pd.concat([stats, pairs], ignore_index=True)


def reduced(project):
    return set(project.table("int_riv__fresh_moments")["experiment_id"])


def sizes(project):
    return project.table("riv_arm_stats").query("metric == 'y'").groupby("experiment_id")["n"].sum()


def assert_equals_full_refresh(project, settings):
    rerun = moments(project)
    project.run(settings, MOMENTS, "--full-refresh")
    assert reduced(project) >= set(rerun["experiment_id"])
    pd.testing.assert_frame_equal(rerun, moments(project), rtol=1e-9, atol=0)


@pytest.fixture
def settings(project):
    """The vars of a project that has run once."""
    assignments, outcomes = simulate()
    inputs = project.load(assignments=assignments, outcomes=outcomes, experiments=final("e0", "e1"))
    project.run(SETTINGS | inputs, MOMENTS)
    return SETTINGS | inputs


def add_late_rows(project, experiments):
    old, late = simulate(), simulate(range(400, 440))
    assignments = pd.concat([old[0], late[0][late[0]["experiment_id"].isin(experiments)]])
    project.load(assignments=assignments, outcomes=pd.concat([old[1], late[1]]))


def test_late_rows_count_until_an_experiment_is_stored_as_final(project, settings):
    add_late_rows(project, ["e0", "e2", "e3"])
    project.run(settings, MOMENTS, experiments=final("e0", "e1", "e2"))
    assert reduced(project) == {"e2", "e3"}
    assert sizes(project).to_dict() == {"e0": 100, "e1": 100, "e2": 110, "e3": 110}

    project.run(settings, MOMENTS, experiments=final("e1", "e2"))
    assert reduced(project) == {"e0", "e3"}
    assert_equals_full_refresh(project, settings)


def test_an_experiment_with_no_rows_leaves_the_results_unless_it_is_final(project, settings):
    project.run(settings, MOMENTS, assignments=simulate()[0].query("experiment_id in ['e1', 'e2']"))
    assert list(sizes(project).index) == ["e0", "e1", "e2"]
    project.run(settings, MOMENTS, experiments=final("e1"))
    assert list(sizes(project).index) == ["e1", "e2"]


@pytest.mark.parametrize(
    "change",
    [
        {"riv_analyses": [ANALYSIS | {"covariates": ["z"]}]},
        {"riv_metrics": {"y": {"cap": 0.5}}},
        {"riv_metrics": {"y": {"column": "z"}}},
        {"riv_missing_units": "zero"},
        {"riv_columns": {"assignments": {"arm_id": "unit_id"}}},
    ],
)
def test_a_setting_that_shapes_the_moments_rebuilds_them(project, settings, change):
    project.run(settings | change, MOMENTS)
    assert reduced(project) == {"e0", "e1", "e2", "e3"}


def test_other_settings_rebuild_nothing_final(project, settings):
    analyses = [ANALYSIS | {"name": "b", "where": "experiment_id <> 'e3'"}, ANALYSIS]
    changed = settings | {"riv_analyses": analyses, "riv_confidence_level": 0.9}
    project.run(changed, MOMENTS)
    assert reduced(project) == {"e2", "e3"}
    assert_equals_full_refresh(project, changed)


def test_a_final_experiment_is_reduced_until_its_units_are_mature(project):
    assignments, _ = simulate()
    month = np.where(assignments["experiment_id"] == "e0", "2026-01-01 09:00", "2026-03-01 09:00")
    assignments["assigned_at"] = pd.to_datetime(month)
    events = pd.concat(
        assignments.sample(200, random_state=seed).assign(event=name)
        for seed, name in enumerate("xy")
    ).rename(columns={"assigned_at": "occurred_at"})
    metrics = {name: {"event": name, "aggregate": "count", "window_days": [0, 7]} for name in "xy"}
    settings = {"riv_analyses": [ANALYSIS], "riv_metrics": metrics}
    settings |= project.load(assignments=assignments, events=events, experiments=final("e0", "e1"))

    for through, expected, mature in [
        ("2026-03-02", {"e0", "e1", "e2", "e3"}, 1),
        ("2026-04-01", {"e1", "e2", "e3"}, 4),
        ("2026-04-02", {"e2", "e3"}, 4),
        ("2026-02-01", {"e0", "e1", "e2", "e3"}, 1),
    ]:
        project.run(settings | {"riv_data_complete_through": through}, MOMENTS)
        assert (reduced(project), len(sizes(project))) == (expected, mature)


def test_a_run_that_fails_on_bad_data_keeps_the_stored_moments(project, settings):
    before = project.query("select * from riv_stored_moments order by all")
    outcomes = simulate()[1]
    with pytest.raises(DbtError, match="conflicting rows"):
        project.run(settings, MOMENTS, outcomes=pd.concat([outcomes, outcomes.assign(y=0.0)]))
    assert project.query("select * from riv_stored_moments order by all").equals(before)


@pytest.mark.parametrize(
    ("faulty", "message"),
    [
        ("select * replace (if(unit_id = 0, 'nan'::double, y) as y) from inputs.good", "NaN"),
        ("from inputs.good where unit_id >= 40", "riv_missing_units"),
    ],
)
def test_mended_data_reaches_a_final_experiment_that_stopped_the_build(project, faulty, message):
    assignments, outcomes = simulate()
    project.load(good=outcomes)
    settings = {"riv_analyses": [ANALYSIS]}
    settings |= project.load(assignments=assignments, experiments=final("e0", "e1"))
    assert message in project.error(settings, MOMENTS, outcomes=faulty)
    project.run(settings, MOMENTS, outcomes=outcomes)
    assert sizes(project).tolist() == [100] * 4


def test_an_empty_build_keeps_the_stored_moments(project, settings):
    project.run(settings, MOMENTS, "--empty")
    assert project.table("riv_arm_stats").empty
    project.run(settings, MOMENTS)
    assert reduced(project) == {"e2", "e3"}
    assert_equals_full_refresh(project, settings)


def test_a_killed_run_leaves_the_stored_moments_whole(project, settings):
    before = project.query("select * from riv_stored_moments order by all")
    add_late_rows(project, ["e2"])
    # The hook runs after the new table has taken the old one's place, and before the commit.
    endless = "select sum(hash(i)) from range(1e12::bigint) as t(i)"
    hook = "{{ print('swapped') if execute else '' }}" + endless
    stalled = {"moments": {"riv_stored_moments": {"+post_hook": hook}}}
    project.configure(vars=settings, models={"regularized_iv": stalled})
    command = [Path(sys.executable).with_name("dbt"), "run", "--select", "+riv_stored_moments"]
    unbuffered = os.environ | {"PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(
        command, cwd=project.folder, env=unbuffered, stdout=subprocess.PIPE, text=True
    ) as dbt:
        has_swapped = any(line.strip() == "swapped" for line in dbt.stdout)
        dbt.kill()
    assert (has_swapped, dbt.returncode) == (True, -signal.SIGKILL)
    assert project.query("select * from riv_stored_moments order by all").equals(before)

    project.configure()
    project.run(settings, MOMENTS)
    assert sizes(project)["e2"] == 110
    assert_equals_full_refresh(project, settings)
