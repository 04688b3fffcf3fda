"""`riv fit`: the dbt package on CSV or Parquet files."""

import argparse
import gc
from pathlib import Path

from regularized_iv.cli.inputs import INPUTS, flag

EXAMPLE = (
    "example: riv fit --assignments exposures.csv --outcomes users.parquet "
    "--outcome active_days --drivers spam_seen,clicks"
)


def add_parser(commands: argparse._SubParsersAction) -> argparse.ArgumentParser:
    summary = "run the dbt package on CSV or Parquet files and print the coefficients"
    parser = commands.add_parser(
        "fit",
        help=summary,
        description=summary,
        epilog=EXAMPLE,
        usage="%(prog)s INPUT FILES --outcome METRIC (--drivers A,B | --candidates all) [options]",
    )
    _add_inputs(parser.add_argument_group("input files ([ ] marks optional columns)"))
    _add_analysis(parser.add_argument_group("analysis"))
    _add_settings(parser.add_argument_group("settings"))
    _add_spelling(parser.add_argument_group("CSV files"))
    parser.add_argument(
        "--database",
        type=Path,
        metavar="FILE",
        help="keep the result tables in this DuckDB file, new or existing",
    )
    parser.add_argument("--quiet", action="store_true", help="show no progress")
    return parser


def run(arguments: argparse.Namespace) -> None:
    # Starting dbt makes millions of objects that all stay alive, so collecting is wasted time.
    gc.set_threshold(200_000)
    from regularized_iv.cli.pipeline import fit_files

    fit_files(arguments)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _add_inputs(group: argparse._ArgumentGroup) -> None:
    for name, spec in INPUTS.items():
        columns = ", ".join([*spec.required, *(f"[{column}]" for column in spec.optional)])
        group.add_argument(flag(name), metavar="FILE", help=f"{spec.summary}: {columns}")


def _add_analysis(group: argparse._ArgumentGroup) -> None:
    group.add_argument("--outcome", metavar="METRIC", help="the metric to explain")
    for name, summary in (
        ("--drivers", "the metrics whose effects you want"),
        ("--candidates", "metrics that may be drivers, to choose among; or `all`"),
        ("--except", "metrics to leave out of the candidates"),
        ("--compare-to", "metrics on which teams launch today, to compare with the proxy"),
        ("--covariates", "metrics measured before assignment, to narrow the intervals"),
        ("--by", "columns of the assignments, outcomes or experiments to give slopes by"),
    ):
        group.add_argument(name, type=_names, action="extend", metavar="A,B", help=summary)
    group.add_argument("--where", metavar="SQL", help="a condition on experiment_id and the tags")
    group.add_argument("--name", help="the analysis's name in the results (default: the outcome)")


def _add_settings(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="[INPUT.]COLUMN=YOURS",
        help="your name for a column, such as assignments.arm_id=variant; repeatable",
    )
    group.add_argument(
        "--metric",
        action="append",
        default=[],
        metavar="NAME=YAML",
        help="define a metric, such as 'click_rate={ratio: [clicks, views]}'; repeatable",
    )
    group.add_argument(
        "--missing-units",
        choices=["zero", "exclude"],
        help="what to do with assigned units that have no outcomes row",
    )
    group.add_argument(
        "--data-complete-through",
        metavar="DATE",
        help="the last day (or the instant) that the events cover in full",
    )
    group.add_argument(
        "--window-days",
        type=float,
        metavar="DAYS",
        help="the length of the window of every event metric that names none",
    )
    group.add_argument(
        "--control-arms",
        type=_names,
        metavar="A,B",
        help="names of control arms, in order of preference (default: the usual ones)",
    )
    group.add_argument("--confidence-level", type=float, metavar="LEVEL", help="default: 0.95")
    group.add_argument(
        "--settings",
        type=Path,
        metavar="FILE",
        help="YAML file of riv_ vars, such as riv_analyses and riv_scenarios; flags override it",
    )


def _add_spelling(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--decimal",
        choices=["point", "comma"],
        help="the decimal mark, where a file's numbers (1.234) leave it open",
    )
    group.add_argument(
        "--date-order",
        choices=["dmy", "mdy"],
        help="day or month first, where a file's dates (01/02/2024) leave it open",
    )
    group.add_argument(
        "--encoding",
        choices=["utf-8", "utf-16", "cp1252", "latin-1"],
        default="utf-8",
        help="default: utf-8",
    )
