"""Messy random unit data: the package's moments and counts equal those of plain pandas."""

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
    event_metric,
    exposures,
    percentile_capped,
)
from project import MOMENTS

START, THROUGH = pd.Timestamp("2026-01-01"), "2026-02-05"
EVENT_METRICS = {
    "spend": {"event": "buy", "aggregate": "sum", "window_days": [0, 14]},
    "visits": {"event": "visit", "aggregate": "count", "window_days": [0.5, 3]},
    "bought": {"event": "buy", "aggregate": "any", "window_days": [-7, 0]},
}


def times(random, size):
    """On a grid of six hours, so that many events fall exactly on a window's end."""
    return START + pd.to_timedelta(6 * random.integers(0, 120, size), unit="h")


def messy_assignments(random, has_text_ids):
    """Units in many experiments, with repeated rows, second arms and missing ids."""
    size = 4000
    experiment = random.integers(0, random.choice([6, 90]), size)
    unit = random.integers(0, 900, size)
    arm = (unit * (experiment + 1) // 7) % (1 + experiment % 4) + (random.random(size) < 0.03)
    rows = pd.DataFrame({"experiment_id": experiment, "arm_id": arm, "unit_id": unit})
    often = rows[rows["unit_id"] < 5].sample(700, replace=True, random_state=random)
    rows = pd.concat([rows, rows.sample(600, random_state=random), often], ignore_index=True)
    rows = rows.astype("string" if has_text_ids else "Int64").mask(random.random(rows.shape) < 0.01)
    return rows.assign(assigned_at=times(random, len(rows)))


def messy_outcomes(random, assignments, keys):
    """With absent rows, exact copies, NULLs, many zeros and a mean far above its spread."""
    rows = assignments[keys].dropna().drop_duplicates().sample(frac=0.9, random_state=random)
    size = len(rows)
    metrics = pd.DataFrame(
        {
            "y": random.lognormal(size=size) * (random.random(size) < 0.4),
            "x": random.normal(size=size),
            "far": random.choice([0, 1e6]) + random.integers(0, 9, size),
        },
        rows.index,
    )
    rows = rows.join(metrics.mask(random.random(metrics.shape) < 0.05))
    return pd.concat([rows, rows.head(random.choice([0, 40]))], ignore_index=True)


def messy_events(random):
    size = 9000
    return pd.DataFrame(
        {
            "unit_id": random.integers(0, 1000, size),
            "occurred_at": times(random, size) + DAY * random.integers(-10, 20, size),
            "event": random.choice(["buy", "visit", "other"], size),
            "value": np.where(random.random(size) < 0.05, np.nan, random.normal(20, 15, size)),
        }
    )


def expected_units(assignments, outcomes, events, keys, missing_units, is_capped):
    units = exposures(assignments).merge(
        outcomes.drop_duplicates(), how="left", on=keys, indicator=True
    )
    units["lacks_row"] = units["_merge"] == "left_only"
    if missing_units == "zero":
        units.loc[units["lacks_row"], ["y", "x", "far"]] = 0
        units["lacks_row"] = False
    events = events.astype({"unit_id": units["unit_id"].dtype})
    for name, definition in EVENT_METRICS.items():
        units[name] = event_metric(units, events, THROUGH, **definition)
    y = percentile_capped(units, "y", 0.9) if is_capped else units["y"]
    return units.assign(y=y, spend=units["spend"].clip(upper=50))


def reasons(units, metrics):
    tests = {
        "multiple_arms": units["arm_id"].isna(),
        "immature": units[[m for m in metrics if m in EVENT_METRICS]].isna().any(axis=1),
        "no_outcomes_row": units["lacks_row"] & any(m not in EVENT_METRICS for m in metrics),
        "missing_metric": units[metrics].isna().any(axis=1),
    }
    return np.select(list(tests.values()), list(tests), "none")


@pytest.mark.parametrize("seed", range(8))
def test_moments_and_counts_of_messy_units_equal_pandas(project, seed):
    random = np.random.default_rng(seed)
    has_events, is_by_experiment, fills_zeros = seed & 1, seed & 2, seed & 4
    keys = ["unit_id", "experiment_id"] if is_by_experiment else ["unit_id"]
    missing_units = "zero" if fills_zeros else "exclude"
    assignments = messy_assignments(random, has_text_ids=seed % 3 == 0)
    outcomes, events = messy_outcomes(random, assignments, keys), messy_events(random)
    wanted = {"a": ["y", "x"], "b": ["x", "far"]}
    inputs, is_capped = {"assignments": assignments, "outcomes": outcomes}, seed % 8 > 0
    defined = {"y": {"cap": "p90"}} if is_capped else {}
    if has_events:
        wanted |= {"c": ["spend", "visits", "x"], "d": ["visits", "bought"]}
        inputs["events"] = events
        defined |= EVENT_METRICS | {"spend": EVENT_METRICS["spend"] | {"cap": 50}}
    variables = analyses(
        *(analysis(name, metrics[0], metrics[1:]) for name, metrics in wanted.items()),
        riv_metrics=defined,
        riv_missing_units=missing_units,
        riv_data_complete_through=THROUGH,
    )

    project.run(variables, MOMENTS, **inputs)

    units = expected_units(assignments, outcomes, events, keys, missing_units, is_capped)
    no_id = assignments[assignments[[*ARM, "unit_id"]].isna().any(axis=1)]
    for name, metrics in wanted.items():
        units["reason"] = reasons(units, metrics)
        assert_moments(project, name, units[units["reason"] == "none"], metrics)
        counted = pd.concat([units, no_id.assign(reason="missing_id")])[[*ARM, "reason"]]
        expected = counted.astype("string").fillna("none").value_counts().rename("n_units")
        found = project.table(f"int_riv__counts where analysis = '{name}'")
        found = found.fillna(dict.fromkeys([*ARM, "reason"], "none"))
        assert_rows(found, expected.reset_index(), [*ARM, "reason"])
