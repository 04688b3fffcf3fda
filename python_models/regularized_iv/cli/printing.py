"""The results as text for a terminal."""

import shutil
import textwrap

import duckdb
import pandas as pd

from regularized_iv import display
from regularized_iv.cli.settings import with_flags

PRINTED = ["riv_coefficients", "riv_diagnostics", "riv_exclusions", "riv_scenario_effects"]


def summary(connection: duckdb.DuckDBPyConnection) -> str:
    analyses = connection.sql(
        "select distinct analysis from riv_coefficients order by 1"
    ).fetchall()
    return "\n\n".join(_analysis(connection, name) for (name,) in analyses)


def _analysis(connection: duckdb.DuckDBPyConnection, name: str) -> str:
    def rows(table: str) -> pd.DataFrame:
        return connection.execute(f"from riv_{table} where analysis = ?", [name]).df()

    coefficients = rows("coefficients")
    first = coefficients.iloc[0]
    level = display.percent(first.confidence_level)
    label = "" if name == first.outcome else f"{name}: "
    checks, statuses = rows("diagnostics"), set(coefficients.status)
    caveats = [f"{key}: {text}" for key, text in display.STATUS_CAVEATS.items() if key in statuses]
    parts = [
        f"{label}Change in {first.outcome} when a driver rises by one, "
        f"from {first.n_experiments:,} experiment{'' if first.n_experiments == 1 else 's'}",
        _coefficients(coefficients, level),
        _scenarios(rows("scenario_effects"), level),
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


def _scenarios(rows: pd.DataFrame, level: str) -> str:
    return _table(
        {
            "scenario": list(rows.scenario),
            "effect": list(map(display.number, rows.predicted_effect)),
            f"{level} interval": list(map(display.interval, rows.ci_lower, rows.ci_upper)),
            "extrapolates": ["yes" if flag else "no" for flag in rows.is_extrapolation],
            "status": list(rows.status),
        }
    )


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
