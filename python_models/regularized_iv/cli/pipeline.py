"""The steps of `riv fit`. All work happens in a temporary folder, so a failure changes nothing."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from regularized_iv import duck
from regularized_iv.cli import printing, project, store
from regularized_iv.cli.reading import Spelling, load_file, wanted_columns
from regularized_iv.cli.settings import INPUT_SCHEMA, Vars, dbt_vars, input_files


def fit_files(arguments: argparse.Namespace) -> None:
    files = input_files(arguments)
    settings = dbt_vars(arguments, files)
    spelling = Spelling(arguments.encoding, arguments.decimal, arguments.date_order)
    if arguments.database:
        store.check_destination(arguments.database)

    def progress(message: str) -> None:
        if not arguments.quiet:
            print(message, file=sys.stderr, flush=True)

    with tempfile.TemporaryDirectory(prefix="riv-") as folder:
        scratch = Path(folder) / "scratch.duckdb"
        _load_inputs(scratch, files, settings, spelling, progress)
        tables = store.KEPT if arguments.database else printing.PRINTED
        project.run_package(scratch, settings, tables, progress)
        with duck.connect() as connection:
            duck.attach(connection, scratch, "scratch", read_only=True)
            connection.execute("use scratch")
            print(printing.summary(connection, settings["riv_analyses"]))
            if arguments.database:
                store.keep_results(connection, arguments.database)
                progress(f"\nThe result tables are in {arguments.database}.")


def _load_inputs(
    scratch: Path,
    files: dict[str, Path],
    settings: Vars,
    spelling: Spelling,
    progress: Callable[[str], None],
) -> None:
    with duck.connect() as connection:
        # DuckDB would otherwise spill into the current folder.
        connection.execute("set temp_directory = ?", [f"{scratch}.tmp"])
        duck.attach(connection, scratch, "scratch", read_only=False)
        connection.execute(f"use scratch; create schema {INPUT_SCHEMA}")
        for name, path in files.items():
            progress(f"Reading {path}")
            wanted = wanted_columns(name, settings)
            load_file(connection, path, f"{INPUT_SCHEMA}.{name}", wanted, spelling)
