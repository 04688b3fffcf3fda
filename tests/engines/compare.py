"""Runs `riv build` on a test project, and holds its tables against DuckDB's."""

import json

import numpy as np
import pandas as pd
from dbt.adapters.duckdb.connections import DuckDBConnectionManager

from regularized_iv.cli import main
from regularized_iv.tables import TABLES

MOMENT_TABLES = ["riv_arm_stats", "riv_arm_covariances", "riv_periods"]
RESULT_TABLES = [f"riv_{name}" for name in TABLES]


def riv_build(project, variables, *flags, **inputs):
    """The command's exit status."""
    variables = {**project.load(**inputs), **variables}
    folders = ["--project-dir", str(project.folder), f"--profiles-dir={project.folder}"]
    status = main(["build", *folders, "--quiet", "--vars", json.dumps(variables), *flags])
    DuckDBConnectionManager.close_all_connections()
    return status


def read(project, names):
    return {name: _in_order(project.table(name)) for name in names}


def assert_same(found, expected):
    """Text is equal, and each number is within 1e-8 of its own size or 1e-10 of zero."""
    assert list(found) == list(expected)
    for name, table in found.items():
        pd.testing.assert_frame_equal(
            table, expected[name], rtol=1e-8, atol=1e-10, check_dtype=False, obj=name
        )


def _in_order(table):
    table = table.drop(columns="fitted_at", errors="ignore").astype(object)
    table = table.where(table.notna(), np.nan).infer_objects()
    # Rounded, so that the last digits cannot change the order.
    keys = table.map(lambda value: f"{value:.5g}" if isinstance(value, float) else str(value))
    columns = sorted(table, key=lambda name: table[name].dtype == float)
    return table.loc[keys.sort_values(columns).index].reset_index(drop=True)
