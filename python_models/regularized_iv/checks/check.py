"""One row of riv_diagnostics."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd
from scipy.special import chdtrc

from regularized_iv.inputs.columns import require_columns
from regularized_iv.settings import check_choices

# `info` is worth knowing, and no reason to doubt the answer. The last two are such reasons.
PASS, INFO, WARN, FAIL = GRADES = "ok", "info", "warn", "fail"

# In standard errors. A bias this large takes the coverage of a 95% interval down to 92%.
TOLERABLE_BIAS = 0.5
# A message that lists experiments stops after this many.
MOST_NAMED = 20


class Check(NamedTuple):
    diagnostic: str
    driver: str | None  # None for the whole analysis
    value: float
    status: str
    message: str

    @property
    def is_warning(self) -> bool:
        return self.status in (WARN, FAIL)


def graded(name: str, value: float, passed: bool, message: str) -> Check:
    return Check(name, None, value, PASS if passed else WARN, message)


def given_checks(rows: pd.DataFrame | Iterable[Check | tuple] | None) -> list[Check]:
    """Checks that the caller made, as a frame or as tuples."""
    columns = list(Check._fields)
    if not isinstance(rows, pd.DataFrame):
        rows = pd.DataFrame(list(rows or ()), columns=columns)
    require_columns(rows, "input_diagnostics", columns)
    checks = [Check(*row) for row in rows.reindex(columns=columns).itertuples(index=False)]
    check_choices("diagnostic status", [check.status for check in checks], GRADES)
    return [check._replace(driver=None) if pd.isna(check.driver) else check for check in checks]


def few(names: Iterable[str], most: int = 3) -> str:
    distinct = list(dict.fromkeys(map(str, names)))
    return ", ".join(distinct[:most]) + (", ..." if len(distinct) > most else "")


def wide_chi_square_tail(statistic: float, freedom: float, excess: float) -> float:
    """The p-value of a statistic whose variance is a chi-square's plus `excess`."""
    scale = 1 + max(excess, 0) / (2 * freedom)
    return float(chdtrc(freedom / scale, statistic / scale))
