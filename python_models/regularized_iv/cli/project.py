"""Runs the dbt package from a temporary project, beside the DuckDB file that holds the inputs."""

import os
import re
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import yaml

from regularized_iv import duck
from regularized_iv.cli.failure import failure_lines
from regularized_iv.cli.path import project_folder
from regularized_iv.cli.settings import Vars, tag_names, with_flags
from regularized_iv.errors import InputError

_DBT_FLAGS = (
    "--log-level=none",
    "--log-level-file=none",
    "--no-send-anonymous-usage-stats",
    "--no-write-json",
    "--no-partial-parse",
    "--no-use-colors",
)


def run_package(
    database: Path, settings: Vars, tables: Iterable[str], progress: Callable[[str], None]
) -> None:
    """Builds `tables` and what they need."""
    progress("Starting dbt")
    from dbt.adapters.duckdb.connections import DuckDBConnectionManager
    from dbt.cli.main import dbtRunner

    folder = database.parent
    _write_project(folder, database)
    # These belong to the user's own projects, and could send this run to their folders.
    for name in [name for name in os.environ if name.startswith("DBT_")]:
        del os.environ[name]

    def report(event: Any) -> None:
        if event.info.name == "LogStartLine":
            step = event.data
            progress(f"[{step.index}/{step.total}] {step.node_info.node_name}")

    command = ["run", f"--project-dir={folder}", f"--profiles-dir={folder}", *_DBT_FLAGS]
    command += ["--select", *(f"+{table}" for table in tables)]
    run = dbtRunner(callbacks=[report]).invoke([*command, "--vars", yaml.safe_dump(settings)])
    DuckDBConnectionManager.close_all_connections()
    if not run.success:
        raise InputError(_failure(run, settings))


def _failure(run: Any, settings: Vars) -> str:
    text = with_flags("\n".join(failure_lines(run)[:2]))
    # The only SQL that the user wrote is the likely cause of an error in DuckDB's own words.
    if tag_names(settings) and re.match("(Binder|Parser|Conversion|Catalog) Error", text):
        return f"Check the `where` condition. {text}"
    return text


def _write_project(folder: Path, database: Path) -> None:
    output = {"type": "duckdb", "path": str(database), "config_options": duck.SETTINGS}
    files = {
        "dbt_project.yml": {"name": "riv_fit", "profile": "riv_fit"},
        "profiles.yml": {"riv_fit": {"target": "files", "outputs": {"files": output}}},
    }
    for name, content in files.items():
        (folder / name).write_text(yaml.safe_dump(content), encoding="utf-8")

    # A copy does what `dbt deps` would, less the demo and the tests, which take time to parse.
    source, package = project_folder(), folder / "dbt_packages" / "regularized_iv"
    skipped = shutil.ignore_patterns("demo", "regularized_iv", "__pycache__")
    for name in ("macros", "models", "python_models"):
        shutil.copytree(source / name, package / name, ignore=skipped)
    shutil.copy(source / "dbt_project.yml", package)
