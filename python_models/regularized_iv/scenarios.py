"""What-ifs as users write them."""

import math
import re
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import NamedTuple

from regularized_iv.errors import InputError

# macros/settings/scenarios.sql has the same pattern.
_PERCENT = re.compile(r" *([+-]?([0-9]{1,15}(\.[0-9]*)?|\.[0-9]+)) *% *")

Written = Mapping[str, Mapping[str, float | str]]


class Change(NamedTuple):
    amount: float
    is_percent: bool  # of the metric's mean in the control arms


Scenarios = dict[str, dict[str, Change]]


def read_scenarios(written: Written, metrics: Sequence[str] | None = None) -> Scenarios:
    """`metrics` are those that may be changed, unless that has been checked already."""
    if not isinstance(written, Mapping):
        raise InputError(f"scenarios is {written!r}. Give {{name: {{metric: change}}}}.")
    for name, changes in written.items():
        if not isinstance(changes, Mapping) or not changes:
            raise InputError(f"Scenario '{name}' is {changes!r}. Give {{metric: change}}.")
        for metric in changes:
            if metrics is not None and metric not in metrics:
                raise InputError(
                    f"In scenario '{name}', no analysis leads from '{metric}' to the outcome. "
                    f"Choose from: {', '.join(metrics)}. For a metric further up a chain, give "
                    "the results of the analyses in between as `upstream`."
                )
    return {
        name: {metric: _read_change(name, metric, change) for metric, change in changes.items()}
        for name, changes in written.items()
    }


def _read_change(scenario: str, metric: str, change: float | str) -> Change:
    percent = _PERCENT.fullmatch(change) if isinstance(change, str) else None
    amount = float(percent[1]) if percent else change
    if not (isinstance(amount, Real) and math.isfinite(amount)):
        raise InputError(
            f"Scenario '{scenario}' changes '{metric}' by {change!r}. Give a finite number, or a "
            "percentage such as '-50%'."
        )
    return Change(float(amount), percent is not None)
