"""Small projects that between them take every path through the SQL.

Each returns (vars, inputs). Names are as awkward as users' names get.
"""

import itertools

import numpy as np
import pandas as pd

from benchmarks.exposures.simulate import KINDS, simulate

TEXT = 'it\'s \\ "a" {{ b }} ${env:HOME} 100% %s\n`é` 語 -- ;'
METRICS = ["group", "7d Revenue", "user's clicks"]
ANALYSIS = {"name": TEXT, "outcome": "7d Revenue", "drivers": ["group", "user's clicks"]}
# The hour that the engines' time zone skips begins at 02:00 on this day.
CLOCK_CHANGE = pd.Timestamp("2026-03-08")


def population(n_experiments=24, n_units=2400):
    """One row for each unit, which is in one experiment of two or three arms."""
    rng = np.random.default_rng(0)
    experiment = np.arange(n_units) % n_experiments
    arm = rng.integers(0, 2 + experiment % 2)
    lifts = rng.normal(size=(n_experiments, 3, 2))[experiment, arm] * (arm > 0)[:, None]
    hidden = rng.normal(size=n_units)
    drivers = 5 + lifts + hidden[:, None] + rng.normal(size=(n_units, 2))
    return pd.DataFrame(
        {
            "experiment_id": [f"{number:03} 🙂 {TEXT}" for number in experiment],
            "arm_id": np.array(["Control", "user's clicks", "b"])[arm],
            "USER_ID": 2**53 + np.arange(n_units),
            "group": drivers[:, 0],
            "user's clicks": drivers[:, 1],
            "7d Revenue": drivers @ [1.0, -0.5] - 2 * hidden + rng.normal(size=n_units),
            "before": hidden + rng.normal(size=n_units),
            "views": rng.integers(50_000, 60_000, n_units, dtype="int32"),
            "is_active": drivers[:, 0] > 5,
        }
    )


def experiments(rows):
    ids = rows["experiment_id"].unique()
    number = np.arange(len(ids))
    team = np.where(number % 6, "it's ours", "theirs")
    return pd.DataFrame({"experiment_id": ids, "team": team, "is_final": number % 2 == 0})


def units():
    """Outcomes by unit, with repeats, gaps, a cap, a ratio, a filter and a chain of analyses."""
    rows = population()
    keys = ["experiment_id", "arm_id", "USER_ID"]
    in_two_arms = rows[:5].assign(arm_id="b")
    in_two_experiments = rows[5:60].assign(experiment_id=rows["experiment_id"][1])
    assignments = pd.concat([rows, rows[:40], in_two_arms, in_two_experiments])[keys]
    outcomes = rows.drop(columns=keys[:2])[:-10]
    outcomes.loc[100:300:7, "7d Revenue"] = None
    outcomes.loc[:2, "before"] = 1e-200
    arms = rows[keys[:2]].drop_duplicates().assign(planned_share=1.0)
    arms.iloc[0, -1] = 20.0
    outcomes["Platform"] = np.random.default_rng(3).choice(["007", TEXT, None], len(outcomes))
    rate = {"name": "rate", "outcome": "group", "drivers": ["rate"], "covariates": ["before"]}
    variables = {
        "riv_columns": {name: {"unit_id": "USER_ID"} for name in ("assignments", "outcomes")},
        "riv_metrics": {"rate": {"ratio": ["is_active", "views"]}, "7d Revenue": {"cap": "p95"}},
        "riv_analyses": [
            {**ANALYSIS, "by": ["Platform", "team"]},
            {**rate, "where": "team <> 'theirs'"},
        ],
        "riv_scenarios": [{"name": TEXT, "analysis": TEXT, "changes": {"group": 0.5}}],
    }
    inputs = {"assignments": assignments, "outcomes": outcomes, "arms": arms}
    return variables, {**inputs, "experiments": experiments(rows)}


def gaps():
    """Metrics that are NULL independently, so that each analysis makes a pass of its own."""
    rng, rows = np.random.default_rng(2), population().rename(columns={"USER_ID": "unit_id"})
    names = [f"v{number}" for number in range(6)]
    for name in names:
        rows[name] = (100 + rows["group"] + rng.normal(size=len(rows))).mask(
            rng.random(len(rows)) < 0.3
        )
    pairs = [
        {"name": a, "outcome": a, "drivers": [b]}
        for a, b in zip(names[::2], names[1::2], strict=True)
    ]
    keys = ["experiment_id", "arm_id"]
    inputs = {"assignments": rows[[*keys, "unit_id"]], "outcomes": rows.drop(columns=keys)}
    return {"riv_analyses": [ANALYSIS, *pairs]}, inputs


def events():
    """Timed and dated events, beside outcomes by experiment that lie far from zero."""
    rng = np.random.default_rng(1)
    rows = population().rename(columns={"USER_ID": "unit_id"})
    minutes = rng.integers(0, 3 * 24 * 60, len(rows))
    rows["assigned_at"] = CLOCK_CHANGE + pd.to_timedelta(minutes, "min")
    log = rows.loc[rows.index.repeat(rng.poisson(4 * rows["group"].clip(0)))].reset_index(drop=True)
    # Whole hours put many events on the very edge of a window.
    delay = pd.to_timedelta(rng.integers(-48, 96, len(log)), "h")
    log = log.assign(event=TEXT, value=rng.exponential(size=len(log)).round(2))
    log["occurred_at"] = log["assigned_at"] + delay
    refunds = log[::9].assign(value=-log["value"][::9])
    visits = log[::5].assign(event="visit", occurred_at=log["occurred_at"].dt.floor("D"))
    log = pd.concat([log, refunds, visits])[["unit_id", "occurred_at", "event", "value"]]
    rows["assigned_at"] = rows["assigned_at"].dt.tz_localize("UTC")  # an instant, unlike the events
    outcomes = rows[["experiment_id", "unit_id", "user's clicks"]].astype({"unit_id": str})
    outcomes["user's clicks"] += 1e4
    variables = {
        "riv_data_complete_through": "cast('2026-03-12' as date) - 1",
        "riv_metrics": {
            "7d Revenue": {"event": TEXT, "aggregate": "sum", "window_days": [0, 2], "cap": "p90"},
            "group": {"event": TEXT, "aggregate": "count", "window_days": [0, 1.5], "cap": 9.5},
            "seen": {"event": "visit", "aggregate": "any", "window_days": [-2, 0]},
        },
        "riv_analyses": [{**ANALYSIS, "covariates": ["seen"]}],
    }
    return variables, {
        "assignments": rows[["experiment_id", "arm_id", "unit_id", "assigned_at"]],
        "outcomes": pd.concat([outcomes, outcomes[:9]]),
        "events": log,
    }


