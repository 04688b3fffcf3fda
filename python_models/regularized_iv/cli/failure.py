"""Why a dbt run failed, for the commands that start one."""

import re
from typing import Any

_NOISE = re.compile(r"$|> |(Compilation|Runtime|Database|Parsing) Error|compiled code at")


def failure_lines(outcome: Any) -> list[str]:
    """dbt's first error, less its headings and its trail of macros. Raises an interrupt again."""
    if isinstance(outcome.exception, KeyboardInterrupt):
        raise outcome.exception
    error = outcome.exception or next(n.message for n in outcome.result if n.status == "error")
    lines = [line.strip() for line in str(error).splitlines()]
    return [line for line in lines if not _NOISE.match(line)] or [repr(error)]
