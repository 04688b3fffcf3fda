"""From a CSV file to a table of text cells, with no row lost or split on the way."""

import csv
import gzip
import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import duckdb

from regularized_iv.cli.reading.columns import Wanted, positions
from regularized_iv.duck import literal
from regularized_iv.errors import InputError

SEPARATORS = ",;\t|"
HEADER_SEARCH_LINES = 50
_MACROS = Path(__file__).with_name("cells.sql").read_text(encoding="utf-8")


@dataclass(frozen=True)
class Layout:
    separator: str
    header_line: int
    header: list[str]


def find_layout(path: Path, wanted: list[Wanted], encoding: str) -> Layout:
    """The header is the line, and the separator the one, that names the most wanted columns."""
    opener = gzip.open if path.suffix == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding) as file:
            candidates = [
                Layout(separator, number, _fields(line, separator))
                for number, line in enumerate(islice(file, HEADER_SEARCH_LINES), start=1)
                for separator in SEPARATORS
                if line.strip()
            ]
    except UnicodeError as error:
        raise _wrong_encoding(encoding) from error
    except (csv.Error, EOFError, gzip.BadGzipFile) as error:
        raise InputError(f"this is not a whole CSV or Parquet file ({error}).") from error
    if not candidates:
        raise InputError("the file is empty.")

    def merit(layout: Layout) -> tuple[int, int]:
        named = sum(bool(positions(layout.header, column.name)) for column in wanted)
        return named, sum(map(bool, layout.header))

    return max(candidates, key=merit)


def load_cells(
    connection: duckdb.DuckDBPyConnection,
    source: str,
    layout: Layout,
    cells: list[str],
    encoding: str,
) -> None:
    """Creates the temporary table `cells`. Column c0 is the file's first, and so on."""
    connection.execute(_MACROS)
    connection.execute("drop table if exists reject_errors; drop table if exists reject_scans")
    columns = ", ".join(f"c{at}: 'varchar'" for at in range(len(layout.header)))
    # Nothing is left to DuckDB's sniffer, which may skip rows to make a file fit its guess.
    reader = f"""read_csv(
        {source}, auto_detect = false, header = false, skip = {layout.header_line},
        delim = {literal(layout.separator)}, quote = '"', escape = '"', columns = {{{columns}}},
        encoding = {literal(encoding)}, hive_partitioning = false, store_rejects = true
    )"""
    tidied = ", ".join(f"tidy({cell}) as {cell}" for cell in cells)
    try:
        connection.execute(
            f"create or replace temp table cells as from (select {tidied} from {reader}) "
            f"where coalesce({', '.join(cells)}) is not null"
        )
    except duckdb.InvalidInputException as error:
        if "state machine" not in str(error):
            raise
        raise InputError(
            "the file mixes Windows and Unix line ends, or has a stray quote. Save it again as CSV."
        ) from error
    _check_rejects(connection, layout, encoding)


def _fields(line: str, separator: str) -> list[str]:
    fields = csv.reader([line.lstrip("\ufeff")], delimiter=separator, skipinitialspace=True)
    return [field.strip() for field in next(fields, [])]


def _check_rejects(connection: duckdb.DuckDBPyConnection, layout: Layout, encoding: str) -> None:
    """Stops at the first line that DuckDB set aside, unless there was nothing on it."""
    rejected = connection.execute(
        "select line, error_type, csv_line from reject_errors "
        r"where regexp_matches(csv_line, '[^\s,;|\x1a]') order by line limit 1"
    ).fetchall()
    if not rejected:
        return
    line, fault, text = rejected[0]
    if fault == "INVALID ENCODING":
        raise _wrong_encoding(encoding)
    shown = re.split("[\r\n]", text.strip())[0][:80]
    if fault.endswith("COLUMNS"):
        amount = "more" if fault == "TOO MANY COLUMNS" else "fewer"
        raise InputError(
            f"line {line} has {amount} than the header's {len(layout.header)} fields: {shown!r}. "
            f"Fix or remove the line; a value that holds {layout.separator!r} needs quotes."
        )
    raise InputError(
        f"line {line} is not valid CSV ({fault.lower()}): {shown!r}. Check its quotes."
    )


def _wrong_encoding(encoding: str) -> InputError:
    return InputError(f'this is not {encoding} text. Save it as "CSV UTF-8", or pass --encoding.')
