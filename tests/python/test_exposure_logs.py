"""Exposure logs as platforms write them, through dbt."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.exposures.simulate import KINDS, SLOPE, simulate
from inputs import ARM, analyses, analysis, assert_moments, assert_rows, one, pick, values
from project import FIT, MOMENTS
from regularized_iv import fit

LOGS = {name: simulate(kind, 0, experiments=40, units=2000) for name, kind in KINDS.items()}
AFFECTED = {str(number) for number in range(0, 40, 4)}
CHANGING = [name for name in KINDS if "ramp" in name] + ["dark launch", "rollout", "paused"]


@pytest.fixture(scope="module")
def logs(new_project):
    """Every kind in one run. An experiment's id is its kind, a slash and its number."""
    log = pd.concat(
        rows.assign(
            experiment_id=f"{name}/" + rows["experiment_id"].astype(str),
            unit_id=rows["unit_id"] + 10**6 * number,
        )
        for number, (name, rows) in enumerate(LOGS.items())
    )
    project = new_project()
    outcomes = log[["unit_id", "x", "y"]].drop_duplicates("unit_id")
    project.run(analyses(), MOMENTS, assignments=log, outcomes=outcomes)
    return project


def table(project, name, kind):
    rows = project.table(f"{name} where starts_with(experiment_id, '{kind}/')")
    return rows.assign(experiment_id=rows["experiment_id"].str.removeprefix(f"{kind}/"))


def answer(project, kind, without=()):
    stats, pairs = (table(project, f"riv_arm_{name}", kind) for name in ("stats", "covariances"))
    stats = stats[~stats["experiment_id"].isin(without)]
    return fit(stats, pairs, outcome="y", drivers="x", estimators="adaptive")


def differences(project, kind):
    """In standard errors, how far the arms differ in what no treatment moved: y - SLOPE x."""
    stats = table(project, "riv_arm_stats", kind).pivot(index=ARM, columns="metric")
    mean, n = stats["mean"].eval(f"y - {SLOPE} * x").unstack(), stats["n"]["y"].unstack()
    return (mean["treatment"] - mean["control"]) / np.sqrt(4 * (1 / n).sum(axis=1))


@pytest.mark.parametrize("kind", KINDS)
def test_the_slope_is_found_about_as_precisely_as_from_the_sound_experiments(logs, kind):
    found = answer(logs, kind).coefficients.iloc[0]
    sound = answer(logs, "clean", without=AFFECTED).coefficients.iloc[0]
    assert abs(found["estimate"] - SLOPE) < 3 * found["std_error"] < 5 * sound["std_error"]


@pytest.mark.parametrize("kind", CHANGING)
def test_arms_are_alike_within_periods_and_every_unit_is_accounted_for(logs, kind):
    assert set(table(logs, "riv_periods", kind)["experiment_id"]) == AFFECTED
    scores = differences(logs, kind)[sorted(AFFECTED)]
    assert abs(scores.sum()) < 3 * np.sqrt(len(scores))
    assert table(logs, "int_riv__counts", kind)["n_units"].sum() == len(LOGS[kind])


@pytest.mark.parametrize("kind", ["clean", "steady 80/20", "steady 60/40", "shipped winner"])
def test_a_steady_split_gives_the_plain_moments_of_first_arms(logs, kind):
    first = LOGS[kind].drop_duplicates("unit_id")
    expected = first.groupby(ARM)["y"].agg(n="size", mean="mean", variance="var").reset_index()
    assert_rows(pick(table(logs, "riv_arm_stats", kind), metric="y"), expected, ARM)
    assert answer(logs, kind).exclusions.empty


@pytest.mark.parametrize(
    ("kind", "reason"),
    [
        ("shipped winner, no times", "multiple_arms"),
        ("re-randomized, no times", "multiple_arms"),
        ("25% of exposures lost", "sample_ratio_mismatch"),
    ],
)
def test_an_experiment_that_lost_many_units_is_left_out_whole(logs, kind, reason):
    result = answer(logs, kind)
    left_out = set(pick(result.exclusions, reason=reason)["experiment_id"])
    assert left_out >= AFFECTED and len(left_out) <= len(AFFECTED) / 0.8  # its false discoveries
    assert one(result.diagnostics, diagnostic=reason)["status"] == "info"


def test_a_flag_switched_from_none_to_all_is_no_experiment(logs):
    stats = table(logs, "riv_arm_stats", "switched on for all")
    assert not AFFECTED & set(stats["experiment_id"])


def daily(name, first_id, *days):
    """An experiment with a {arm: size} for each day, and metrics that fall from day to day."""
    rows = pd.DataFrame(
        [
            (day, arm)
            for day, sizes in enumerate(days)
            for arm, n in sizes.items()
            for _ in range(n)
        ],
        columns=["day", "arm_id"],
    )
    x, y = np.random.default_rng(first_id).normal(size=(2, len(rows))) - rows["day"].to_numpy()
    when = pd.Timestamp("2026-03-01 10:00") + pd.to_timedelta(rows["day"], "D")
    ids = first_id + rows.index
    return rows.assign(experiment_id=name, unit_id=ids, assigned_at=when, x=x, y=x + y)


