"""What the health checks share."""

from collections.abc import Iterable
from typing import Any

from scipy.special import chdtrc

from regularized_iv.diagnostics.check import PASS, WARN, Check

Settings = dict[str, Any]


def graded(name: str, value: float, passed: bool, message: str) -> Check:
    return Check(name, None, value, PASS if passed else WARN, message)


def few(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:3]) + (", ..." if len(distinct) > 3 else "")


def wide_chi_square_tail(statistic: float, freedom: float, excess: float) -> float:
    """The p-value of a statistic whose variance is a chi-square's plus `excess`."""
    scale = 1 + max(excess, 0) / (2 * freedom)
    return float(chdtrc(freedom / scale, statistic / scale))
