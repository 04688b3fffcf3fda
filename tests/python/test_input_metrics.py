"""Fact tables, the aggregates, dated events, caps and the limits on size, through dbt."""

import numpy as np
import pandas as pd
import pytest

from inputs import (
    ARM,
    DAY,
    analyses,
    analysis,
    assert_moments,
    event_metric,
    one,
    percentile_capped,
    simulate,
    unit_tables,
)
from project import FIT, MOMENTS, Project

THROUGH = "2026-12-31"


def log(seed, experiments=3, sizes=(40, 40)):
    """Units, and for each a few rows around its assignment, across a change to summer time."""
    random = np.random.default_rng(seed)
    units = simulate(seed, experiments, sizes)[[*ARM, "unit_id"]]
    start = pd.Timestamp("2026-03-01")
    units["assigned_at"] = start + pd.to_timedelta(random.integers(0, 3e6, len(units)), "s")
    rows = units.loc[units.index.repeat(random.poisson(8, len(units)))].reset_index(drop=True)
    delay = pd.to_timedelta(random.integers(-2e5, 8e5, len(rows)), "s")
    value = np.where(random.random(len(rows)) < 0.2, np.nan, random.integers(0, 4, len(rows)))
    rows = rows.assign(occurred_at=rows["assigned_at"] + delay, value=value, event="visit")
    return units, rows[["unit_id", "occurred_at", "event", "value"]]


def in_window(units, rows, days=7):
    pairs = units.reset_index().merge(rows, on="unit_id")
    gap = pairs["occurred_at"] - pairs["assigned_at"]
    pairs["day"] = pairs["occurred_at"].dt.floor("D")
    return pairs[gap.between(0 * DAY, days * DAY, inclusive="left")].groupby("index")


def linearized(units, total, count):
    mean = units.assign(total=total, count=count).groupby(ARM)[["total", "count"]].transform("mean")
    ratio = mean["total"] / mean["count"]
    return ratio + (total - ratio * count) / mean["count"]


# With 40 experiments a unit, DuckDB takes the timeline.
@pytest.mark.parametrize("experiments_per_unit", [1, 40])
def test_days_and_mean_equal_pandas(project, experiments_per_unit):
    units, rows = log(0, experiments=1)
    units = pd.concat(
        [
            units.assign(experiment_id=f"e{i}", assigned_at=units["assigned_at"] + i * DAY / 40)
            for i in range(experiments_per_unit)
        ],
        ignore_index=True,
    )
    metrics = {
        "active_days": {"aggregate": "days"},
        "basket": {"event": "visit", "aggregate": "mean"},
        "seen": {"event": "visit", "aggregate": "any", "window_days": [-1, 0]},
    }
    variables = analyses(
        analysis("main", "active_days", ["basket", "seen"]),
        riv_metrics=metrics,
        riv_window_days=7,
        riv_data_complete_through=THROUGH,
    )
    results = project.run(variables, MOMENTS, assignments=units, events=rows)
    (sums,) = (result.node for result in results if result.node.name == "int_riv__sums")
    assert ("as timeline" in sums.compiled_code) == (experiments_per_unit > 1)

    found = in_window(units, rows)
    days, total, count = (
        each.reindex(units.index, fill_value=0)
        for each in (found["day"].nunique(), found["value"].sum(), found["value"].count())
    )
    seen = event_metric(units, rows, THROUGH, **metrics["seen"])
    expected = units.assign(active_days=days, basket=linearized(units, total, count), seen=seen)
    assert_moments(project, "main", expected, list(metrics))


def test_a_fact_tables_columns_are_metrics_with_no_definition(project):
    units, rows = log(1)
    facts = rows.drop(columns="event").rename(columns={"value": "Orders"}).assign(minutes=2.5)
    variables = analyses(
        analysis("main", "active_days", ["orders", "minutes", "order_days"]),
        riv_metrics={
            "active_days": {"aggregate": "days"},
            "minutes": {"cap": 20},
            "order_days": {"column": "Orders", "aggregate": "days"},
        },
        riv_window_days=[0, 7],
        riv_data_complete_through=THROUGH,
    )
    project.run(variables, MOMENTS, assignments=units, events=facts)
    found = in_window(units, facts)
    expected = {
        "active_days": found["day"].nunique(),
        "orders": found["Orders"].sum(),
        "minutes": found["minutes"].sum().clip(upper=20),
        "order_days": in_window(units, facts.query("Orders > 0"))["day"].nunique(),
    }
    assert_moments(project, "main", units.assign(**expected).fillna(0), list(expected))