def ramps():
    """Changing splits, a shipped winner and experiments' dates, with metrics from a fact table."""
    kinds = ["ramp in three steps", "bandit", "shipped winner"]
    log = pd.concat(
        rows.assign(
            experiment_id=rows["experiment_id"] + 8 * i, unit_id=rows["unit_id"] + 10**5 * i
        )
        for i, kind in enumerate(kinds)
        for rows in [simulate(KINDS[kind], i, experiments=8, units=900)]
    )
    first = log.drop_duplicates("unit_id")
    facts = first.rename(columns={"x": "group", "y": "7d Revenue", "assigned_at": "occurred_at"})
    facts = facts.assign(
        **{
            "user's clicks": np.sin(facts["unit_id"])
            + (facts["arm_id"] > "d") * np.cos(facts["experiment_id"])
        }
    )
    dates = first.groupby("experiment_id")["assigned_at"].quantile(0.05).dt.floor("s")
    variables = {
        "riv_data_complete_through": "2026-06-30",
        "riv_window_days": 7,
        "riv_metrics": {"group": {"aggregate": "mean"}, "days": {"aggregate": "days"}},
        "riv_analyses": [ANALYSIS, {"name": "days", "outcome": "days", "drivers": ["group"]}],
    }
    return variables, {
        "assignments": log[["experiment_id", "arm_id", "unit_id", "assigned_at"]],
        "events": facts[["unit_id", "occurred_at", *METRICS]],
        "experiments": dates.reset_index(name="started_at").astype({"started_at": str}),
    }


def candidates():
    """Buckets in steady and ramped experiments, with gaps, a ratio and a launch rule."""
    variables, inputs = ramps()
    facts, rng = inputs["events"], np.random.default_rng(3)
    outcomes = facts[["unit_id"]].assign(
        gappy=(facts["group"] + rng.normal(size=len(facts))).mask(rng.random(len(facts)) < 0.2),
        views=rng.integers(1, 9, len(facts)),
    )
    log = inputs["assignments"]
    steady = log["assigned_at"].mask(log["experiment_id"] % 2 == 1, log["assigned_at"].min())
    analysis = {**ANALYSIS, "candidates": "all", "except": ["days"], "compare_to": ["days"]}
    variables["riv_metrics"]["rate"] = {"ratio": ["gappy", "views"]}
    return variables | {"riv_analyses": [analysis]}, {
        "assignments": log.assign(assigned_at=steady),
        "events": facts,
        "outcomes": outcomes,
    }


def _arm_stats(rows):
    long = rows.melt(["experiment_id", "arm_id"], METRICS, "metric")
    by_metric = long.groupby(["experiment_id", "arm_id", "metric"])["value"]
    return by_metric.agg(n="count", mean="mean", std_dev="std").reset_index()


def summaries():
    """Two snapshots, with measured covariances for one pair and correlations for the others."""
    rows = population()
    old, new = _arm_stats(rows[:1200]), _arm_stats(rows)
    arms = rows.groupby(["experiment_id", "arm_id"])[METRICS[:2]]
    measured = arms.apply(lambda arm: arm.cov().iloc[0, 1]).reset_index(name="covariance")
    ratio = {"name": "ratio", "outcome": "7d Revenue", "drivers": ["rate"]}
    variables = {
        "riv_metrics": {"rate": {"ratio": ["group", "user's clicks"]}},
        "riv_analyses": [{**ANALYSIS, "where": "team <> 'theirs'"}, ratio],
    }
    correlations = [
        (a, b, rows[a].corr(rows[b]) / 2) for a, b in itertools.combinations(METRICS, 2)
    ]
    return variables, {
        "summaries": pd.concat([old.assign(as_of="2026-01-09"), new.assign(as_of="2026-01-10")]),
        "summary_covariances": measured.assign(metric_a=METRICS[0], metric_b=METRICS[1]),
        "noise_correlations": pd.DataFrame(
            correlations, columns=["metric_a", "metric_b", "correlation"]
        ),
        "experiments": experiments(rows),
    }


def effects():
    """Effect estimates with integer ids and no covariances."""
    stats = _arm_stats(population())
    stats["experiment_id"] = stats["experiment_id"].str[:3].astype(int)
    stats["noise"] = stats["std_dev"] ** 2 / stats["n"]
    is_control = stats["arm_id"] == "Control"
    keys = ["experiment_id", "metric"]
    both = stats[~is_control].merge(stats[is_control], on=keys, suffixes=("", "_control"))
    estimates = both[[*keys, "arm_id"]].assign(
        effect=both["mean"] - both["mean_control"],
        std_error=np.sqrt(both["noise"] + both["noise_control"]),
        control_std_error=np.sqrt(both["noise_control"]),
    )
    return {"riv_analyses": [ANALYSIS]}, {"effect_estimates": estimates}
