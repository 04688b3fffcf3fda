"""`riv report`: one HTML page from the result tables."""

import argparse
from importlib.util import find_spec
from pathlib import Path

from regularized_iv.errors import InputError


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
    return parser


def run(arguments: argparse.Namespace) -> None:
    if find_spec("plotly") is None:
        raise InputError("The report needs plotly: pip install 'regularized-iv[report]'")
    from regularized_iv.report import read_results, render_report

    output = arguments.output
    if output.exists() and output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--output would overwrite {output}, which is not an .html file.")
    results = read_results(arguments.database or _only_database(), arguments.schema)
    page = render_report(results)
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(page, encoding="utf-8")
    print(f"Wrote {output}")


def _only_database() -> Path:
    found = sorted(Path().glob("*.duckdb"))
    if len(found) != 1:
        listed = ", ".join(map(str, found)) or "no .duckdb file"
        raise InputError(
            f"This folder holds {listed}. Pass --database with the file that "
            "`dbt run` or `riv fit --database` wrote."
        )
    return found[0]
