"""Small input tables for the tests that run dbt, and the same reduction written in pandas."""

from itertools import combinations

import numpy as np
import pandas as pd

ARM = ["experiment_id", "arm_id"]
DAY = pd.Timedelta(days=1)


def analysis(name="main", outcome="y", drivers=("x",), **more):
    return {"name": name, "outcome": outcome, "drivers": list(drivers), **more}


def analyses(*entries, **variables):
    return {"riv_analyses": list(entries) or [analysis()], **variables}


def values(columns, *rows):
    """A query for rows written as SQL, which keeps their types."""
    return f"from (values ({'), ('.join(rows)})) as t({columns})"


def simulate(seed, experiments=30, sizes=(60, 60)):
    """Units whose y is 2 x - x2 + z, plus a confounder; z is measured before assignment."""
    random = np.random.default_rng(seed)
    names = ["control", "b", "c", "d", "e"][: len(sizes)]
    arms = pd.MultiIndex.from_product([[f"e{i}" for i in range(experiments)], names], names=ARM)
    arm = np.repeat(np.arange(len(arms)), np.tile(sizes, experiments))
    units = arms[arm].to_frame(index=False).assign(unit_id=np.arange(len(arm)))
    confounder, z, *noise = random.normal(size=(5, len(arm)))
    effect = random.normal(size=(2, len(arms)))[:, arm]
    x, x2 = effect[0] + confounder + noise[0], effect[1] + noise[1]
    return units.assign(x=x, x2=x2, z=z, y=2 * x - x2 + 3 * (z - confounder) + noise[2])


def experiment(name, first_id, **sizes):
    """The units of one more experiment, with arms of the given sizes and no effect."""
    arms = np.repeat(list(sizes), list(sizes.values()))
    metrics = np.random.default_rng(first_id).normal(size=(len(arms), 4))
    return pd.DataFrame(metrics, columns=["x", "x2", "z", "y"]).assign(
        experiment_id=name, arm_id=arms, unit_id=first_id + np.arange(len(arms))
    )


def unit_tables(units):
    return {"assignments": units[[*ARM, "unit_id"]], "outcomes": units.drop(columns=ARM)}


def summaries(units, metrics):
    long = units.melt(ARM, list(metrics), var_name="metric").groupby([*ARM, "metric"])["value"]
    return long.agg(n="count", mean="mean", variance="var").reset_index()


def covariances(units, metrics):
    rows = [
        (*key, a, b, arm[a].cov(arm[b]))
        for key, arm in units.groupby(ARM)
        if len(arm) > 1
        for a, b in combinations(sorted(metrics), 2)
    ]
    return pd.DataFrame(rows, columns=[*ARM, "metric_a", "metric_b", "covariance"])


def exposures(assignments):
    """One row for each unit in each experiment; arm_id is missing for one with two first arms."""
    rows, keys = assignments.dropna(subset=[*ARM, "unit_id"]), ["experiment_id", "unit_id"]
    first = rows[rows["assigned_at"] == rows.groupby(keys)["assigned_at"].transform("min")]
    units, n_arms = first.groupby(keys).min(), first.groupby(keys)["arm_id"].nunique()
    return units.assign(arm_id=units["arm_id"].where(n_arms == 1)).reset_index()


def event_metric(units, events, through, event, aggregate, window_days):
    """Each unit's value, by pairing it with all of its events; NaN if it is immature."""
    start, end = (days * DAY for days in window_days)
    pairs = units.reset_index().merge(events[events["event"] == event], on="unit_id")
    inside = (pairs["occurred_at"] - pairs["assigned_at"]).between(start, end, inclusive="left")
    found = pairs[inside].groupby("index")["value"]
    total = (found.sum() if aggregate == "sum" else found.size()).reindex(units.index, fill_value=0)
    total = total.clip(upper=1) if aggregate == "any" else total
    return total.where(units["assigned_at"] + end <= pd.Timestamp(through) + DAY)


def percentile_capped(units, metric, quantile):
    counted = units[metric].where((units[metric] != 0) & units["arm_id"].notna())
    cap = counted.groupby(units["experiment_id"]).transform("quantile", quantile)
    return units[metric].mask(units[metric] > cap, cap)


def assert_rows(found, expected, keys, rtol=1e-9):
    def tidy(frame):
        frame = frame[list(expected.columns)].astype(dict.fromkeys(keys, str)).set_index(keys)
        return frame.sort_index().astype(float)

    assert len(expected)
    pd.testing.assert_frame_equal(tidy(found), tidy(expected), rtol=rtol, atol=1e-11)


def assert_moments(project, name, units, metrics):
    """An analysis's two tables of moments are those of these units."""
    own = f"where analysis = '{name}'"
    stats = project.table(f"riv_arm_stats {own}")
    assert_rows(stats, summaries(units, metrics), [*ARM, "metric"])
    pairs = project.table(f"riv_arm_covariances {own}")
    assert_rows(pairs, covariances(units, metrics), [*ARM, "metric_a", "metric_b"])


def pick(frame, **where):
    """The rows with the given values."""
    return frame[np.all([frame[column] == value for column, value in where.items()], axis=0)]


def one(frame, **where):
    (row,) = pick(frame, **where).to_dict("records")
    return row
