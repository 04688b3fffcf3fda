"""Numbers and statuses as people read them, in the terminal and in the report."""

import math
from typing import Any

import pandas as pd

ABSENT = "n/a"

STATUS_CAVEATS = {
    "noise_unknown": "Covariances between the metrics are missing, so the interval allows for any.",
    "doubtful": "A check gives a reason to doubt this answer, and even its interval.",
    "weak": "The evidence is thin, so go by the interval, not the estimate.",
}

# These are `info` for any collection of weak experiments, so they would bury the other notes.
_ROUTINE = ["first_stage_f", "conditional_f", "tsls_bias", "direct_effect_size"]


def warnings(diagnostics: pd.DataFrame) -> pd.DataFrame:
    """The reasons to doubt an answer, in the order of the checks: causes first."""
    return diagnostics[diagnostics.status.isin(["warn", "fail"])]


def notes(diagnostics: pd.DataFrame) -> pd.DataFrame:
    """What was done, and what else is worth knowing."""
    return diagnostics[(diagnostics.status == "info") & ~diagnostics.diagnostic.isin(_ROUTINE)]


def number(value: Any, digits: int = 4) -> str:
    """`digits` significant digits, with an exponent only for the very small or very large."""
    if pd.isna(value):
        return ABSENT
    if not 1e-4 <= abs(value) < 1e9:
        return f"{value:.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    return f"{value:,.{decimals}f}"


def count(value: Any) -> str:
    return ABSENT if pd.isna(value) else f"{value:,.0f}"


def interval(lower: Any, upper: Any, digits: int = 4) -> str:
    if pd.isna(lower) and pd.isna(upper):
        return "unbounded"
    if pd.isna(lower):
        return f"at most {number(upper, digits)}"
    if pd.isna(upper):
        return f"at least {number(lower, digits)}"
    return f"{number(lower, digits)} to {number(upper, digits)}"


def p_value(value: Any) -> str:
    return "<0.001" if pd.notna(value) and value < 0.001 else number(value, 2)


def percent(share: float) -> str:
    return f"{100 * share:g}%"


def exclusion_totals(exclusions: pd.DataFrame) -> pd.DataFrame:
    """For each reason, the experiments that it touches and the units that it leaves out."""
    by_reason = exclusions.groupby("reason")
    totals = {
        "experiments": by_reason["experiment_id"].nunique(),
        "units": by_reason["n_units"].sum(min_count=1),
    }
    return pd.DataFrame(totals).map(count).reset_index()
