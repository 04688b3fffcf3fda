"""`riv build`: `dbt run`, with this process standing in for the Python model where need be."""

import argparse
import re

from regularized_iv.cli.failure import failure_lines
from regularized_iv.errors import InputError

_DESCRIPTION = """\
Builds the package's tables in the dbt project of this folder, on Postgres, Spark or DuckDB.
It takes the flags of `dbt run`, such as --target, --vars, --project-dir and --full-refresh.
Without --select or --selector, it builds the package's models and none of yours."""

_SELECTS = re.compile(r"-[sm]|--(select|selector|models?)(=|$)")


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
        flags = [*flags, "--select", "package:regularized_iv"]
    command = ["run", "--no-send-anonymous-usage-stats", *flags]
    outcome = dbtRunner(callbacks=[answer_request]).invoke(command)
    if not outcome.success:
        # An engine may quote the whole query after the cause.
        raise InputError(failure_lines(outcome)[0])
    if not outcome.result:
        raise InputError(
            "No model was selected. Check --select, or add regularized_iv to packages.yml "
            "and run `dbt deps`."
        )
