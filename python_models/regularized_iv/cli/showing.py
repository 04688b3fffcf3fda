"""The result tables of a dbt project, on any engine and under any names, through `dbt show`."""

from typing import Any

import pandas as pd

from regularized_iv.cli.failure import failure_lines
from regularized_iv.errors import InputError

_COMMAND = (
    "show",
    "--select=regularized_iv.results",
    "--indirect-selection=empty",
    "--limit=-1",
    "--log-level=none",
    "--no-write-json",
    "--no-send-anonymous-usage-stats",
)


def show_results(flags: list[str]) -> dict[str, pd.DataFrame]:
    """A frame for each table, named without `riv_`. `flags` tell dbt the project and target."""
    from dbt.cli.main import dbtRunner

    outcome: Any = dbtRunner().invoke([*_COMMAND, *flags])
    if not outcome.success:
        raise InputError(
            f"dbt could not read the results: {failure_lines(outcome)[0]}\n"
            "Build them first, and give this command the same --target and --vars."
        )
    if not outcome.result:
        raise InputError("This dbt project does not have regularized_iv. Run `dbt deps`.")
    return {
        shown.node.name.removeprefix("riv_"): pd.DataFrame(
            map(tuple, shown.agate_table.rows),
            columns=[name.lower() for name in shown.agate_table.column_names],
        )
        for shown in outcome.result
    }
