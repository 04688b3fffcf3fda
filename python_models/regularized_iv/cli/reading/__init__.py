"""CSV and Parquet files as typed DuckDB relations that the dbt package can read."""

import csv
import gzip
import zlib
from pathlib import Path

import duckdb

from regularized_iv.cli.reading.cells import Spelling, typed_columns
from regularized_iv.cli.reading.columns import Wanted, match_columns, wanted_columns
from regularized_iv.cli.reading.text import load_cells, path_literal
from regularized_iv.duck import first_line, identifier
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
    try:
        if signature in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            raise InputError("this is a workbook or an archive. Save the table as CSV or Parquet.")
        if signature == b"PAR1":
            source = f"read_parquet({path_literal(path)}, hive_partitioning = false)"
            header = connection.sql(f"from {source}").columns
            columns = match_columns(header, wanted)
            form, values = "view", {at: identifier(name) for at, name in enumerate(header)}
        else:
            header, separator, columns = load_cells(connection, path, wanted, spelling.encoding)
            form, source = "table", "cells"
            values = typed_columns(connection, columns, separator, spelling)
        names = dict(enumerate(header)) | {at: column.name for at, column in columns.items()}
        # A CSV file's unused columns are NULL: free, and the package can list them in a message.
        select = ", ".join(
            f"{values.get(at, 'null::varchar')} as {identifier(name)}"
            for at, name in names.items()
            if name
        )
        connection.execute(f"create {form} {relation} as select {select} from {source}")
        connection.execute("drop table if exists temp.cells")
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path}: the gzip file is damaged ({error}). Fetch it again.") from error
    except (InputError, csv.Error, duckdb.Error) as error:
        raise InputError(f"{path}: {first_line(error)}") from error