COUNTS = analyses(
    riv_metrics={
        "y": {"event": "visit", "aggregate": "count", "window_days": [0, 3]},
        "x": {"event": "visit", "aggregate": "count", "window_days": [-2, 0]},
    },
    riv_data_complete_through=THROUGH,
)
ZONES = ["America/New_York", "Asia/Kolkata", "Pacific/Auckland"]


def at_local_midnight(rows, zones):
    parts = [
        part.assign(
            occurred_at=local.dt.normalize().dt.tz_convert(None), local=local.dt.tz_localize(None)
        )
        for number, zone in enumerate(zones)
        for part in [rows[rows["unit_id"] % len(zones) == number]]
        for local in [part["occurred_at"].dt.tz_localize("UTC").dt.tz_convert(zone)]
    ]
    return pd.concat(parts)


@pytest.mark.parametrize("zones", [ZONES[:1], ZONES])
def test_events_at_local_midnight_are_read_as_dated_by_day(project, zones):
    units, rows = log(2)
    dated = at_local_midnight(rows, zones).drop(columns="local")
    project.run(COUNTS, MOMENTS, assignments=units, events=dated)
    at_days_end = dated.assign(occurred_at=dated["occurred_at"] + DAY - pd.Timedelta("1us"))
    for name, metric in COUNTS["riv_metrics"].items():
        units[name] = event_metric(units, at_days_end, THROUGH, **metric)
    assert_moments(project, "main", units, ["x", "y"])


def test_events_rounded_to_the_hour_are_timed(project):
    units, rows = log(2)
    rows["occurred_at"] = rows["occurred_at"].dt.floor("h")
    project.run(COUNTS, MOMENTS, assignments=units, events=rows)
    for name, metric in COUNTS["riv_metrics"].items():
        units[name] = event_metric(units, rows, THROUGH, **metric)
    assert_moments(project, "main", units, ["x", "y"])


def test_a_stray_time_among_dates_changes_nothing_and_a_real_mix_stops_the_build(project):
    units, rows = log(2)
    days = rows["occurred_at"].dt.floor("D")
    mixed = rows.assign(occurred_at=days.where(rows.index % 2 == 0, rows["occurred_at"]))
    assert "mix dates and times" in project.error(COUNTS, assignments=units, events=mixed)
    stray = pd.concat([rows.assign(occurred_at=days), rows.head(1).assign(unit_id=-1)])
    project.run(COUNTS, MOMENTS, assignments=units, events=stray)
    at_days_end = rows.assign(occurred_at=days + DAY - pd.Timedelta("1us"))
    for name, metric in COUNTS["riv_metrics"].items():
        units[name] = event_metric(units, at_days_end, THROUGH, **metric)
    assert_moments(project, "main", units, ["x", "y"])


def test_midnights_that_could_be_true_times_stop_the_build(project):
    units, rows = log(2)
    once = at_local_midnight(rows.drop_duplicates("unit_id"), ZONES)
    assert "cast occurred_at to a date" in project.error(COUNTS, assignments=units, events=once)


def spending():
    units = simulate(0, experiments=4)
    return units.assign(y=500 * np.exp(units["z"]) * (units["x"] > 0), visits=units.index % 7)


@pytest.mark.parametrize(("cap", "offer"), [(99, "p99"), (95, "p95"), (0.99, "p99")])
def test_a_cap_meant_as_a_percentile_stops_the_build(project, cap, offer):
    variables = analyses(riv_metrics={"y": {"cap": cap}})
    assert f"write cap: {offer}." in project.error(variables, MOMENTS, **unit_tables(spending()))


def test_a_cap_that_is_plainly_meant_is_applied(project):
    units = spending()
    metrics = {"y": {"at_most": 99}, "visits": {"cap": 1}}
    variables = analyses(analysis("main", "y", ["visits"]), riv_metrics=metrics)
    project.run(variables, MOMENTS, **unit_tables(units))
    capped = units.assign(y=units["y"].clip(upper=99), visits=units["visits"].clip(upper=1))
    assert_moments(project, "main", capped, list(metrics))


def test_an_outcome_that_is_not_in_yet_gets_no_advice_to_fill_it(project):
    units = simulate(0, experiments=10)
    units.loc[(units["arm_id"] == "b") & (units.index % 2 == 0), "y"] = None
    project.run(analyses(), FIT, **unit_tables(units))
    check = one(project.result("riv_diagnostics"), diagnostic="differential_attrition")
    assert check["status"] == "warn" and "zero" not in check["message"]


