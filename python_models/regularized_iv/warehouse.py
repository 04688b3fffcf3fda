"""From the SQL models' tables to the result tables, for every analysis of a dbt project."""

from collections.abc import Callable

import pandas as pd

from regularized_iv import FitResult, InputError, fit
from regularized_iv.buckets import bucket_correlations
from regularized_iv.checks.health import Evidence, changing_splits, health_checks
from regularized_iv.decisions import causal_graph, cycle_checks
from regularized_iv.decisions.scenario_effects import scenario_effects
from regularized_iv.inputs.noise_correlations import INDEPENDENT
from regularized_iv.project import Analysis, Project
from regularized_iv.scenarios import read_scenarios
from regularized_iv.tables import TABLES, dtype, shape

_ARM = ["experiment_id", "arm_id"]


def fit_all(
    settings: pd.DataFrame,
    counts: pd.DataFrame,
    arm_roles: pd.DataFrame,
    histories: pd.DataFrame,
    periods: pd.DataFrame,
    moments: pd.DataFrame,
    correlations: pd.DataFrame,
    tags: pd.DataFrame,
) -> pd.DataFrame:
    """The rows of int_riv__fit: every result table, or one row with the message for bad input."""
    if settings.empty:  # dbt build --empty
        return _stack({})
    project = Project.from_json(settings["settings"].iloc[0])
    tables = [_by_analysis(table) for table in (counts, arm_roles, histories, moments)]
    splits = changing_splits(periods)
    results = []
    parts: dict[str, list[pd.DataFrame]] = {name: [] for name in TABLES if name != "causal_graph"}
    try:
        for analysis in project.analyses:
            name = analysis.name
            own = (rows(name) for rows in tables)
            results.append(_fit(project, analysis, splits, correlations, tags, *own))
        results = _with_cycles(results)
        # Most tables are computed when first read, and can refuse their input only then.
        for result in results:
            name = result.analysis
            for table, frames in parts.items():
                frames.append(getattr(result, table))
    except InputError as error:
        message = f"Analysis {name}: {error}"
        return pd.DataFrame({"result_table": ["error"], "text_message": [message]})
    # A scenario's chain can pass through any analysis.
    scenarios = [read_scenarios(analysis.scenarios) for analysis in project.analyses]
    parts["scenario_effects"] = [scenario_effects(results, scenarios)]
    parts["causal_graph"] = [causal_graph(results, project.confidence_level)]
    parts["exclusions"].append(_exclusions(counts))
    return _stack(parts)


def _with_cycles(results: list[FitResult]) -> list[FitResult]:
    """Chosen drivers can close a cycle, so it is looked for once every analysis is fitted."""
    links = [(result.fit.settings.outcome, result.fit.settings.drivers) for result in results]
    return [
        result.with_checks(cycle_checks(link, links))
        for result, link in zip(results, links, strict=True)
    ]


def _by_analysis(table: pd.DataFrame) -> Callable[[str], pd.DataFrame]:
    rows = table.groupby("analysis").indices
    return lambda name: table.iloc[rows.get(name, [])]


def _fit(
    project: Project,
    analysis: Analysis,
    splits: pd.Series,
    correlations: pd.DataFrame,
    tags: pd.DataFrame,
    counts: pd.DataFrame,
    arm_roles: pd.DataFrame,
    histories: pd.DataFrame,
    moments: pd.DataFrame,
) -> FitResult:
    is_fit, is_predict, is_segment = (
        moments["purpose"] == p for p in ("fit", "predict", "segment")
    )
    is_variance = moments["metric_a"] == moments["metric_b"]
    is_pair = ~is_variance

    def stats(rows: pd.Series) -> pd.DataFrame:
        renamed = moments[rows].rename(columns={"metric_a": "metric", "covariance": "variance"})
        return renamed.merge(arm_roles.drop(columns="analysis"), on=_ARM)

    arm_stats = stats(is_variance & is_fit)
    evidence = Evidence(project, analysis, counts, arm_roles, histories, splits, arm_stats)
    metrics = analysis.metrics + analysis.bucketed
    noise: pd.DataFrame | str | None = None
    if analysis.bucketed and "assignments" in project.inputs:
        noise = bucket_correlations(arm_stats)
        if analysis.candidates:
            # One arm's covariances need not fit together with correlations pooled over all.
            is_pair &= False
    elif analysis.bucketed:
        noise = INDEPENDENT if project.is_noise_independent else correlations
    experiments, segment_stats = _experiments(tags, histories), stats(is_variance & is_segment)
    # An attribute has no rows until some unit has an outcome.
    attributes = {*experiments.columns, *segment_stats["segment_by"].unique()}
    return fit(
        _naming_all(evidence.logged(arm_stats), metrics),
        moments[is_pair & is_fit],
        analysis=analysis.name,
        outcome=analysis.outcome,
        drivers=analysis.drivers,
        candidates=analysis.candidates,
        noise_correlations=noise,
        covariates=analysis.covariates,
        compare_to=analysis.compare_to,
        by=[name for name in analysis.by if name in attributes],
        experiments=experiments,
        segment_stats=evidence.logged(segment_stats),
        segment_covariances=moments[is_pair & is_segment],
        control_arms=project.control_arms,
        l0_loss=analysis.l0_loss,
        confidence_level=project.confidence_level,
        driver_stats=_naming_all(evidence.logged(stats(is_variance & is_predict)), metrics[1:]),
        driver_covariances=moments[is_pair & is_predict],
        input_diagnostics=health_checks(evidence),
        leave_out=dict.fromkeys(evidence.left_out, "all_zero_metric"),
    )


def _experiments(tags: pd.DataFrame, histories: pd.DataFrame) -> pd.DataFrame:
    """A row for each experiment's date, which is else its first exposure's, and for each tag."""
    tags = tags.dropna(subset="experiment_id")
    dates = tags[["experiment_id", "started_at"]].dropna()
    if "first_at" in histories:
        exposed = histories[["experiment_id", "first_at"]].set_axis(dates.columns, axis=1)
        dates = pd.concat([dates, exposed[~exposed["experiment_id"].isin(dates["experiment_id"])]])
    started_at = pd.to_datetime(dates["started_at"].astype(float), unit="us", errors="coerce")
    values = [
        rows[["experiment_id", "segment"]].rename(columns={"segment": name})
        for name, rows in tags[tags["segment_by"] != ""].groupby("segment_by")
    ]
    return pd.concat([dates.assign(started_at=started_at), *values], ignore_index=True)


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
