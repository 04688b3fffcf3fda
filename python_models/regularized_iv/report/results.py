"""Reads the result tables from a DuckDB file, and never writes to it."""

from pathlib import Path

import duckdb

from regularized_iv import duck
from regularized_iv.errors import InputError
from regularized_iv.report.source import REPORT_TABLES, Results


def read_results(database: Path, schema: str | None = None) -> Results:
    if not database.is_file():
        raise InputError(f"--database: there is no file {database}.")
    with duck.connect() as connection:
        duck.attach(connection, database, read_only=True)
        place = _find_schema(connection, database, schema)
        try:
            return {
                name: connection.table(duck.identifier(*place, f"riv_{name}")).df()
                for name in REPORT_TABLES
            }
        except duckdb.Error as error:
            raise InputError(
                f"The results in {database} are incomplete. Build them again with `dbt run`.\n"
                + duck.first_line(error)
            ) from error


def has_results(database: Path) -> bool:
    """Whether it has every table under the package's own name."""
    with duck.connect() as connection:
        duck.attach(connection, database, read_only=True)
        return all(_places(connection, name) for name in REPORT_TABLES)


def _places(connection: duckdb.DuckDBPyConnection, name: str) -> list[tuple[str, str]]:
    return connection.execute(
        "select table_catalog, table_schema from information_schema.tables "
        "where table_name = ? order by table_schema",
        [f"riv_{name}"],
    ).fetchall()


def _find_schema(
    connection: duckdb.DuckDBPyConnection, database: Path, schema: str | None
) -> tuple[str, str]:
    places = _places(connection, "coefficients")
    if not places:
        raise InputError(
            f"{database} holds no results: no table is named riv_coefficients. "
            "Run `dbt run` or `riv fit --database` first."
        )
    chosen = [place for place in places if schema is None or place[1].lower() == schema.lower()]
    if len(chosen) != 1:
        names = ", ".join(name for _, name in places)
        raise InputError(
            f"Pass --schema with one of those that hold results in {database}: {names}."
        )
    return chosen[0]
