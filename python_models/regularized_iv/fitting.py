"""The public entry point."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial

import pandas as pd

from regularized_iv.analysis import fit_analysis
from regularized_iv.checks.check import Check, given_checks
from regularized_iv.checks.sample import check_sample
from regularized_iv.checks.splits import check_splits
from regularized_iv.decisions.scenario_effects import read_what_ifs
from regularized_iv.inputs.columns import labels
from regularized_iv.inputs.drivers import read_drivers
from regularized_iv.inputs.noise_correlations import NoiseCorrelations
from regularized_iv.inputs.rules import read_rule
from regularized_iv.inputs.sample import Frames, read_sample, select
from regularized_iv.inputs.splits import judge_splits
from regularized_iv.inputs.wide import read_wide
from regularized_iv.result import FitResult
from regularized_iv.scenarios import Written
from regularized_iv.segments import checked, read_segments
from regularized_iv.selection import select_drivers
from regularized_iv.settings import ALL, ESTIMATORS, Names, Settings, names


def fit(
    arm_stats: pd.DataFrame,
    arm_covariances: pd.DataFrame | None = None,
    *,
    outcome: str,
    drivers: Names | None = (),
    candidates: Names | None = (),
    noise_correlations: pd.DataFrame | str | None = None,
    estimators: Names | None = None,
    analysis: str | None = None,
    covariates: Names | None = (),
    compare_to: Names | None = (),
    by: Names | None = (),
    experiments: pd.DataFrame | None = None,
    segment_stats: pd.DataFrame | None = None,
    segment_covariances: pd.DataFrame | None = None,
    control_arms: Names | None = None,
    l0_loss: str = "unbiased",
    confidence_level: float = 0.95,
    scenarios: Written | None = None,
    upstream: Iterable[FitResult] = (),
    driver_stats: pd.DataFrame | None = None,
    driver_covariances: pd.DataFrame | None = None,
    input_diagnostics: pd.DataFrame | Iterable[Check | tuple] | None = None,
    leave_out: Mapping[str, str] | None = None,
) -> FitResult:
    """Estimate how much the outcome moves when each driver is moved by one.

    Args:
        arm_stats: One row per arm and metric, shaped like riv_arm_stats.
        arm_covariances: One row per arm and pair of metrics, shaped like riv_arm_covariances.
            A pair with no row is unknown, and the intervals then allow for any value.
        outcome: The metric that the drivers act on.
        drivers: The metrics whose effects are wanted. They are always in the model.
        candidates: Metrics from which to choose further drivers, or "all" for every metric that
            has no other role.
        noise_correlations: For pairs with no covariance: a frame of metric_a, metric_b and
            correlation, or "independent".
        estimators: Which to run; all six by default.
        analysis: Labels the results, and picks the rows if the frames have that column.
        covariates: Metrics measured before assignment, used to cut the noise.
        compare_to: Metrics whose significant rise launches a test today, for `policy_comparison`.
        by: What to split by, for `segment_coefficients`: columns of `experiments`, or values of
            segment_by in `segment_stats`.
        experiments: A row for each experiment_id, with its tags and, to check for drift, its
            started_at.
        segment_stats: Like `arm_stats` for each segment of the units, with the further columns
            segment_by (such as platform) and segment (such as ios). An optional n_matched takes
            the place of n in the test of whether treatment moved the attribute.
        segment_covariances: The covariances of `segment_stats`, with the same further columns.
        control_arms: Names of control arms, in order of preference; the usual ones by default.
        l0_loss: The cross-validation loss of `l0`: unbiased or split_arm.
        confidence_level: Of every interval.
        scenarios: What-ifs, as `{name: {metric: change}}`. A change is a number, or a percentage
            of the metric's mean in the control arms, such as "-50%".
        upstream: Results of other analyses, through which a scenario's changes may reach this one.
        driver_stats: Like `arm_stats`, for experiments in which more units have the drivers than
            the outcome. Only predictions use it.
        driver_covariances: The covariances of `driver_stats`.
        input_diagnostics: Rows of (diagnostic, driver, value, status, message) on the inputs.
            One that warns or fails keeps the answer from being `ok`.
        leave_out: Experiments not to use, as `{experiment_id: reason}`, for `exclusions`.

    Raises:
        InputError: The settings or the data are faulty. The message says how to fix them.
    """
    settings = Settings(
        outcome=outcome,
        drivers=names(drivers),
        covariates=names(covariates),
        estimators=ESTIMATORS if estimators is None else tuple(dict.fromkeys(names(estimators))),
        l0_loss=l0_loss,
        confidence_level=confidence_level,
        control_arms=None if control_arms is None else names(control_arms),
    )
    frames = select(arm_stats, arm_covariances, analysis)
    settings = _with_candidates(settings, candidates, frames)
    settings.check_sizes()
    what_ifs = read_what_ifs(scenarios or {}, settings, list(upstream))
    fuller = None
    if driver_stats is not None:
        fuller = select(driver_stats, driver_covariances, frames.analysis)
    splits = judge_splits([each.stats for each in (frames, fuller) if each])
    given = {str(name): reason for name, reason in (leave_out or {}).items()}
    left_out = (splits.left_out if splits else {}) | given
    correlations = NoiseCorrelations.of(noise_correlations, frames.analysis)
    frames = replace(frames, left_out=left_out, correlations=correlations)
    fuller = fuller and replace(fuller, left_out=left_out, correlations=correlations)
    selection = select_drivers(read_wide(frames, settings)) if settings.candidates else None
    if selection is not None:
        settings = settings.with_drivers(selection.drivers)
    sample = read_sample(frames, settings)
    checks = [
        *given_checks(input_diagnostics),
        *check_splits(splits, sample),
        *check_sample(sample),
    ]
    segments = read_segments(
        names(by), experiments, segment_stats, segment_covariances, frames, sample, settings
    )
    fitted = fit_analysis(sample.contrasts, settings, checks, selection)
    return FitResult(
        analysis=frames.analysis or settings.outcome,
        fit=checked(fitted, sample, segments.dates),
        segments=segments,
        sample=sample,
        read_drivers=partial(read_drivers, frames, fuller, settings),
        read_sample=partial(read_sample, frames),
        scenarios=what_ifs,
        compare_to={m: read_rule(frames, settings, m) for m in names(compare_to) if m != outcome},
    )


def _with_candidates(settings: Settings, candidates: Names | None, frames: Frames) -> Settings:
    """They are sorted, so that their order changes nothing."""
    listed = set(names(candidates))
    if isinstance(candidates, str) and candidates == ALL:
        listed = set(labels(frames.stats["metric"])[1]) - {settings.outcome, *settings.covariates}
    return replace(settings, candidates=tuple(sorted(listed.difference(settings.drivers))))
