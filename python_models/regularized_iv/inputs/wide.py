"""The contrasts of all candidates. No array here grows with arms times pairs of metrics."""

from dataclasses import replace

import numpy as np
import pandas as pd

from regularized_iv.core.contrasts import Contrasts
from regularized_iv.core.linalg import group_sums, outer, pseudo_inverse, scales
from regularized_iv.core.moments import Floats, control_means
from regularized_iv.core.variances import moderated_variance
from regularized_iv.core.wide import Wide
from regularized_iv.inputs.covariances import pool_correlations
from regularized_iv.inputs.sample import Frames, drop_rounding_error, read_sample
from regularized_iv.inputs.stats import ArmStats, read_stats
from regularized_iv.settings import Settings

# Enough to tell how far the metrics' units overlap.
_SAMPLED_ARMS = 200


def read_wide(frames: Frames, settings: Settings) -> Wide:
    """An arm needs the outcome, the named drivers and the covariates, but no candidate."""
    needed = replace(settings, drivers=settings.drivers + settings.covariates, covariates=())
    contrasts = read_sample(frames, needed).contrasts
    metrics = (*settings.drivers, *settings.candidates, settings.outcome)
    stats = read_stats(frames.stats, metrics + settings.covariates, settings.control_arms)
    size, arms = len(metrics), contrasts.arms
    if not len(contrasts):
        none, unknown = np.zeros((0, size)), np.full((size, size), np.nan)
        return Wide(metrics, len(settings.drivers), contrasts, none, none, unknown, unknown[0])

    rows = pd.MultiIndex.from_arrays([stats.experiment_id, stats.arm_id]).get_indexer(
        pd.MultiIndex.from_arrays([arms.experiment_id, arms.arm_id])
    )
    stats = drop_rounding_error(stats.subset(rows))
    measured = pool_correlations(frames.covariances, stats, frames.analysis)
    given = frames.correlations.between(stats.metrics)[0]
    correlation = np.where(np.isnan(measured), given, measured) * overlap(stats.n)
    effect, variance = _compare(contrasts, stats)
    variance[:, size - 1] = _outcome_variance(contrasts)
    if settings.covariates and not np.isnan(correlation[size:, variance.any(axis=0)]).any():
        effect, variance, correlation = _adjust(effect, variance, correlation, size)
    return Wide(
        metrics=metrics,
        n_named=len(settings.drivers),
        contrasts=contrasts,
        effect=np.nan_to_num(effect[:, :size]),
        variance=variance[:, :size],
        correlation=correlation[:size, :size],
        control_mean=control_means(arms, stats.mean[:, :size]),
    )


def _compare(contrasts: Contrasts, stats: ArmStats) -> tuple[Floats, Floats]:
    """(K, M) effects and their variances. NaN unless an arm and a peer have the metric."""
    arms, is_present = contrasts.arms, ~np.isnan(stats.mean + stats.variance)
    size = is_present * contrasts.arm_size[:, None]

    def filled(values: Floats) -> Floats:
        """An arm that lacks a metric stands at the mean of the others."""
        total = group_sums(size * np.nan_to_num(values), arms.experiment)
        mean = total / group_sums(size, arms.experiment).clip(1e-300)
        return np.where(is_present, values, mean[arms.experiment])

    spread = pd.DataFrame(stats.variance).mask(stats.has_units & (stats.n == 1))
    of_mean = spread.fillna(spread.median()).fillna(0).to_numpy() / stats.n.clip(1)
    has_peer = group_sums(1.0 * is_present, arms.experiment)[contrasts.experiment] > 1
    absent = np.where(is_present[contrasts.arm] & has_peer, 0, np.nan)
    variance = contrasts.mix(filled(of_mean) * arms.n[:, None]).clip(0)
    return contrasts.compare(filled(stats.mean)) + absent, variance + absent


def _outcome_variance(contrasts: Contrasts) -> Floats:
    """It sets the weights, so is moderated as the estimators' is."""
    outcome = contrasts.select(np.zeros(contrasts.x.shape[1], dtype=bool))
    unit = np.sqrt(outcome.noise_variances().max(axis=0))
    if not unit.any():
        return np.zeros(len(outcome))
    return moderated_variance(outcome.in_units(unit), np.ones((1, 1))).variance * unit**2


def overlap(n: Floats) -> Floats | float:
    """(M, M): means over nested sets of units are less correlated than the units' values."""
    if not (np.nanmax(n, axis=1) > np.nanmin(np.where(n > 0, n, np.nan), axis=1)).any():
        return 1.0
    total, arms = np.zeros((2, n.shape[1], n.shape[1]))
    for root in np.sqrt(np.nan_to_num(n[:: -(-len(n) // _SAMPLED_ARMS)])):
        total += np.minimum.outer(root, root) / np.maximum.outer(root, root).clip(1)
        arms += outer(1.0 * (root > 0))
    return np.where(arms > 0, total / arms.clip(1), 1)


def _adjust(
    effect: Floats, variance: Floats, correlation: Floats, size: int
) -> tuple[Floats, Floats, Floats]:
    """As `covariates.adjust` does, for all but the first `size` metrics, from pooled noise."""
    errors = pd.DataFrame(np.sqrt(variance)).div(
        np.sqrt(variance[:, size - 1]).clip(1e-300), axis=0
    )
    unit = np.nan_to_num(errors.where(errors > 0).median().to_numpy())
    known = np.nan_to_num(correlation[size:]) * outer(1.0 * (unit > 0))[size:]
    slopes = pseudo_inverse(known[:, size:]) @ known
    left = correlation - known.T @ slopes
    effect = effect - effect[:, size:] / np.where(unit > 0, unit, 1)[size:] @ slopes * unit
    return effect, variance * np.diag(left).clip(0), (left / outer(scales(left))).clip(-1, 1)
