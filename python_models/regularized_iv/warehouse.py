"""From the SQL models' tables to the result tables, for every analysis of a dbt project."""

import json
from typing import Any

import pandas as pd

from regularized_iv import FitResult, InputError, fit
from regularized_iv.decisions import causal_graph, cycle_checks
from regularized_iv.health import health_checks
from regularized_iv.tables import TABLES, dtype, shape

Settings = dict[str, Any]


def fit_all(
    settings: pd.DataFrame,
    counts: pd.DataFrame,
    arm_stats: pd.DataFrame,
    arm_covariances: pd.DataFrame,
    driver_moments: pd.DataFrame,
) -> pd.DataFrame:
    """The rows of int_riv__fit: every result table, or one row with the message for bad input."""
    if settings.empty:  # dbt build --empty
        return _stack({})
    project = json.loads(settings["settings"].iloc[0])
    results = []
    for analysis in project["analyses"]:
        tables = (counts, arm_stats, arm_covariances, driver_moments)
        try:
            results.append(_fit(project, analysis, *(_rows(t, analysis["name"]) for t in tables)))
        except InputError as error:
            message = f"Analysis {analysis['name']}: {error}"
            return pd.DataFrame({"result_table": ["error"], "text_message": [message]})
    graph, _ = causal_graph(results, project["confidence_level"])
    parts = {name: [getattr(r, name) for r in results] for name in TABLES if name != "causal_graph"}
    parts["causal_graph"] = [graph]
    parts["exclusions"].append(_exclusions(counts))
    return _stack(parts)


def _rows(table: pd.DataFrame, analysis: str) -> pd.DataFrame:
    is_own = table["analysis"] == analysis
    return table if is_own.all() else table[is_own]


def _fit(
    project: Settings,
    analysis: Settings,
    counts: pd.DataFrame,
    arm_stats: pd.DataFrame,
    arm_covariances: pd.DataFrame,
    driver_moments: pd.DataFrame,
) -> FitResult:
    is_variance = driver_moments["metric_a"] == driver_moments["metric_b"]
    as_stats = {"metric_a": "metric", "covariance": "variance"}
    driver_stats = driver_moments[is_variance].rename(columns=as_stats)
    links = [(other["outcome"], other["drivers"]) for other in project["analyses"]]
    cycles = cycle_checks((analysis["outcome"], analysis["drivers"]), links)
    return fit(
        _naming_all(arm_stats, analysis["metrics"]),
        arm_covariances,
        analysis=analysis["name"],
        outcome=analysis["outcome"],
        drivers=analysis["drivers"],
        covariates=analysis["covariates"],
        l0_loss=analysis["l0_loss"],
        scenarios=analysis["scenarios"],
        confidence_level=project["confidence_level"],
        driver_stats=_naming_all(driver_stats, analysis["metrics"][1:]),
        driver_covariances=driver_moments[~is_variance],
        input_diagnostics=[*health_checks(project, analysis, counts, arm_stats), *cycles],
    )


def _naming_all(stats: pd.DataFrame, metrics: list[str]) -> pd.DataFrame:
    """`fit` takes a metric with no row for a misspelling. Here it is one that no arm has yet."""
    present = set(stats["metric"].unique())
    empty = [stats.head(1).assign(metric=name, n=0) for name in metrics if name not in present]
    return pd.concat([stats, *empty], ignore_index=True) if empty else stats


def _exclusions(counts: pd.DataFrame) -> pd.DataFrame:
    keys = ["analysis", "experiment_id", "arm_id", "reason"]
    left_out = counts[counts["reason"].notna()].groupby(keys, dropna=False)
    return left_out["n_units"].sum(min_count=1).reset_index()


def _stack(parts: dict[str, list[pd.DataFrame]]) -> pd.DataFrame:
    """A dbt model is one table. Text columns get a prefix, as `effect` is text in only one."""
    frames = []
    for name, columns in TABLES.items():
        prefixed = {c: f"text_{c}" for c in columns if dtype(name, c) == "string"}
        for part in parts.get(name, [pd.DataFrame()]):
            frame = shape(name, part).rename(columns=prefixed)
            frames.append(frame.assign(result_table=f"riv_{name}"))
    return pd.concat(frames, ignore_index=True).astype({"result_table": "string"})
