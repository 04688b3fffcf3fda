"""Event metrics, caps, ratios and covariates, through dbt."""

import numpy as np
import pandas as pd
import pytest

from inputs import (
    ARM,
    DAY,
    analyses,
    analysis,
    assert_moments,
    assert_rows,
    covariances,
    event_metric,
    exposures,
    one,
    pick,
    simulate,
    summaries,
    unit_tables,
    values,
)
from project import FIT, MOMENTS, Project
from regularized_iv import fit

ASSIGNMENTS = "experiment_id, arm_id, unit_id, assigned_at"
EVENTS = "unit_id, occurred_at, event, value"


def metric(event, aggregate, start, end):
    return {"event": event, "aggregate": aggregate, "window_days": [start, end]}


def means(project):
    stats = project.table("riv_arm_stats")
    return stats.set_index(["experiment_id", "metric"])[["n", "mean"]].sort_index()


WINDOWS = analyses(
    analysis("main", "spend", ["orders", "ordered", "days"], covariates=["days_before"]),
    riv_metrics={
        "spend": metric("order", "sum", 0, 7),
        "orders": metric("order", "count", 0, 7),
        "ordered": metric("order", "any", 0, 7),
        "days": metric("active", "count", 0, 2),
        "days_before": metric("active", "count", -2, 0),
    },
    riv_data_complete_through="2026-03-31",
)


@pytest.fixture(scope="module")
def windows(new_project):
    project = new_project()
    project.run(
        WINDOWS,
        MOMENTS,
        assignments=values(
            ASSIGNMENTS,
            *(f"'thrice', 'a', 1, timestamp '2026-03-0{day} 10:00:00'" for day in (5, 1, 9)),
            *(f"'four', 'a', {unit}, '2026-03-01 10:00:00'" for unit in (2, 3, 4, 5)),
            "'edges', 'a', 6, '2026-03-01 10:00:00'",
            "'by_day', 'a', 7, '2026-03-10 23:59:59'",
            "'last_day', 'a', 8, '2026-03-25 00:00:00'",
            "'last_day', 'a', 9, '2026-03-25 00:00:01'",
        ),
        events=values(
            EVENTS,
            "1, timestamp '2026-03-02 09:00:00', 'order', 10",
            "2, '2026-03-02 09:00:00', 'order', 20",
            "6, '2026-03-01 09:59:59', 'order', 1",
            "6, '2026-03-01 10:00:00', 'order', 2",
            "6, '2026-03-08 09:59:59', 'order', 4",
            "6, '2026-03-08 10:00:00', 'order', 8",
            "9, '2031-01-01 12:00:00', 'order', 1",
            *(f"7, '2026-03-{day}', 'active', null" for day in ("07", "08", "10", "11", "12")),
        ),
    )
    return means(project)


def test_unit_exposed_three_times_counts_once_from_its_first_exposure(windows):
    assert list(windows.loc["thrice", "spend"]) == [1, 10]


def test_four_units_and_one_purchase_no_event_means_zero(windows):
    assert list(windows.loc["four", "spend"]) == [4, 5]


def test_window_holds_its_start_and_not_its_end(windows):
    assert list(windows.loc["edges", "mean"][["spend", "orders", "ordered"]]) == [6, 2, 1]


def test_events_dated_by_day_count_after_an_assignment_that_day_and_never_before(windows):
    assert list(windows.loc["by_day", "mean"][["days", "days_before"]]) == [2, 1]


def test_last_complete_day_is_in_and_a_future_event_matures_nobody(windows):
    assert windows.loc[("last_day", "spend"), "n"] == 1


class ZonedProject(Project):
    def __init__(self, folder, zone):
        self.zone = zone
        super().__init__(folder)

    def output(self):
        return super().output() | {"settings": {"TimeZone": self.zone}}


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Pacific/Kiritimati"])
def test_another_time_zone_setting_gives_the_same_results(tmp_path, zone):
    """Zoned assignments meet plain timestamps and dates, over a change to summer time."""
    project = ZonedProject(tmp_path, zone)
    project.run(
        WINDOWS,
        MOMENTS,
        assignments=values(
            ASSIGNMENTS,
            "'e', 'a', 1, timestamptz '2026-03-05 02:00:00+00'",
            "'e', 'a', 2, '2026-03-25 00:30:00+00'",
        ),
        events=values(
            EVENTS,
            "1, timestamp '2026-03-05 01:30:00', 'order', 1",
            "1, '2026-03-05 02:30:00', 'order', 2",
            "1, '2026-03-12 01:30:00', 'order', 4",
            "1, '2026-03-12 02:30:00', 'order', 8",
            "1, '2026-03-04', 'active', null",
        ),
    )
    found = means(project).loc["e"]
    assert set(found["n"]) == {1}
    assert list(found["mean"][["spend", "days", "days_before"]]) == [6, 0, 1]


def event_log(seed):
    """Clicks in the first week raise spend over 90 days. Experiment e0 is 20 days old."""
    random = np.random.default_rng(seed)
    units = simulate(seed, sizes=(80, 80))
    start = np.where(units["experiment_id"] == "e0", "2026-06-10 08:00", "2026-01-10 08:00")
    units["assigned_at"] = pd.to_datetime(start)
    clicks = random.poisson(np.exp(units["x"] / 4))
    logs = [
        units.loc[units.index.repeat(clicks)].assign(event="click", value=np.nan, within=7),
        units.assign(event="buy", value=3 * clicks + random.normal(size=len(units)), within=90),
    ]
    events = pd.concat(logs, ignore_index=True)
    delay = (events["within"] * random.random(len(events)) * DAY).dt.floor("s")
    events["occurred_at"] = events["assigned_at"] + delay
    return units[ASSIGNMENTS.split(", ")], events[EVENTS.split(", ")]


