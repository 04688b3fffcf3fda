"""Diagnostics of how units reached an analysis. docs/health.md explains each."""

from collections.abc import Iterator

import pandas as pd

from regularized_iv.checks import Check
from regularized_iv.health import assignment, coverage, definitions
from regularized_iv.health.grading import Settings


def health_checks(
    project: Settings, analysis: Settings, counts: pd.DataFrame, arm_stats: pd.DataFrame
) -> Iterator[Check]:
    """From the project's settings and an analysis's rows of int_riv__counts and riv_arm_stats."""
    inputs = project["inputs"]
    if "arms" in inputs and len(counts):
        yield assignment.listed_arms(counts)
    if "effect_estimates" in inputs:
        return
    if "arms" in inputs and "planned_share" in inputs["arms"]["columns"]:
        yield assignment.sample_ratio(counts)
    if len(arm_stats):
        stats = arm_stats.astype({"n": float, "mean": float, "variance": float})
        yield coverage.all_zero_metrics(stats)
        if caps := definitions.caps_like_quantiles(project, analysis):
            yield definitions.absolute_cap(caps, stats)
    units = counts[counts["is_kept"].astype(bool) & (counts["reason"].fillna("") != "missing_id")]
    if "assignments" in inputs and len(units):
        yield from _unit_checks(project, analysis, units)


def _unit_checks(project: Settings, analysis: Settings, units: pd.DataFrame) -> Iterator[Check]:
    def parts(names: list[str]) -> dict[str, Settings]:
        return {p: project["metrics"][p] for name in names for p in analysis["bases"][name]}

    units = units.astype({"n_units": float, "n_without_row": float})
    yield assignment.multiple_arms(units)
    if any("column" in metric for metric in parts(analysis["metrics"]).values()):
        yield coverage.attrition(units)
        yield coverage.join_coverage(units, project["missing_units"] == "zero")
        yield coverage.outcome_timing(units)
    # A covariate that the log covers only in part removes less noise, but biases nothing.
    measured = parts([analysis["outcome"], *analysis["drivers"]])
    if events := [metric for metric in measured.values() if "event" in metric]:
        yield coverage.event_period(units, events, project)
    if names := [m["event"] for m in parts(analysis["metrics"]).values() if "event" in m]:
        yield definitions.event_dating(names, project)