@pytest.fixture(scope="module")
def by_day(new_project):
    even = {"old": 100, "new": 100}
    log = pd.concat(
        [
            daily("ramp", 0, {"old": 200}, {"old": 180, "new": 20}, {"old": 180, "new": 20}, even),
            daily("third arm", 1000, even, even, even, even | {"extra": 100}),
            daily("first day", 20_000, {"old": 300, "new": 100}, even, even),
            daily("dated", 2000, {"old": 300}, even, even, {"new": 300}),
            daily("planned", 3000, {"old": 950, "new": 50}, *[{"old": 500, "new": 500}] * 5),
            daily("off plan", 10_000, {"old": 950, "new": 50}, *[{"old": 580, "new": 420}] * 5),
        ]
    )
    project = new_project()
    project.run(
        analyses(analysis(), riv_control_arms=["new"]),
        FIT,
        assignments=log.astype({"assigned_at": str}),
        outcomes=log[["unit_id", "x", "y"]],
        experiments=values(
            "experiment_id, started_at, ended_at",
            "'dated', timestamp '2026-03-02 10:00', date '2026-03-03'",
        ),
        arms=values(
            "experiment_id, arm_id, planned_share",
            *(f"'{name}', '{arm}', 1" for name in ("planned", "off plan") for arm in even),
        ),
    )
    return project, log


def test_a_ramp_gives_each_arm_the_same_weights_over_days(by_day):
    project, log = by_day
    days = pick(log, experiment_id="ramp").query("day > 0").groupby(["arm_id", "day"])["y"]
    n, mean = days.size().unstack(), days.mean().unstack()
    weight = n.prod() / n.sum()
    weight /= weight.sum()
    expected = {
        "n": (1 / (weight**2 / n).sum(axis=1)).round(),
        "mean": mean @ weight,
        "variance": (days.var().unstack() * (n - 1)).sum(axis=1) / (n - 1).sum(axis=1),
    }
    found = project.table("riv_arm_stats where experiment_id = 'ramp' and metric = 'y'")
    assert_rows(found, pd.DataFrame(expected).reset_index(), ["arm_id"])


def test_a_late_arm_is_left_out_so_that_the_others_keep_their_days(by_day):
    stats = by_day[0].table("riv_arm_stats where experiment_id = 'third arm'")
    assert set(stats["arm_id"]) == {"old", "new"} and stats["n"].min() > 300
    left_out = one(by_day[0].result("riv_exclusions"), arm_id="extra")
    assert (left_out["reason"], left_out["n_units"]) == ("changing_split", 100)


def test_a_first_day_unlike_the_second_may_hold_a_step_and_is_dropped(by_day):
    assert set(by_day[0].table("riv_arm_stats where experiment_id = 'first day'")["n"]) == {200}


def test_exposures_outside_an_experiments_dates_do_not_count(by_day):
    project = by_day[0]
    left_out = pick(project.result("riv_exclusions"), experiment_id="dated")
    assert left_out[["reason", "n_units"]].values.tolist() == [["outside_dates", 600]]
    assert set(project.table("riv_arm_stats where experiment_id = 'dated'")["n"]) == {200}


def test_a_plan_is_tested_on_the_days_after_the_ramp(by_day):
    left_out = pick(by_day[0].result("riv_exclusions"), reason="sample_ratio_mismatch")
    assert set(left_out["experiment_id"]) == {"off plan"}


def test_the_output_says_when_splits_changed_and_which_arms_are_controls(by_day):
    project = by_day[0]
    said = project.result("riv_diagnostics").set_index("diagnostic")["message"]
    assert "ramp on 2026-03-04" in said["changing_split"]
    assert "'new' in 5" in said["control_arms"]
    shares = project.table("riv_periods where experiment_id = 'ramp' and arm_id = 'new' order by 3")
    assert list(shares["share"]) == [0.1, 0.1, 0.5]


def test_the_first_arm_counts_and_two_first_arms_do_not(project):
    rows = {1: ["a 01", "b 02"], 2: ["b 03", "a 04"], 3: ["a 05", "a 05", "b 05"], 4: ["a 06"]}
    log = [f"'e', '{row[0]}', {u}, date '2026-01-{row[2:]}'" for u in rows for row in rows[u]]
    outcomes = pd.DataFrame({"unit_id": [1, 2, 3, 4], "x": [1, 2, 4, 8], "y": [0, 1, 0, 5]})
    assignments = values("experiment_id, arm_id, unit_id, assigned_at", *log, "'e', 'b', 4, null")
    project.run(analyses(), MOMENTS, assignments=assignments, outcomes=outcomes)
    expected = outcomes.assign(experiment_id="e", arm_id=["a", "b", None, "a"]).dropna()
    assert_moments(project, "main", expected, ["x", "y"])
