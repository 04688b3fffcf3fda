"""Diagnostics of how units reached an analysis. docs/diagnostics.md explains each."""

from collections.abc import Iterator

from regularized_iv.checks.check import Check
from regularized_iv.checks.health import coverage, history
from regularized_iv.checks.health.evidence import Evidence
from regularized_iv.checks.health.history import changing_splits

__all__ = ["Evidence", "changing_splits", "health_checks"]


def health_checks(evidence: Evidence) -> Iterator[Check]:
    project, analysis = evidence.project, evidence.analysis
    if project.is_trial:
        yield history.sampled_run()
    if "arms" in project.inputs and len(evidence.arm_roles):
        yield history.listed_arms(evidence.arm_roles)
    if "effect_estimates" not in project.inputs and len(evidence.arm_stats):
        yield coverage.all_zero_metrics(evidence.zeros, evidence.left_out)
    if "assignments" not in project.inputs:
        return
    yield from history.stored_moments(evidence)
    units = evidence.units
    if units.empty:
        return
    yield from history.changing_split(evidence)
    if analysis.has_columns:
        # Where the split changed, a metric that late units lack is lacking more in one arm.
        yield coverage.attrition(units[~units["experiment_id"].isin(evidence.splits.index)])
        yield coverage.join_coverage(units, project.fills_zeros)
        yield coverage.outcome_timing(evidence.histories)
    if analysis.events:
        used = evidence.histories[evidence.histories["experiment_id"].isin(units["experiment_id"])]
        yield coverage.event_period(used, analysis.events, project.complete_through)
