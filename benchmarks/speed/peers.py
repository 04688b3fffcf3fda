"""What users would run without this package: `python peers.py NAME DATABASE` prints its seconds.

Each clock starts after the imports, and for the in-memory tools after the rows are loaded.
"""

import sys
import time
from collections.abc import Callable
from itertools import combinations_with_replacement

import duckdb
import numpy as np
import pandas as pd

Job = Callable[[], object]


def hand_written(connection: duckdb.DuckDBPyConnection) -> Job:
    """row_number to de-duplicate, a join, and covar_samp for each pair of metrics."""
    tables = {name for (name,) in connection.sql("show tables from raw").fetchall()}
    if "events" in tables:
        events = connection.sql("select distinct event from raw.events").fetchall()
        metrics = [name for (name,) in events]
        totals = [f"coalesce(sum(value) filter (event = '{m}'), 0) as {m}" for m in metrics]
        units = f"""
            select experiment_id, arm_id, first.unit_id, {", ".join(totals)}
            from first left join raw.events
                on first.unit_id = events.unit_id
                and occurred_at >= assigned_at and occurred_at < assigned_at + interval 28 days
            group by all"""
    else:
        columns = connection.table("raw.outcomes").columns
        metrics = [name for name in columns if not name.endswith("_id")]
        units = "select * from first natural join raw.outcomes"
    moments = [f"avg({m})" for m in metrics]
    moments += [f"covar_samp({a}, {b})" for a, b in combinations_with_replacement(metrics, 2)]
    query = f"""
        with first as (
            select * from raw.assignments
            qualify row_number() over (partition by experiment_id, unit_id order by assigned_at) = 1
        )
        select experiment_id, arm_id, count(*), {", ".join(moments)} from ({units}) group by all"""
    return lambda: connection.execute(f"create temp table moments as {query}")


def _rows(connection: duckdb.DuckDBPyConnection) -> pd.DataFrame:
    """With each treated arm as a level of `treated`, the instruments beside experiment effects."""
    return connection.sql("""
        select distinct *, if(arm_id = 'control', '', experiment_id::text) as treated
        from raw.assignments join raw.outcomes using (unit_id)""").df()


def pyfixest_tsls(connection: duckdb.DuckDBPyConnection) -> Job:
    import pyfixest

    rows = _rows(connection)
    return lambda: pyfixest.feols("m0 ~ 1 | experiment_id | m1 ~ C(treated)", rows)


def ivmodels_tsls(connection: duckdb.DuckDBPyConnection) -> Job:
    import ivmodels

    rows = _rows(connection)

    def job() -> object:
        arms = pd.get_dummies(rows["treated"], drop_first=True, dtype=float)
        columns = pd.concat([rows[["m0", "m1"]], arms], axis=1)
        within = np.asarray(columns - columns.groupby(rows["experiment_id"]).transform("mean"))
        model = ivmodels.KClass("tsls", fit_intercept=False)
        return model.fit(X=within[:, 1:2], y=within[:, 0], Z=within[:, 2:])

    return job


def our_fit(connection: duckdb.DuckDBPyConnection) -> Job:
    """From the same rows in memory: moments by pandas, then all six estimators."""
    from regularized_iv import fit

    rows = _rows(connection)

    def job() -> object:
        arms = rows.groupby(["experiment_id", "arm_id"])[["m0", "m1"]]
        parts = {"n": arms.count(), "mean": arms.mean(), "variance": arms.var()}
        stats = pd.concat(parts, axis=1, names=[None, "metric"]).stack().reset_index()
        pairs = arms.cov().xs("m0", level=2)["m1"].reset_index(name="covariance")
        return fit(stats, pairs.assign(metric_a="m0", metric_b="m1"), outcome="m0", drivers=["m1"])

    return job


JOBS = {job.__name__: job for job in (hand_written, pyfixest_tsls, ivmodels_tsls, our_fit)}

if __name__ == "__main__":
    config = {"autoinstall_known_extensions": False}
    timed = JOBS[sys.argv[1]](duckdb.connect(sys.argv[2], read_only=True, config={**config}))
    start = time.perf_counter()
    timed()
    print(f"\n{time.perf_counter() - start}")
