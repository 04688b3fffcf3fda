"""From text cells to typed values.

Numbers and dates have two readings each. A file gets the reading that fits all its cells. If
both fit and they disagree on some cell, the user has to choose.
"""

from dataclasses import dataclass

import duckdb

from regularized_iv.cli.inputs import Kind
from regularized_iv.cli.reading.columns import Wanted
from regularized_iv.duck import literal
from regularized_iv.errors import InputError

# SQL over the macros in cells.sql; {0} is the cell.
READINGS: dict[Kind, dict[str, str]] = {
    "boolean": {"words": "as_boolean({0})"},
    "number": {"point": "as_number({0}, '.', ',')", "comma": "as_number({0}, ',', '.')"},
    "time": {"dmy": "as_time({0}, 'dmy')", "mdy": "as_time({0}, 'mdy')"},
}
_EXPECTED = {
    "boolean": "true or false",
    "number": "a plain number",
    "time": "a date or time such as 2024-01-31 or 2024-01-31 13:45:00",
}
_OPTIONS = {"number": "--decimal", "time": "--date-order"}
# Where the two readings of a kind can differ at all.
_OPEN_TO_DOUBT = {"boolean": "^$", "number": "[.,]", "time": r"^\d\d?[-/]\d"}

_ROUNDED_ID = r"\d([.,]\d+)?E\+\d+|\d[.,]\d+e\+\d+"
_FORMATTED_ID = r"\d+[.,]00?|\d{1,3}((,\d{3})+|(\.\d{3}){1,2})"


@dataclass(frozen=True)
class Spelling:
    encoding: str = "utf-8"
    decimal: str | None = None
    date_order: str | None = None


def typed_columns(
    connection: duckdb.DuckDBPyConnection,
    columns: dict[str, Wanted],
    separator: str,
    spelling: Spelling,
) -> dict[str, str]:
    """SQL for the value of each column of the table `cells`."""
    table = _Cells(connection, columns)
    kinds = {cell: _settle_kind(table, cell) for cell in columns}
    groups = {kind: [cell for cell in kinds if kinds[cell] == kind] for kind in kinds.values()}
    choices = {"number": spelling.decimal, "time": spelling.date_order}
    # Whoever separates fields by commas, and never puts one in a number, writes decimal points.
    if separator == "," and not table.first(groups.get("number", []), "contains({0}, ',')"):
        choices["number"] = spelling.decimal or "point"

    typed: dict[str, str] = {}
    for kind, cells in groups.items():
        if kind in READINGS:
            reading = _choose_reading(table, cells, kind, choices.get(kind))
            typed |= {cell: reading.format(cell) for cell in cells}
    typed |= {cell: _date_or_timestamp(table, cell, typed[cell]) for cell in groups.get("time", [])}
    typed |= {cell: _label(table, cell) for cell in groups.get("label", [])}
    if empty := table.first(groups.get("key", []), "{0} is null"):
        raise InputError(
            f"{empty} is empty. Fill it in, or remove the row if it is a total or a note."
        )
    typed |= {cell: _label(table, cell) for cell in groups.get("key", [])}
    typed |= {cell: _unit_id(table, cell) for cell in groups.get("unit", [])}
    return typed


@dataclass(frozen=True)
class _Cells:
    connection: duckdb.DuckDBPyConnection
    columns: dict[str, Wanted]

    def first(self, cells: list[str], condition: str) -> str | None:
        """Describes the first cell that meets the condition, in which {0} is the cell."""
        for cell in cells:
            query = f"select rowid + 1, {cell} from cells where {condition.replace('{0}', cell)}"
            for row, text in self.connection.execute(f"{query} limit 1").fetchall():
                shown = repr(text[:60]) if text else "a cell"
                return f"{shown} ({self.columns[cell].name}, data row {row})"
        return None

    def misfit(self, cells: list[str], reading: str) -> str | None:
        return self.first(cells, f"case when {reading} is null then not is_missing({{0}}) end")


def _choose_reading(table: _Cells, cells: list[str], kind: Kind, choice: str | None) -> str:
    names = sorted(READINGS[kind], key=lambda name: name != choice)
    first, last = READINGS[kind][names[0]], READINGS[kind][names[-1]]
    against_first = table.misfit(cells, first)
    if not against_first and (choice or not table.first(cells, _matches(_OPEN_TO_DOUBT[kind]))):
        return first
    against_last = table.misfit(cells, last)
    if against_first and against_last:
        if unreadable := table.misfit(cells, f"coalesce({first}, {last})"):
            raise InputError(
                f"{unreadable} is not {_EXPECTED[kind]}. Correct it or leave it empty."
            )
        raise InputError(
            f"{against_first} and {against_last} are written in two ways "
            f"({names[-1]} and {names[0]}). Use one of them throughout the file."
        )
    if against_first or against_last:
        return last if against_first else first
    if doubtful := table.first(cells, f"{first} != {last}"):
        options = " or ".join(f"{_OPTIONS[kind]} {name}" for name in names)
        raise InputError(f"{doubtful} can be read in two ways. Pass {options}.")
    return first


def _matches(pattern: str) -> str:
    return f"regexp_matches({{0}}, {literal(pattern)})"


def _settle_kind(table: _Cells, cell: str) -> Kind:
    kind = table.columns[cell].kind
    if kind == "snapshot":
        return "time" if table.first([cell], _matches(r"\D")) else "number"
    return _tag_kind(table, cell) if kind == "tag" else kind


def _tag_kind(table: _Cells, cell: str) -> Kind:
    """One date makes a tag a date: compared as text, 01/02/2024 would sort wrongly in silence."""
    for kind, readings in READINGS.items():
        reading = f"coalesce({', '.join(readings.values())})"
        fits_some = table.first([cell], f"{reading} is not null")
        fits_all = not table.misfit([cell], reading) and not table.first([cell], _matches(r"^0\d"))
        if fits_some and (fits_all or kind == "time"):
            return kind
    return "label"


def _date_or_timestamp(table: _Cells, cell: str, value: str) -> str:
    """The package counts a whole day where it gets dates, so midnights alone become dates."""
    has_time = table.first([cell], f"contains({cell}, ':') and {value} != {value}::date")
    return value if has_time else f"{value}::date"


def _label(table: _Cells, cell: str) -> str:
    if rounded := table.first(
        [cell], f"contains({cell}, '+') and {_matches(f'^({_ROUNDED_ID})$')}"
    ):
        raise InputError(
            f"{rounded} is an id that a spreadsheet has rounded. Export the file again, "
            "with that column as text."
        )
    return cell


def _unit_id(table: _Cells, cell: str) -> str:
    """Integers, which join faster, where they spell every id exactly: never for 007."""
    integer = f"try_cast({cell} as bigint)"
    if not table.first([cell], f"{integer}::varchar is distinct from {cell}"):
        return integer
    # Such an id would match nothing in the other files, and its unit would look inactive.
    if formatted := table.first([cell], _matches(f"^({_FORMATTED_ID})$")):
        raise InputError(
            f"{formatted} is an id that was formatted as a number. Export the file again, "
            "with that column as text or as plain integers."
        )
    return f"if({_label(table, cell)} in ('NULL', 'null', 'NA', '#N/A', '\\N'), null, {cell})"
