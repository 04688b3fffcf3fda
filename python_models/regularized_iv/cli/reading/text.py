"""From a CSV file to a table of text cells, with no row lost on the way."""

import csv
import glob
import gzip
import re
import shutil
import tempfile
from itertools import islice
from operator import itemgetter
from pathlib import Path

import duckdb

from regularized_iv.cli.reading.columns import Wanted, match_columns, positions
from regularized_iv.duck import literal
from regularized_iv.errors import InputError

SEPARATORS = ",;\t|"
TITLE_LINES = 50
_MACROS = Path(__file__).with_name("cells.sql").read_text(encoding="utf-8")
_WRONG_ENCODING = 'this is not {} text. Save it as "CSV UTF-8", or pass --encoding.'


def path_literal(path: Path) -> str:
    """DuckDB takes a path for a pattern, and `a[1].csv` must not open `a1.csv`."""
    return literal(glob.escape(str(path.resolve())))


def load_cells(
    connection: duckdb.DuckDBPyConnection, path: Path, wanted: list[Wanted], encoding: str
) -> tuple[list[str], str, dict[int, Wanted]]:
    """Creates the table `cells` (c0, c1, ...). Gives the header, separator and used columns."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    # Python's text stream checks a gzip file's checksum and evens out line ends; DuckDB does
    # neither. Bytes that are not text pass through, and matter only in a column that is used.
    with tempfile.TemporaryDirectory(prefix="riv-") as folder:
        body = Path(folder) / "body.csv"
        try:
            with (
                opener(path, "rt", encoding=encoding, errors="surrogateescape") as file,
                body.open("w", encoding="utf-8", errors="surrogateescape") as copy,
            ):
                top = list(islice(file, TITLE_LINES))
                header_line, separator, header = _header(top, wanted)
                copy.writelines(top[header_line:])
                shutil.copyfileobj(file, copy)
        except UnicodeError as error:
            raise InputError(_WRONG_ENCODING.format(encoding)) from error
        if re.search("[\0\udc80-\udcff]", "".join(header).rstrip("\0")):
            raise InputError(_WRONG_ENCODING.format(encoding))
        columns = match_columns(header, wanted)
        fields = {f"c{at}": "varchar" for at in range(len(header))}
        connection.execute(f"""{_MACROS}
            drop table if exists reject_errors; drop table if exists reject_scans;
            create or replace temp table cells as
            select {", ".join(f"tidy(c{at}) as c{at}" for at in columns)}
            from read_csv(
                {path_literal(body)}, auto_detect = false, header = false, columns = {fields},
                delim = {literal(separator)}, quote = '"', escape = '"',
                hive_partitioning = false, store_rejects = true
            )""")
    for line, fault, text in connection.execute(
        "select line, error_type, csv_line from reject_errors "
        r"where regexp_matches(csv_line, '[^\s,;|\x1a]') order by line limit 1"
    ).fetchall():
        if fault == "INVALID ENCODING":
            raise InputError(_WRONG_ENCODING.format(encoding))
        raise InputError(
            f"line {header_line + line} does not fit the header's {len(header)} fields "
            f"({fault.lower()}): {text.strip()[:80]!r}. Fix or remove it; a value that holds "
            f"{separator!r} needs a pair of quotes."
        )
    _drop_fillers(connection, header, list(columns))
    return header, separator, columns


def _header(lines: list[str], wanted: list[Wanted]) -> tuple[int, str, list[str]]:
    """The first line that names the required columns, its separator, and its names.

    DuckDB's sniffer knows no names: it skips rows to fit a guess, and splits `id;Sales, EUR` at
    the comma. A second name tells the header from a title such as `Grouped by,unit_id`.
    """
    found = []
    for separator in SEPARATORS:
        unmarked = (line.lstrip("\ufeff") for line in lines)
        reader = csv.reader(unmarked, delimiter=separator, skipinitialspace=True)
        for names in ([name.strip() for name in row] for row in reader if "".join(row).strip()):
            named = [column for column in wanted if positions(names, column.name)]
            required = sum(bool(column.required_as) for column in named)
            rank = required, min(len(named), 2), -reader.line_num if named else 0, len(names)
            found.append((rank, (reader.line_num, separator, names)))
    if not found:
        raise InputError("the file is empty.")
    return max(found, key=itemgetter(0))[1]


def _drop_fillers(
    connection: duckdb.DuckDBPyConnection, header: list[str], used: list[int]
) -> None:
    """Blank rows hold no data, and nor do the later headers of joined exports."""
    names = [name.lower() for name in header]
    # A byte-order mark in mid-file keeps DuckDB from taking the quotes off the first name.
    known = ", ".join(literal(text) for name in names for text in (name, f'"{name}"'))
    blank = " and ".join(f"c{at} is null" for at in used)
    named = [f"lower(c{at}) in ({known})" for at in used]
    # `case` spares ordinary rows all tests but the first.
    repeated = f"case when {named[0]} then {' and '.join(named)} end"
    query = f"delete from cells where {blank}; delete from cells where {repeated} returning *"
    for row in connection.execute(query).fetchall():
        if [cell.strip('"').lower() for cell in row] != [names[at] for at in used]:
            raise InputError("a second header has the columns in another order. Make them agree.")
