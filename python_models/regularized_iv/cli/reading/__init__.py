"""CSV and Parquet files as typed DuckDB relations that the dbt package can read."""

import glob
from pathlib import Path

import duckdb

from regularized_iv.cli.reading.cells import Spelling, typed_columns
from regularized_iv.cli.reading.columns import Wanted, match_columns, wanted_columns
from regularized_iv.cli.reading.text import find_layout, load_cells
from regularized_iv.duck import first_line, identifier, literal
from regularized_iv.errors import InputError

__all__ = ["Spelling", "load_file", "wanted_columns"]


def load_file(
    connection: duckdb.DuckDBPyConnection,
    path: Path,
    relation: str,
    wanted: list[Wanted],
    spelling: Spelling,
) -> None:
    """Creates `relation` from the file: a view of Parquet, or a table of a CSV file's values."""
    with path.open("rb") as file:
        signature = file.read(4)
    # DuckDB takes a path for a pattern, and `a[1].csv` must not open `a1.csv`.
    source = literal(glob.escape(str(path.resolve())))
    try:
        if signature in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            raise InputError("this is a workbook or an archive. Save the table as CSV or Parquet.")
        if signature == b"PAR1":
            _view_parquet(connection, source, relation, wanted)
        else:
            _load_csv(connection, path, source, relation, wanted, spelling)
    except (InputError, duckdb.Error) as error:
        raise InputError(f"{path}: {first_line(error)}") from error


def _view_parquet(
    connection: duckdb.DuckDBPyConnection, source: str, relation: str, wanted: list[Wanted]
) -> None:
    reader = f"read_parquet({source}, hive_partitioning = false)"
    header = connection.sql(f"from {reader}").columns
    renamed = {at: column.name for at, column in match_columns(header, wanted).items()}
    select = ", ".join(
        f"{identifier(name)} as {identifier(renamed.get(at, name))}"
        for at, name in enumerate(header)
    )
    connection.execute(f"create view {relation} as select {select} from {reader}")


def _load_csv(
    connection: duckdb.DuckDBPyConnection,
    path: Path,
    source: str,
    relation: str,
    wanted: list[Wanted],
    spelling: Spelling,
) -> None:
    layout = find_layout(path, wanted, spelling.encoding)
    columns = match_columns(layout.header, wanted)
    cells = {f"c{at}": column for at, column in columns.items()}
    load_cells(connection, source, layout, list(cells), spelling.encoding)
    typed = typed_columns(connection, cells, layout.separator, spelling)
    select = [f"{typed[cell]} as {identifier(column.name)}" for cell, column in cells.items()]
    # Unused columns cost nothing this way, and the package can still list them in a message.
    unused = [name for at, name in enumerate(layout.header) if name and at not in columns]
    select += [f"null::varchar as {identifier(name)}" for name in unused]
    connection.execute(f"create table {relation} as select {', '.join(select)} from cells")
    connection.execute("drop table cells")
