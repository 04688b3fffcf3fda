"""The arms of one analysis: which are complete, and their moments net of covariates."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from regularized_iv.core.contrasts import Contrasts, build_contrasts
from regularized_iv.core.linalg import blocks
from regularized_iv.core.moments import ArmMoments, Flags, Floats, Ints
from regularized_iv.errors import InputError
from regularized_iv.inputs.columns import labels, require_columns
from regularized_iv.inputs.covariances import COVARIANCE_COLUMNS, read_covariances
from regularized_iv.inputs.covariates import adjust
from regularized_iv.inputs.noise_correlations import NoiseCorrelations
from regularized_iv.inputs.shared_controls import find_copies, link_experiments, merge_copies
from regularized_iv.inputs.stats import STATS_COLUMNS, ArmStats, read_stats
from regularized_iv.settings import Settings, check_choices


@dataclass(frozen=True)
class Frames:
    stats: pd.DataFrame  # one analysis's rows
    covariances: pd.DataFrame | None  # not filtered, since a copy may not fit in memory
    analysis: str | None
    left_out: dict[str, str] = field(default_factory=dict)  # whole experiments, and why
    correlations: NoiseCorrelations = field(default_factory=NoiseCorrelations)


@dataclass(frozen=True)
class Sample:
    """The arms that have every metric, and what reading them found."""

    arms: ArmMoments  # adjusted for covariates; each experiment has its copy of a shared control
    covariates: ArmMoments
    copies: Ints  # (A,) equal for copies of one control, else -1
    exclusions: pd.DataFrame
    count_gap: Floats  # for each metric and covariate, the largest share of an arm that lacks it
    variance_kept: Floats | None  # (M,) share left by covariate adjustment, if there was one
    levels: Floats  # (A, M) the arms' means before that adjustment

    def subset(self, keep: Flags) -> "Sample":
        """The experiments whose arms are flagged (A,). What reading found is still the whole's."""
        arms = self.arms.rows(keep)
        experiment, cluster = (pd.factorize(each)[0] for each in (arms.experiment, arms.cluster))
        return replace(
            self,
            arms=replace(arms, experiment=experiment, cluster=cluster),
            covariates=self.covariates.rows(keep),
            copies=self.copies[keep],
            levels=self.levels[keep],
        )

    @cached_property
    def contrasts(self) -> Contrasts:
        """What the estimators see: a shared control counts once."""
        return build_contrasts(self._merged[0])

    @property
    def number(self) -> Ints:
        """(A,): each arm's experiment, as `contrasts` numbers them."""
        return self._merged[1]

    @cached_property
    def experiments(self) -> dict[str, int]:
        """The experiments that give a contrast, and their numbers in `contrasts`."""
        number = self.number
        used = np.isin(number, self.contrasts.experiment)
        return dict(zip(self.arms.experiment_id[used], number[used], strict=True))

    @cached_property
    def _merged(self) -> tuple[ArmMoments, Ints]:
        return merge_copies(self.arms, self.copies)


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


def read_sample(frames: Frames, settings: Settings, *, with_outcome: bool = True) -> Sample:
    """Moments of the drivers, then of the outcome."""
    roles = {"outcome": (settings.outcome,) * with_outcome, "driver": settings.drivers}
    covariates = settings.covariates
    metrics = (*settings.drivers, *roles["outcome"], *covariates)
    stats = read_stats(frames.stats, metrics, settings.control_arms)
    reason = _reasons(stats, roles | {"covariate": covariates})
    whole = np.array([frames.left_out.get(name, "") for name in stats.experiment_id], dtype=str)
    reason = np.where(whole == "", reason, whole)
    exclusions = pd.DataFrame(
        {
            "experiment_id": stats.experiment_id,
            "arm_id": stats.arm_id,
            "reason": reason,
            "n_units": stats.n_units.round(),
        }
    )[reason != ""]
    # An arm with no peer gives no contrast, but unit-level OLS and LIML still use its spread.
    stats = drop_rounding_error(stats.subset(np.isin(reason, ["", "one_arm"])))
    covariance, unknown, supplied = read_covariances(
        frames.covariances, frames.correlations, stats, frames.analysis
    )
    n = stats.n.min(axis=1)
    count_gap = (1 - stats.n / stats.n.max(axis=1, keepdims=True)).max(axis=0, initial=0)
    if count_gap.any():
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
        has_units=stats.has_units,
        unknown=unknown,
        supplied=supplied,
    )
    is_covariate = np.isin(stats.metrics, covariates)
    kept, variance_kept = arms.select(~is_covariate), None
    if covariates and len(n) and not unknown[:, is_covariate].any():
        kept, variance_kept = adjust(arms, kept)
    return Sample(
        arms=kept,
        covariates=arms.select(is_covariate),
        copies=copies,
        exclusions=exclusions,
        count_gap=count_gap,
        variance_kept=variance_kept,
        levels=stats.mean[:, ~is_covariate],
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


def drop_rounding_error(stats: ArmStats) -> ArmStats:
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
