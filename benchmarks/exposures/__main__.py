"""Prints a Markdown table. The arguments are the number of draws, then any kinds to run alone.

All draws of a kind go through the SQL in one dbt run. Each is then fitted from riv_arm_stats.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.exposures.simulate import KINDS, SLOPE, Kind, simulate
from benchmarks.speed.data import Warehouse, connect
from benchmarks.speed.measure import Project
from regularized_iv import fit

PER_DRAW = 1_000_000  # room for a draw's ids


def answers(project: Project, kind: Kind, draws: int) -> pd.DataFrame:
    with connect(project.database) as connection:
        connection.execute("drop table if exists raw.log")
        for seed in range(draws):
            log = simulate(kind, seed)
            log[["experiment_id", "unit_id"]] += seed * PER_DRAW
            connection.register("draw", log)
            connection.execute(
                f"{'insert into raw.log' if seed else 'create table raw.log as'} from draw"
            )
        connection.execute(
            "create or replace table raw.outcomes as select distinct unit_id, x, y from raw.log"
        )
    analysis = {"name": "a", "outcome": "y", "drivers": ["x"]}
    project.moments(
        {"riv_assignments": "raw.log", "riv_outcomes": "raw.outcomes", "riv_analyses": [analysis]}
    )
    with connect(project.database) as connection:
        stats, pairs, periods = (
            connection.sql(
                f"select *, experiment_id::bigint // {PER_DRAW} as draw from {name}"
            ).df()
            for name in ("riv_arm_stats", "riv_arm_covariances", "riv_periods")
        )
    rows = []
    for seed in range(draws):
        own = [table[table["draw"] == seed] for table in (stats, pairs, periods)]
        result = fit(own[0], own[1], outcome="y", drivers="x", estimators="adaptive")
        rows.append(result.coefficients.assign(n_split=own[2]["experiment_id"].nunique()))
    return pd.concat(rows, ignore_index=True)


def main(draws: int, names: list[str]) -> None:
    print("| Log | Covers | Width over clean | `ok` | `ok` and misses | Split | Left out |")
    print("|---" * 7 + "|")
    with TemporaryDirectory() as folder:
        project = Project(Path(folder), Warehouse(10, 10, experiments=1))
        clean = answers(project, KINDS["clean"], draws)
        for name in names:
            found = clean if name == "clean" else answers(project, KINDS[name], draws)
            covers = ~((found["ci_lower"] > SLOPE) | (found["ci_upper"] < SLOPE))
            width = (found["ci_upper"] - found["ci_lower"]) / (
                clean["ci_upper"] - clean["ci_lower"]
            )
            is_ok, total = found["status"] == "ok", simulate(Kind(), 0)["experiment_id"].nunique()
            print(
                f"| {name} | {covers.mean():.0%} | {width.median():.2f} | {is_ok.mean():.0%} "
                f"| {(is_ok & ~covers).mean():.0%} | {found['n_split'].mean() / total:.2%} "
                f"| {1 - found['n_experiments'].mean() / total:.2%} |",
                flush=True,
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100, sys.argv[2:] or list(KINDS))
