"""A coefficient in plain words."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from regularized_iv.display import STATUS_CAVEATS, interval, number, percent

DIGITS = 3


@dataclass(frozen=True)
class Answer:
    driver: str
    status: str
    figure: str
    sentence: str
    notes: list[str]


def answer(row: Any, observational: float | None) -> Answer:
    """`row` is from riv_coefficients, and `observational` is the same driver's unit-level slope."""
    if row.status == "not_identified":
        sentence = f"These experiments cannot tell how {row.driver} affects {row.outcome}."
        return Answer(row.driver, row.status, "Unknown", sentence, ["The warnings below say why."])

    bounds = interval(row.ci_lower, row.ci_upper, DIGITS)
    notes = [f"{percent(row.confidence_level)} interval: {bounds}."]
    sign = 1 if row.ci_lower > 0 else -1 if row.ci_upper < 0 else 0
    if row.status == "ok":
        figure = ("+" if row.estimate > 0 else "") + number(row.estimate, DIGITS)
    else:
        # The estimate alone would look more certain than it is.
        figure = bounds
        notes.append(STATUS_CAVEATS[row.status])
    if observational is not None and sign * observational < 0:
        notes.append(
            f"A plain regression on units has the opposite sign ({number(observational, DIGITS)})."
        )
    return Answer(row.driver, row.status, figure, _sentence(row, sign), notes)


def _sentence(row: Any, sign: int) -> str:
    if sign == 0:
        return f"It is not clear whether raising {row.driver} raises or lowers {row.outcome}."
    if row.status == "ok":
        amount = f"about {number(abs(row.estimate), DIGITS)}"
    else:
        near, far = (row.ci_lower, row.ci_upper) if sign > 0 else (-row.ci_upper, -row.ci_lower)
        amount = interval(near, far, DIGITS)
    verb = "raises" if sign > 0 else "lowers"
    if row.status == "doubtful":
        verb = f"seems to {verb[:-1]}"
    return f"Raising {row.driver} by one {verb} {row.outcome} by {amount}."


def answers(coefficients: pd.DataFrame, comparison: pd.DataFrame) -> list[Answer]:
    baseline = comparison[comparison.estimator == "observational"]
    slopes = dict(zip(baseline.driver, baseline.estimate, strict=True))
    return [answer(row, slopes.get(str(row.driver))) for row in coefficients.itertuples()]
