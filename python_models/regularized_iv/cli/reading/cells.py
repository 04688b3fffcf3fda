"""From text cells to typed values.

Numbers and dates have two readings each. A file gets the reading that fits all its cells. If
both fit and they disagree on some cell, the user has to choose.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import duckdb

from regularized_iv.cli.inputs import Kind
from regularized_iv.cli.reading.columns import Wanted
from regularized_iv.errors import InputError

# SQL over the macros in cells.sql. Here and in every condition, @ stands for the cell.
READINGS: dict[Kind, dict[str, str]] = {
    "boolean": {"words": "as_boolean(@)"},
    "number": {"point": "as_number(@, '.', ',')", "comma": "as_number(@, ',', '.')"},
    "time": {"dmy": "as_time(@, 'dmy')", "mdy": "as_time(@, 'mdy')"},
}
_EXPECTED = {
    "boolean": "true or false",
    "number": "a plain number",
    "time": "a date or time such as 2024-01-31 or 2024-01-31 13:45:00",
}
# Cells that two readings can differ on. A file with none is spared the second reading.
_OPEN_TO_DOUBT = {
    "boolean": "false",
    "number": "contains(@, '.') or contains(@, ',')",
    "time": "not @ glob '[0-9][0-9][0-9]*'",
}
_AS_TEXT = "Export the file again, with that column as text."

# Describes the first cell, among the columns at those positions, that meets a condition.
First = Callable[[Iterable[int], str], str | None]


@dataclass(frozen=True)
class Spelling:
    encoding: str = "utf-8"
    decimal: str | None = None
    date_order: str | None = None


def typed_columns(
    connection: duckdb.DuckDBPyConnection,
    columns: dict[int, Wanted],
    separator: str,
    spelling: Spelling,
) -> dict[int, str]:
    """SQL for the value of each column of the table `cells`."""

    def first(among: Iterable[int], condition: str) -> str | None:
        for at in among:
            query = f"select rowid + 1, @ from cells where {condition} limit 1"
            for row, text in connection.execute(query.replace("@", f"c{at}")).fetchall():
                return (
                    f"{repr(text[:60]) if text else 'a cell'} ({columns[at].name}, data row {row})"
                )
        return None

    groups: dict[Kind, list[int]] = {}
    for at, column in columns.items():
        groups.setdefault(_settle_kind(first, at, column.kind), []).append(at)
    choices = {"number": spelling.decimal, "time": spelling.date_order}
    # Whoever separates fields by commas, and never puts one in a number, writes decimal points.
    if separator == "," and not first(groups.get("number", []), "contains(@, ',')"):
        choices["number"] = spelling.decimal or "point"

    groups.pop("unused", None)
    typed = {}
    for kind, group in groups.items():
        reading = _reading(first, group, kind, choices.get(kind)) if kind in READINGS else None
        for at in group:
            value = reading or _id(first, at, kind)
            # The package counts a whole day where it gets dates, so midnights alone become dates.
            if kind == "time" and not first([at], f"contains(@, ':') and {value} != {value}::date"):
                value += "::date"
            typed[at] = value.replace("@", f"c{at}")
    return typed


def _misfit(reading: str) -> str:
    return f"case when {reading} is null then not is_missing(@) end"


def _reading(first: First, group: list[int], kind: Kind, choice: str | None) -> str:
    names = sorted(READINGS[kind], key=lambda name: name != choice)
    one, other = READINGS[kind][names[0]], READINGS[kind][names[-1]]
    against_one = first(group, _misfit(one))
    if not against_one and (choice or not first(group, _OPEN_TO_DOUBT[kind])):
        return one
    against_other = first(group, _misfit(other))
    if against_one and against_other:
        if cell := first(group, _misfit(f"coalesce({one}, {other})")):
            raise InputError(f"{cell} is not {_EXPECTED[kind]}. Correct it or leave it empty.")
        raise InputError(
            f"{against_one} and {against_other} are written in two ways "
            f"({names[-1]} and {names[0]}). Use one of them throughout the file."
        )
    if not (against_one or against_other) and (cell := first(group, f"{one} != {other}")):
        flag = "--decimal" if kind == "number" else "--date-order"
        raise InputError(
            f"{cell} can be read in two ways. Pass {flag} {names[0]} or {flag} {names[-1]}."
        )
    return other if against_one else one


def _settle_kind(first: First, at: int, kind: Kind) -> Kind:
    if kind == "snapshot":
        return "time" if first([at], r"regexp_matches(@, '\D')") else "number"
    if kind == "candidate":
        # One faulty cell must not take a metric out of the running in silence.
        number = f"coalesce({', '.join(READINGS['number'].values())})"
        is_mostly = f"(select 2 * count({number}) > countif(not is_missing(@)) from cells)"
        return "number" if first([at], is_mostly) else "unused"
    if kind != "tag":
        return kind
    for candidate, readings in READINGS.items():
        reading = f"coalesce({', '.join(readings.values())})"
        # One date makes a tag a date: as text, 01/02/2024 would sort wrongly in silence.
        if first([at], f"{reading} is not null") and (
            candidate == "time" or not first([at], f"{_misfit(reading)} or @ glob '0[0-9]*'")
        ):
            return candidate
    return "label"


def _id(first: First, at: int, kind: Kind) -> str:
    """Text, or for units integers, which join faster, where they spell every id: never 007."""
    if kind == "unit" and not first([at], "try_cast(@ as bigint)::varchar is distinct from @"):
        return "@::bigint"
    if kind == "key" and (cell := first([at], "@ is null")):
        raise InputError(
            f"{cell} is empty. Fill it in, or remove the row if it is a total or a note."
        )
    # Such an id would match nothing in the other files, and its unit would look inactive.
    if kind == "unit" and (cell := first([at], "is_formatted_number(@)")):
        raise InputError(f"{cell} is an id that was formatted as a number. {_AS_TEXT}")
    if cell := first([at], "is_rounded_number(@)"):
        raise InputError(f"{cell} is an id that a spreadsheet has rounded. {_AS_TEXT}")
    return r"if(@ in ('NULL', 'null', 'NA', '#N/A', '\N'), null, @)" if kind == "unit" else "@"
