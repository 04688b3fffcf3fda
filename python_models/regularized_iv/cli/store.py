"""`riv fit --database`: copies finished results into the user's DuckDB file."""

from pathlib import Path

import duckdb

from regularized_iv import duck
from regularized_iv.errors import InputError
from regularized_iv.tables import TABLES

KEPT = [f"riv_{name}" for name in (*TABLES, "arm_stats", "arm_covariances", "periods")]


def check_destination(path: Path) -> None:
    """Fails before the work, where `keep_results` would fail after it."""
    if path.exists():
        with duck.connect() as connection:
            duck.attach(connection, path, "kept", read_only=False)
            _earlier_results(connection, path)
    elif not path.parent.is_dir():
        raise InputError(f"--database: there is no folder {path.parent}.")


def keep_results(connection: duckdb.DuckDBPyConnection, path: Path) -> None:
    """Replaces the result tables in one transaction, and touches no other table."""
    duck.attach(connection, path, "kept", read_only=False)
    drops = [f"drop {kind} kept.main.{name}" for name, kind in _earlier_results(connection, path)]
    copies = [f"create table kept.main.{name} as from scratch.main.{name}" for name in KEPT]
    try:
        connection.execute("; ".join(["begin", *drops, *copies, "commit"]))
    except duckdb.Error as error:
        raise InputError(f"Could not write to {path}. {duck.first_line(error)}") from error


def _earlier_results(connection: duckdb.DuckDBPyConnection, path: Path) -> list[tuple[str, str]]:
    """Name and kind of each relation to replace. One that only shares a name is the user's."""
    found = connection.execute(
        """
        select
            lower(table_name),
            if(table_type = 'VIEW', 'view', 'table'),
            bool_or(column_name in ('analysis', 'edge_effect', 'share'))
        from information_schema.tables
        inner join information_schema.columns using (table_catalog, table_schema, table_name)
        where table_catalog = 'kept' and table_schema = 'main' and lower(table_name) in ?
        group by all
        """,
        [KEPT],
    ).fetchall()
    for name, kind, is_result in found:
        if not is_result:
            raise InputError(
                f"{path} has a {kind} {name} that is not a result of this package. "
                "Rename it, or choose another --database."
            )
    return [(name, kind) for name, kind, _ in found]
