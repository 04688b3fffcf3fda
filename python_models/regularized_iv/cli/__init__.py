"""The `riv` command. Each subcommand imports its libraries when it runs, so --help is instant."""

import argparse
import io
import sys
from collections.abc import Sequence
from typing import NoReturn

from regularized_iv.cli import build, fit, path, report
from regularized_iv.errors import InputError

COMMANDS = (fit, build, report, path)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """One line, where argparse would print a screenful of usage first."""
        self.exit(2, f"{self.prog}: {message}. See `{self.prog} --help`.\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="riv", description="Causal effects of driver metrics on an outcome, from A/B tests."
    )
    commands = parser.add_subparsers(title="commands", dest="command", required=True)
    for command in COMMANDS:
        command.add_parser(commands).set_defaults(run=command.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    # A name that the terminal cannot show must not cost the user the results.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments.run(arguments)
    except (InputError, OSError) as error:
        print(f"riv {arguments.command}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(f"riv {arguments.command}: interrupted.", file=sys.stderr)
        return 130
    return 0
