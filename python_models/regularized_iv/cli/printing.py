"""The results as text for a terminal."""

import shutil
import textwrap

import duckdb
import pandas as pd

from regularized_iv import display
from regularized_iv.cli.settings import Vars, with_flags
from regularized_iv.segments.splits import CHECKS

PRINTED = [
    f"riv_{name}"
    for name in (
        "coefficients",
        "segment_coefficients",
        "driver_ranking",
        "policy_comparison",
        "diagnostics",
        "exclusions",
        "scenario_effects",
    )
]
_MOST_CANDIDATES = 10
_SHOWN_BELOW = 0.05


def summary(connection: duckdb.DuckDBPyConnection, analyses: list[Vars]) -> str:
    ordered = sorted(analyses, key=lambda analysis: str(analysis["name"]))
    return "\n\n".join(_analysis(connection, analysis) for analysis in ordered)


def _analysis(connection: duckdb.DuckDBPyConnection, analysis: Vars) -> str:
    name, outcome = str(analysis["name"]), str(analysis["outcome"])

    def rows(table: str) -> pd.DataFrame:
        return connection.execute(f"from riv_{table} where analysis = ?", [name]).df()

    coefficients = rows("coefficients")
    label = "" if name == outcome else f"{name}: "
    checks, statuses = rows("diagnostics"), set(coefficients.status)
    caveats = [f"{key}: {text}" for key, text in display.STATUS_CAVEATS.items() if key in statuses]
    parts = [f"{label}No candidate is shown to act on {outcome}."]
    if len(coefficients):
        level, count = (
            display.percent(coefficients.confidence_level[0]),
            coefficients.n_experiments[0],
        )
        parts = [
            f"{label}Change in {outcome} when a driver rises by one, "
            f"from {count:,} experiment{'' if count == 1 else 's'}",
            _coefficients(coefficients, level),
            _segments(rows("segment_coefficients"), display.warnings(checks), level),
            _scenarios(rows("scenario_effects"), level),
            _policies(rows("policy_comparison"), level) if analysis.get("compare_to") else "",
        ]
    parts += [
        _candidates(rows("driver_ranking")),
        _list("Warnings", [*_messages(display.warnings(checks)), *caveats]),
        _list("Notes", _messages(display.notes(checks))),
        _exclusions(rows("exclusions")),
    ]
    return "\n\n".join(filter(None, parts))


def _coefficients(rows: pd.DataFrame, level: str) -> str:
    return _table(
        {
            "driver": list(rows.driver),
            "estimate": list(map(display.number, rows.estimate)),
            "std error": list(map(display.number, rows.std_error)),
            f"{level} interval": list(map(display.interval, rows.ci_lower, rows.ci_upper)),
            "p-value": list(map(display.p_value, rows.p_value)),
            "status": list(rows.status),
        }
    )


def _segments(rows: pd.DataFrame, warnings: pd.DataFrame, level: str) -> str:
    """Of the splits that come unasked, only those behind a warning."""
    warned = set(zip(warnings.diagnostic, warnings.driver, strict=True))
    tables = []
    for (name, driver), own in rows.sort_values("rank").groupby(["segment_by", "driver"]):
        p_value, check = own.p_difference.iloc[0], CHECKS.get(str(name))
        if check and not ((check, driver) in warned and p_value < _SHOWN_BELOW):
            continue
        columns = {
            str(name): list(own.segment),
            "estimate": list(map(display.number, own.estimate)),
            f"{level} interval": list(map(display.interval, own.ci_lower, own.ci_upper)),
            "experiments": [f"{count:,}" for count in own.n_experiments],
            "status": list(own.status),
        }
        heading = f"{driver} by {name} (p-value for equal slopes: {display.p_value(p_value)})"
        tables.append(f"{heading}\n{_table(columns)}")
    return "\n\n".join(tables)


def _candidates(ranking: pd.DataFrame) -> str:
    rows = ranking.dropna(subset="probability").sort_values("rank").head(_MOST_CANDIDATES)
    return _table(
        {
            "candidate": list(rows.driver),
            "probability": [f"{value:.2f}" for value in rows.probability],
            "group": list(map(str, rows.group_id)),
            "group's probability": [f"{value:.2f}" for value in rows.group_probability],
            "typical impact": list(map(display.number, rows.typical_impact)),
        }
    )


def _policies(rows: pd.DataFrame, level: str) -> str:
    return _table(
        {
            "launch on": list(rows.policy),
            "gain a test": list(map(display.number, rows.gain)),
            "gap to proxy": list(map(display.number, rows.gap_to_proxy)),
            f"{level} interval": list(map(display.interval, rows.gap_ci_lower, rows.gap_ci_upper)),
            "status": list(rows.status),
        }
    )


def _scenarios(rows: pd.DataFrame, level: str) -> str:
    table = _table(
        {
            "scenario": list(rows.scenario),
            "effect": list(map(display.number, rows.predicted_effect)),
            f"{level} interval": list(map(display.interval, rows.ci_lower, rows.ci_upper)),
            "extrapolates": ["yes" if flag else "no" for flag in rows.is_extrapolation],
            "status": list(rows.status),
        }
    )
    notes = [f"{row.scenario}: {row.message}" for row in rows.dropna(subset="message").itertuples()]
    return "\n\n".join(filter(None, [table, _list("About the scenarios", notes)]))


def _messages(diagnostics: pd.DataFrame) -> list[str]:
    """A message that several drivers share is given once."""
    messages = []
    for (name, message), rows in diagnostics.groupby(["diagnostic", "message"], sort=False):
        drivers = ", ".join(rows.driver.dropna())
        messages.append(f"{name}{drivers and f' ({drivers})'}: {with_flags(str(message))}")
    return messages


def _list(heading: str, notes: list[str]) -> str:
    width = min(shutil.get_terminal_size().columns, 100)
    lines = [
        textwrap.fill(
            note, width, initial_indent="  - ", subsequent_indent="    ", break_on_hyphens=False
        )
        for note in notes
    ]
    return "\n".join([heading, *lines]) if lines else ""


def _exclusions(rows: pd.DataFrame) -> str:
    totals = display.exclusion_totals(rows).rename(columns={"reason": "left out"})
    return _table({str(name): list(cells) for name, cells in totals.items()})


def _table(columns: dict[str, list[str]]) -> str:
    """The first column is set left and the others right. No rows give no text."""
    padded = []
    for at, (heading, cells) in enumerate(columns.items()):
        width = max(map(len, [heading, *cells]))
        padded.append(
            [text.rjust(width) if at else text.ljust(width) for text in [heading, *cells]]
        )
    lines = ["  " + "   ".join(row) for row in zip(*padded, strict=True)]
    return "\n".join(lines) if len(lines) > 1 else ""
