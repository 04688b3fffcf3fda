"""What the health checks share."""

from typing import Any

from regularized_iv.checks.check import PASS, WARN, Check

Settings = dict[str, Any]


def graded(name: str, value: float, passed: bool, message: str) -> Check:
    return Check(name, None, value, PASS if passed else WARN, message)
