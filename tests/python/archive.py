"""A small archive whose first four experiments are final, for the tests of stored moments.

stored_moments_v1.json is the riv_stored_moments that commit ad8aa18 wrote for these tables and
SETTINGS, less the rows' order.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from inputs import ARM, DAY, analyses, analysis, event_metric, simulate

START, THROUGH = pd.Timestamp("2026-01-01"), "2026-12-31"
FINALS = ["e0", "e1", "e2", "e3"]
SPEND = {"event": "buy", "aggregate": "sum", "window_days": [0, 7]}
SETTINGS = analyses(
    analysis("columns", "y", ["x"], covariates=["z"]),
    analysis("events", "spend", ["x"]),
    riv_metrics={"spend": SPEND, "x": {"cap": 4}},
    riv_data_complete_through=THROUGH,
)
METRICS = {"columns": ["y", "x", "z"], "events": ["spend", "x"]}
VERSION_1 = f"""
    select * replace (format_version::int as format_version)
    from read_json('{Path(__file__).with_name("stored_moments_v1.json")}')"""


def tables():
    """Six experiments, a month apart, with some outcomes NULL."""
    random = np.random.default_rng(0)
    units = simulate(0, experiments=6, sizes=(30, 30))
    month = units["experiment_id"].str[1:].astype(int)
    seconds = pd.to_timedelta(random.integers(0, 5 * 86400, len(units)), "s")
    units["assigned_at"] = START + 30 * DAY * month + seconds
    units.loc[::11, "y"] = None
    events = units.loc[units.index.repeat(random.poisson(2, len(units)))]
    delay = pd.to_timedelta(random.integers(0, 9 * 86400, len(events)), "s")
    events = events.assign(
        occurred_at=events["assigned_at"] + delay,
        event="buy",
        value=random.gamma(2, 5, len(events)),
    )
    ids = units["experiment_id"].unique()
    return {
        "assignments": units[[*ARM, "unit_id", "assigned_at"]],
        "outcomes": units[["unit_id", "y", "x", "z"]],
        "events": events[["unit_id", "occurred_at", "event", "value"]],
        "experiments": pd.DataFrame({"experiment_id": ids, "is_final": np.isin(ids, FINALS)}),
    }


def without(tables, is_gone, names=("assignments", "outcomes", "events")):
    """The tables after a purge of the units whose rows of riv_assignments meet a condition."""
    gone = tables["assignments"].query(is_gone)["unit_id"]
    return tables | {name: tables[name][~tables[name]["unit_id"].isin(gone)] for name in names}


def units(tables):
    """Each unit's metrics, by pandas."""
    found = tables["assignments"].merge(tables["outcomes"], on="unit_id")
    spend = event_metric(found, tables["events"], THROUGH, **SPEND)
    return found.assign(spend=spend, x=found["x"].clip(upper=4))
