"""One row of riv_diagnostics."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from regularized_iv.inputs.columns import require_columns
from regularized_iv.settings import check_choices

PASS, WARN, FAIL = "ok", "warn", "fail"


class Check(NamedTuple):
    diagnostic: str
    driver: str | None  # None for the whole analysis
    value: float
    status: str
    message: str


def given_checks(rows: pd.DataFrame | Iterable[Check | tuple] | None) -> list[Check]:
    """Checks that the caller made, as a frame or as tuples."""
    columns = list(Check._fields)
    if not isinstance(rows, pd.DataFrame):
        rows = pd.DataFrame(list(rows or ()), columns=columns)
    require_columns(rows, "input_diagnostics", columns)
    checks = [Check(*row) for row in rows.reindex(columns=columns).itertuples(index=False)]
    check_choices("diagnostic status", [check.status for check in checks], (PASS, WARN, FAIL))
    return [check._replace(driver=None) if pd.isna(check.driver) else check for check in checks]


def warnings_for(checks: list[Check], driver: str) -> str:
    """The names of the checks that did not pass, for the driver or the whole analysis."""
    failed = (c.diagnostic for c in checks if c.status != PASS and c.driver in (None, driver))
    return ", ".join(dict.fromkeys(failed))
