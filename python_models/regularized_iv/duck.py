"""What `riv fit` and `riv report` share in talking to DuckDB."""

from pathlib import Path

import duckdb

from regularized_iv.errors import InputError

SETTINGS = {"autoinstall_known_extensions": False}


def identifier(*parts: str) -> str:
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def first_line(error: Exception) -> str:
    return str(error).strip().splitlines()[0]


def connect() -> duckdb.DuckDBPyConnection:
    """An in-memory session in UTC, to attach files to."""
    connection = duckdb.connect(config={**SETTINGS})
    connection.execute("set TimeZone = 'UTC'; set enable_progress_bar = false")
    return connection


def attach(
    connection: duckdb.DuckDBPyConnection, path: Path, name: str | None = None, *, read_only: bool
) -> None:
    """With no name, the database takes the file's, which the views in it may refer to."""
    alias = f"as {name}" if name else ""
    # The full path and the type keep DuckDB from taking the name for a service or a CSV file.
    options = f"type duckdb, read_only {read_only}"
    try:
        connection.execute(f"attach {literal(str(path.resolve()))} {alias} ({options})")
    except duckdb.Error as error:
        if "Could not set lock" in str(error):
            raise InputError(f"{path} is open in another program. Close it there first.") from error
        raise InputError(f"Cannot open {path} as a database. {first_line(error)}") from error
