"""The result tables that the page is built from, wherever they were read."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from regularized_iv.errors import InputError
from regularized_iv.tables import TABLES, shape

# A frame for each table, named without `riv_`, with the rows of every analysis.
Results = Mapping[str, pd.DataFrame]

REPORT_TABLES = tuple(name for name in TABLES if name != "effect_covariance")


def checked(results: Results) -> Results:
    """The tables with one set of types, whichever engine they came from."""
    for name in REPORT_TABLES:
        if name not in results:
            raise _outdated(f"riv_{name} is missing")
        if absent := [column for column in TABLES[name] if column not in results[name]]:
            raise _outdated(f"riv_{name} has no column {absent[0]}")
    shaped = {name: shape(name, results[name]) for name in REPORT_TABLES}
    # pandas' NA, unlike NaN, raises an error in a comparison.
    return {
        name: rows.astype(dict.fromkeys(rows.select_dtypes("Float64"), float))
        for name, rows in shaped.items()
    }


def records(frame: pd.DataFrame) -> list[Any]:
    """Rows with a field for each column."""
    return list(frame.itertuples())


def _outdated(found: str) -> InputError:
    return InputError(
        f"The results are incomplete, or from an earlier version: {found}. "
        "Build them again with `dbt run`, `riv build` or `riv fit`."
    )