def test_an_experiment_from_before_a_metric_was_logged_is_left_out(project):
    units = simulate(0, experiments=10).eval("y = y + 30")
    units.loc[units["experiment_id"] == "e3", "y"] = 0
    project.run(analyses(), FIT, **unit_tables(units))
    left_out = project.result("riv_exclusions")[["experiment_id", "reason", "n_units"]]
    assert left_out.values.tolist() == [["e3", "all_zero_metric", 60]] * 2


def test_a_unit_id_mapped_as_the_arm_is_refused_before_the_scan(project):
    message = project.error(
        analyses(riv_columns={"assignments": {"arm_id": "session"}}),
        MOMENTS,
        assignments="select i % 9 experiment_id, i as session, i unit_id from range(9999) t(i)",
        outcomes="select 1 as unit_id, 1 as x, 1 as y",
    )
    assert "'session'" in message and "1111 in one experiment" in message
    assert "int_riv__sums" not in set(project.query("show tables")["name"])


def test_metrics_that_are_null_independently_store_no_more_rows(project):
    random, names = np.random.default_rng(0), [f"v{i}" for i in range(9)]
    units = simulate(0, experiments=2, sizes=(400, 400))
    units[names] = np.where(
        random.random((len(units), 9)) < 0.2, np.nan, random.random((len(units), 9))
    )
    wanted = {f"a{i}": names[i : i + 3] for i in range(7)}
    entries = [analysis(name, metrics[0], metrics[1:]) for name, metrics in wanted.items()]
    project.run(analyses(*entries), MOMENTS, **unit_tables(units))
    assert len(project.table("int_riv__sums")) == 4 * 7 * 3  # arms, analyses, ways to lack a metric
    for name, metrics in wanted.items():
        assert_moments(project, name, units.dropna(subset=metrics), metrics)


class SmallMemory(Project):
    def output(self):
        return super().output() | {"settings": {"memory_limit": "150MB", "threads": 1}}


def many_assignments(experiments):
    return f"""
        select i // 20000 as experiment_id, i % 2 as arm_id, (i % 20000 - 9999)::int as unit_id
        from range(20000 * {experiments}) as t(i)"""


def test_ids_of_different_types_keep_their_outcomes_under_a_small_memory_limit(tmp_path):
    project = SmallMemory(tmp_path)
    outcomes = (
        "select (i - 9999)::decimal(12) as unit_id, i % 3 as x, i as y from range(20000) t(i)"
    )
    variables = analyses(riv_missing_units="zero")
    project.run(variables, MOMENTS, assignments=many_assignments(70), outcomes=outcomes)
    found = project.query("select distinct n, mean from riv_arm_stats where metric = 'y'")
    assert sorted(found.to_numpy().tolist()) == [[10000, 9999], [10000, 10000]]


def test_eight_percentile_caps_build_under_a_small_memory_limit(tmp_path):
    project, names = SmallMemory(tmp_path), [f"v{i}" for i in range(8)]
    columns = ", ".join(f"hash(i, {i}) % 1000 * 0.5e0 as {name}" for i, name in enumerate(names))
    caps = {name: {"cap": "p90"} for name in names}
    project.run(
        analyses(analysis("main", "v0", names[1:]), riv_metrics=caps),
        MOMENTS,
        assignments=many_assignments(100),
        outcomes=f"select i - 9999 as unit_id, {columns} from range(20000) t(i)",
    )
    units = project.query(
        "from inputs.assignments natural join inputs.outcomes where experiment_id = 7"
    )
    expected = percentile_capped(units, "v3", 0.9).groupby(units["arm_id"]).mean()
    found = project.table("riv_arm_stats where metric = 'v3' and experiment_id = '7' order by 3")
    assert list(found["mean"]) == pytest.approx(list(expected))


def test_many_analyses_of_metrics_with_gaps_under_a_small_memory_limit(tmp_path):
    project, random = SmallMemory(tmp_path), np.random.default_rng(0)
    names, units = [f"v{i}" for i in range(12)], simulate(0, experiments=20, sizes=(100, 100))
    shape = len(units), len(names)
    units[names] = np.where(random.random(shape) < 0.1, np.nan, 50 + random.random(shape))
    wanted = {f"a{i}": random.permutation(names)[: 3 + i % 3].tolist() for i in range(120)}
    entries = [analysis(name, metrics[0], metrics[1:]) for name, metrics in wanted.items()]
    project.run(analyses(*entries), MOMENTS, **unit_tables(units))
    for name, metrics in list(wanted.items())[::20]:
        assert_moments(project, name, units.dropna(subset=metrics), metrics)