LONG = {"spend": metric("buy", "sum", 0, 90), "clicks": metric("click", "count", 0, 7)}
LONG_VARS = analyses(
    analysis("main", "spend", ["clicks"]), riv_metrics=LONG, riv_data_complete_through="2026-06-30"
)


def test_immature_outcome_is_not_zero_and_mature_drivers_still_predict(project):
    assignments, events = event_log(0)
    logged = events[events["occurred_at"] < "2026-07-01"]
    project.run(LONG_VARS, FIT, assignments=assignments, events=logged)

    units = exposures(assignments)
    for name, definition in LONG.items():
        units[name] = event_metric(units, logged, "2026-06-30", **definition)
    assert_moments(project, "main", units.dropna(), list(LONG))
    left_out = project.result("riv_exclusions")
    assert (
        left_out[["experiment_id", "reason", "n_units"]].values.tolist()
        == [["e0", "immature", 80]] * 2
    )
    clicks = pick(units, experiment_id="e0").groupby("arm_id")["clicks"].mean()
    prediction = one(project.result("riv_predictions"), experiment_id="e0")
    assert pd.isna(prediction["observed_effect"])
    assert prediction["ci_lower"] < 3 * (clicks["b"] - clicks["control"]) < prediction["ci_upper"]
    assert one(project.result("riv_diagnostics"), diagnostic="event_period")["status"] == "ok"


def test_log_that_ends_before_the_stated_date_warns(project):
    assignments, events = event_log(0)
    stale = events[events["occurred_at"] < "2026-03-01"]
    project.run(LONG_VARS, FIT, assignments=assignments, events=stale)
    assert "event_period" in project.table("riv_coefficients")["warnings"][0]


def test_assignment_with_no_time_stops_the_build(project):
    assignments, events = event_log(0)
    assignments.loc[0, "assigned_at"] = None
    message = project.error(LONG_VARS, MOMENTS, assignments=assignments, events=events)
    assert "no assigned_at" in message and "e0" in message


def test_five_buyers_in_1000_with_cap_p99_keep_one_cap_above_zero_and_nulls(project):
    units = simulate(0, experiments=1, sizes=(500, 500)).assign(y=0.0)
    units.loc[[0, 1, 2, 500, 501], "y"] = [10, 20, 1000, 30, 40]
    units.loc[999, "y"] = None
    project.run(analyses(riv_metrics={"y": {"cap": "p99"}}), MOMENTS, **unit_tables(units))
    units.loc[2, "y"] = np.percentile([10, 20, 1000, 30, 40], 99)
    assert_moments(project, "main", units.dropna(), ["x", "y"])


@pytest.fixture(scope="module")
def adjusted(new_project):
    units = simulate(1, sizes=(70, 50, 60))
    units = units.assign(views=np.exp(units["x2"] / 4), clicks=np.exp(units["x"] / 4))
    variables = analyses(
        analysis("plain", "y", ["x", "x2"]),
        analysis("adjusted", "y", ["x", "x2"], covariates=["z"]),
        analysis("ratio", "y", ["rate", "views"]),
        riv_metrics={"rate": {"ratio": ["clicks", "views"]}},
    )
    project = new_project()
    project.run(variables, FIT, **unit_tables(units))
    return project, units


def test_ratio_has_the_moments_of_each_units_linearized_value(adjusted):
    project, units = adjusted
    mean = units.groupby(ARM)[["clicks", "views"]].transform("mean")
    ratio = mean["clicks"] / mean["views"]
    rate = ratio + (units["clicks"] - ratio * units["views"]) / mean["views"]
    assert_moments(project, "ratio", units.assign(rate=rate), ["y", "rate", "views"])


def test_covariate_adjustment_equals_residualizing_the_units(adjusted):
    project, units = adjusted
    metrics = ["y", "x", "x2"]
    within = units[[*metrics, "z"]] - units.groupby(ARM)[[*metrics, "z"]].transform("mean")
    slopes = within[metrics].T @ within["z"] / (within["z"] @ within["z"])
    residuals = units.assign(**{m: units[m] - slopes[m] * units["z"] for m in metrics})
    expected = fit(
        summaries(residuals, metrics),
        covariances(residuals, metrics),
        outcome="y",
        drivers=metrics[1:],
    ).estimator_comparison[["estimator", "driver", "estimate", "std_error"]]
    found = pick(project.result("riv_estimator_comparison"), analysis="adjusted")
    assert_rows(found, expected, ["estimator", "driver"], rtol=1e-6)


def test_covariate_adjustment_narrows_intervals(adjusted):
    answer = adjusted[0].table("riv_coefficients").set_index(["analysis", "driver"])
    width = answer["ci_upper"] - answer["ci_lower"]
    assert (width["adjusted"] < width["plain"]).all()


def test_event_that_a_tiny_log_lacks_is_zero_with_a_warning(project):
    project.run(
        analyses(
            riv_metrics={"y": metric("order", "sum", 0, 7), "x": metric("click", "count", 0, 7)},
            riv_data_complete_through="2026-06-30",
        ),
        FIT,
        assignments=values(ASSIGNMENTS, *(f"'e', 'a', {i}, date '2026-03-01'" for i in range(4))),
        events=values(EVENTS, "1, date '2026-03-02', 'order', 20"),
    )
    assert list(means(project)["mean"]) == [0, 5]
    assert "all_zero_metrics" in project.table("riv_coefficients")["warnings"][0]
