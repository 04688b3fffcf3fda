"""From frames shaped like riv_arm_stats and riv_arm_covariances to checked arm moments."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from regularized_iv.errors import InputError
from regularized_iv.inputs.columns import labels, require_columns
from regularized_iv.inputs.controls import find_copies, link_experiments
from regularized_iv.inputs.covariances import COVARIANCE_COLUMNS, read_covariances
from regularized_iv.inputs.covariates import adjust, covariate_slopes
from regularized_iv.inputs.stats import STATS_COLUMNS, ArmStats, read_stats
from regularized_iv.linalg import blocks, diagonals
from regularized_iv.moments import ArmMoments, Floats, Ints
from regularized_iv.settings import check_choices


@dataclass(frozen=True)
class Frames:
    stats: pd.DataFrame  # one analysis's rows
    covariances: pd.DataFrame | None  # not filtered, since a copy may not fit in memory
    analysis: str | None


@dataclass(frozen=True)
class Sample:
    """The arms that have every metric, and what reading them found."""

    arms: ArmMoments  # adjusted for covariates
    copies: Ints  # (A,) equal for copies of one control, else -1
    exclusions: pd.DataFrame
    count_gap: float  # the largest share of an arm's units that lack one of its metrics
    variance_kept: Floats | None  # (M,) share left by covariate adjustment, if there was one


def select(stats: pd.DataFrame, covariances: pd.DataFrame | None, analysis: str | None) -> Frames:
    require_columns(stats, "arm_stats", STATS_COLUMNS)
    if covariances is not None:
        require_columns(covariances, "arm_covariances", COVARIANCE_COLUMNS)
    if stats.empty:
        return Frames(pd.DataFrame(columns=list(STATS_COLUMNS)), None, analysis)
    if "analysis" not in stats:
        return Frames(stats, covariances, analysis)
    codes, found = labels(stats["analysis"])
    if analysis is None and len(found) > 1:
        raise InputError(f"arm_stats holds several analyses: {', '.join(found)}. Set `analysis`.")
    analysis = found[0] if analysis is None else analysis
    check_choices("analysis", [analysis], list(found))
    return Frames(stats[(found == analysis)[codes]], covariances, analysis)


def read_sample(
    frames: Frames, drivers: tuple[str, ...], outcome: str | None, covariates: tuple[str, ...]
) -> Sample:
    """Moments of the drivers, then of the outcome if there is one."""
    roles = {"outcome": () if outcome is None else (outcome,), "driver": drivers}
    stats = read_stats(frames.stats, (*drivers, *roles["outcome"], *covariates))
    reason = _reasons(stats, roles | {"covariate": covariates})
    exclusions = pd.DataFrame(
        {
            "experiment_id": stats.experiment_id,
            "arm_id": stats.arm_id,
            "reason": reason,
            "n_units": stats.n_units.round(),
        }
    )[reason != ""]
    # An arm with no peer gives no contrast, but unit-level OLS and LIML still use its spread.
    stats = _drop_rounding_error(stats.subset(np.isin(reason, ["", "one_arm"])))
    covariance, unknown, supplied = read_covariances(frames.covariances, stats, frames.analysis)
    n = stats.n.min(axis=1)
    count_gap = float(np.nan_to_num(1 - n / stats.n.max(axis=1)).max(initial=0))
    if count_gap:
        _rescale_to_one_count(covariance, stats.n)
    experiment = pd.factorize(stats.experiment_id)[0]
    copies = find_copies(stats, experiment)
    arms = ArmMoments(
        metrics=stats.metrics,
        experiment_id=stats.experiment_id,
        arm_id=stats.arm_id,
        experiment=experiment,
        cluster=link_experiments(experiment, stats.control_group, copies),
        is_control=stats.is_control,
        n=n,
        mean=stats.mean,
        covariance=covariance,
    )
    kept = len(stats.metrics) - len(covariates)
    arms, variance_kept = _without_covariates(arms, kept, not unknown[:, kept:].any())
    unknown, supplied = unknown[:, :kept, :kept], supplied[:, :kept, :kept]
    return Sample(
        arms=replace(
            arms,
            unknown=unknown if unknown.any() else None,
            supplied=supplied if supplied.any() else None,
        ),
        copies=copies,
        exclusions=exclusions,
        count_gap=count_gap,
        variance_kept=variance_kept,
    )


def _reasons(stats: ArmStats, roles: dict[str, tuple[str, ...]]) -> np.ndarray:
    """Why each arm is left out, or an empty string."""
    missing = {
        f"missing_{role}": np.isnan(stats.mean[:, np.isin(stats.metrics, metrics)]).any(axis=1)
        for role, metrics in roles.items()
    }
    missing["missing_variance"] = np.isnan(stats.variance).any(axis=1)
    experiment = pd.factorize(stats.experiment_id)[0]
    is_complete = ~np.any(list(missing.values()), axis=0)
    missing["one_arm"] = np.bincount(experiment, is_complete)[experiment] == 1
    return np.select(list(missing.values()), list(missing), "")


def _drop_rounding_error(stats: ArmStats) -> ArmStats:
    """Make a constant metric exactly so: a difference with no noise would look certain."""
    size = np.abs(stats.mean)
    variance = np.where(np.sqrt(stats.variance) <= 1e-13 * size, 0, stats.variance)
    experiment = pd.factorize(stats.experiment_id)[0]
    first = stats.mean[np.searchsorted(experiment, experiment)]
    is_constant = (variance == 0) & (np.abs(stats.mean - first) <= 1e-11 * size)
    return replace(stats, mean=np.where(is_constant, first, stats.mean), variance=variance)


def _rescale_to_one_count(covariance: Floats, n: Floats) -> None:
    """Keep the covariance of the means when each arm is given the least n of its metrics."""
    for rows in blocks(covariance):
        larger = np.maximum(n[rows, :, None], n[rows, None, :])
        covariance[rows] *= n[rows].min(axis=1)[:, None, None] / larger


def _without_covariates(
    arms: ArmMoments, kept: int, can_adjust: bool
) -> tuple[ArmMoments, Floats | None]:
    if kept == len(arms.metrics) or not (can_adjust and len(arms.n)):
        covariance = np.ascontiguousarray(arms.covariance[:, :kept, :kept])
        metrics, mean = arms.metrics[:kept], arms.mean[:, :kept]
        return replace(arms, metrics=metrics, mean=mean, covariance=covariance), None
    adjusted = adjust(arms, covariate_slopes(arms, len(arms.metrics) - kept))
    weight = np.nan_to_num(arms.n - 1, nan=1.0)
    before = weight @ diagonals(arms.covariance)[:, :kept]
    return adjusted, weight @ diagonals(adjusted.covariance) / np.where(before > 0, before, 1)
