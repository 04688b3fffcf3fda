"""Column types and counts that one engine treats in a way of its own."""

import json

import numpy as np
import pandas as pd
import pytest

from project import MOMENTS, SETTINGS

ANALYSES = {"riv_analyses": [{"name": "a", "outcome": "y", "drivers": ["x"]}]}


def units(unit_id):
    """Three units, with x = 1, 2, 3."""
    rows = "from range(1, 4) as units(i)"
    return {
        "assignments": f"select 1 as experiment_id, 'b' as arm_id, {unit_id} as unit_id {rows}",
        "outcomes": f"select {unit_id} as unit_id, i::decimal(9, 2) as x, i > 1 as y {rows}",
    }


@pytest.mark.parametrize("unit_id", ["i::decimal(38, 0)", "md5(i::text)::uuid"])
def test_postgres_takes_whole_numerics_uuids_and_enums_as_ids(postgres, unit_id):
    variables = {**ANALYSES, **postgres.load(**units(unit_id))}
    postgres.execute(
        "create type inputs.arm as enum ('a', 'b');"
        "alter table inputs.assignments alter arm_id type inputs.arm using arm_id::inputs.arm"
    )
    postgres.run(variables, MOMENTS)
    x = postgres.query("select arm_id, n, mean, variance from riv_arm_stats where metric = 'x'")
    assert x.to_numpy().tolist() == [["b", 3, 2, 1]]
    assert postgres.warnings() == []


def test_fractional_ids_are_refused(engine):
    assert "Ids must be text or integers" in engine.error(ANALYSES, **units("i::decimal(9, 2)"))


def test_dates_and_instants_are_read_in_utc(engine):
    variables = {
        "riv_data_complete_through": "(select max(assigned_at) from inputs.assignments)",
        "riv_metrics": {"x": {"event": "visit", "aggregate": "count", "window_days": [0, 1]}},
    }
    inputs = units("i")
    timed = "select *, timestamptz '1970-01-03 00:00:01.5Z' as assigned_at from ({assignments})"
    inputs["assignments"] = timed.format(**inputs)
    inputs["events"] = "select 1 as unit_id, date '1970-01-02' as occurred_at, 'visit' as event"
    engine.run({**ANALYSES, **variables}, SETTINGS, **inputs)

    settings, day = json.loads(engine.table(SETTINGS)["settings"][0]), 86_400_000_000
    assert settings["complete_through"] == 2 * day + 1_500_000
    assert settings["log_starts_at"] == day


def test_postgres_takes_more_products_than_a_table_can_have_columns(postgres):
    names = [f"m{number}" for number in range(65)]
    values = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 65)), columns=names)
    variables = {"riv_analyses": [{"name": "a", "outcome": names[0], "drivers": names[1:]}]}
    # Large tables get parallel plans, whose workers pass every sum as a column.
    cheap = "set parallel_setup_cost = 0; set parallel_tuple_cost = 0"
    hook = f"{cheap}; set min_parallel_table_scan_size = 0"
    postgres.configure(models={"+pre-hook": hook})
    inputs = postgres.load(
        assignments="select 1 as experiment_id, 1 as arm_id, range as unit_id from range(200)",
        outcomes=values.reset_index(names="unit_id"),
    )
    postgres.dbt("run", "--select", *MOMENTS.split(), variables={**variables, **inputs})

    found = postgres.table("riv_arm_covariances").set_index(["metric_a", "metric_b"])["covariance"]
    assert len(found) == 65 * 64 / 2
    np.testing.assert_allclose(found, values.cov().stack()[found.index], atol=1e-12)
