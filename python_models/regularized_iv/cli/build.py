"""`riv build`: `dbt run`, with this process standing in for the Python model where need be."""

import argparse
import re
from typing import Any

from regularized_iv.errors import InputError

_DESCRIPTION = """\
Builds the package's tables in the dbt project of this folder, on Postgres, Spark or DuckDB.
It takes the flags of `dbt run`, such as --target, --vars, --project-dir and --full-refresh.
Without --select or --selector, it builds the package's models and those that they depend on."""

_SELECTS = re.compile(r"-[sm]|--(select|selector|models?)(=|$)")
_HEADING = re.compile(r"$|(Compilation|Runtime|Database|Parsing) Error")


def add_parser(commands: argparse._SubParsersAction) -> argparse.ArgumentParser:
    summary = "build the tables of a dbt project on Postgres or Spark"
    # No argument can start with NUL, so argparse takes none for an option of its own.
    parser = commands.add_parser("build", help=summary, prefix_chars="\0", add_help=False)
    parser.add_argument("flags", nargs="*")
    return parser


def run(arguments: argparse.Namespace) -> None:
    flags = arguments.flags
    if {"-h", "--help"} & set(flags):
        print(f"usage: riv build [dbt flags]\n\n{_DESCRIPTION}")
        return
    from dbt.cli.main import dbtRunner

    from regularized_iv.cli.handover import answer_request

    if not any(_SELECTS.match(flag) for flag in flags):
        flags = [*flags, "--select", "+package:regularized_iv"]
    command = ["run", "--no-send-anonymous-usage-stats", *flags]
    _check(dbtRunner(callbacks=[answer_request]).invoke(command))


def _check(outcome: Any) -> None:
    if isinstance(outcome.exception, KeyboardInterrupt):
        raise outcome.exception
    if outcome.exception:
        raise InputError(_one_line(str(outcome.exception)))
    if not outcome.success:
        failed = next(result for result in outcome.result if result.status == "error")
        raise InputError(f"{failed.node.name} failed: {_one_line(failed.message)}")
    if not outcome.result:
        raise InputError(
            "No model was selected. Check --select, or add regularized_iv to packages.yml "
            "and run `dbt deps`."
        )


def _one_line(message: str) -> str:
    """The cause, without dbt's headings or the query that an engine may quote after it."""
    lines = (line.strip() for line in message.splitlines())
    return next((line for line in lines if not _HEADING.match(line)), message)
