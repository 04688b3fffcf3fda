"""`riv report`: one HTML page from the result tables."""

import argparse
from importlib.util import find_spec
from pathlib import Path

from regularized_iv.errors import InputError

_DBT_FLAGS = ("--project-dir", "--profiles-dir", "--profile", "--target", "--vars")


def add_parser(commands: argparse._SubParsersAction) -> argparse.ArgumentParser:
    summary = "write one self-contained HTML page from the result tables"
    parser = commands.add_parser("report", help=summary, description=summary)
    parser.add_argument(
        "--database",
        type=Path,
        metavar="FILE",
        help="DuckDB file with the results (default: the only .duckdb file in this folder)",
    )
    parser.add_argument("--schema", help="schema of the results, if several hold them")
    parser.add_argument(
        "--output",
        type=Path,
        metavar="FILE",
        default=Path("report.html"),
        help="page to write (default: %(default)s)",
    )
    group = parser.add_argument_group("to read through a dbt project, on any engine")
    for flag in _DBT_FLAGS:
        group.add_argument(flag, dest=flag, metavar="VALUE", help="as for dbt")
    return parser


def run(arguments: argparse.Namespace) -> None:
    if find_spec("plotly") is None:
        raise InputError("The report needs plotly: pip install 'regularized-iv[report]'")
    from regularized_iv.cli.showing import show_results
    from regularized_iv.report import read_results, render_report

    output = arguments.output
    if output.exists() and output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--output would overwrite {output}, which is not an .html file.")
    given = vars(arguments)
    flags = [f"{flag}={given[flag]}" for flag in _DBT_FLAGS if given[flag] is not None]
    names_file = arguments.database or arguments.schema
    if flags and names_file:
        raise InputError("Give --database and --schema for a file, or dbt's flags, but not both.")
    if flags or (not names_file and Path("dbt_project.yml").exists() and not _has_result_file()):
        source, page = "the dbt project", render_report(show_results(flags))
    else:
        database = arguments.database or _only_database()
        source, page = str(database), render_report(read_results(database, arguments.schema))
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(page, encoding="utf-8")
    print(f"Wrote {output} from {source}")


def _has_result_file() -> bool:
    """Reading it needs no write lock, as dbt would, and no time to start."""
    from regularized_iv.report.results import has_results

    found = list(Path().glob("*.duckdb"))
    return len(found) == 1 and has_results(found[0])


def _only_database() -> Path:
    found = sorted(Path().glob("*.duckdb"))
    if len(found) != 1:
        listed = ", ".join(map(str, found)) or "no .duckdb file"
        raise InputError(
            f"This folder holds {listed}. Pass --database with the file that "
            "`dbt run` or `riv fit --database` wrote."
        )
    return found[0]
