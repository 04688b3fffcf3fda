"""A frame shaped like riv_arm_covariances, as one checked matrix per arm."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from regularized_iv.core.correlations import ROUNDING, all_possible, complete, nearest_possible
from regularized_iv.core.linalg import blocks, diagonals, outer
from regularized_iv.core.moments import Flags, Floats, Ints
from regularized_iv.errors import InputError
from regularized_iv.inputs.columns import labels, lookup, numbers, positions
from regularized_iv.inputs.noise_correlations import NoiseCorrelations
from regularized_iv.inputs.stats import ArmStats

COVARIANCE_COLUMNS = ("experiment_id", "arm_id", "metric_a", "metric_b", "covariance")
_CHUNK_ROWS = 500_000
# An arm of this many units counts as much in a pooled correlation as any larger one.
_LARGE_ARM = 100


def read_covariances(
    frame: pd.DataFrame | None,
    correlations: NoiseCorrelations,
    stats: ArmStats,
    analysis: str | None,
) -> tuple[Floats, Flags, Flags]:
    """(A, M, M) covariances, which of them are unknown, and which came from given correlations.

    An unknown covariance holds zero, or if the known ones rule that out, a value that they allow.
    """
    covariance = np.full((*stats.mean.shape, len(stats.metrics)), np.nan)
    supplied = np.zeros(covariance.shape, dtype=bool)
    diagonals(covariance)[:] = stats.variance
    if frame is not None:
        for arm, a, b, value, is_supplied in _entries(frame, stats, analysis):
            _store(covariance, stats, arm, a, b, value)
            supplied[arm, a, b] = supplied[arm, b, a] = is_supplied & (a != b)
    diagonals(covariance)[:] = stats.variance
    unknown = np.empty_like(supplied)
    correlation, is_given = correlations.between(stats.metrics)
    is_all_measured = not (is_given | np.isnan(correlation)).any()
    for rows in blocks(covariance):
        is_missing = np.isnan(covariance[rows])
        if is_all_measured:
            # A small arm's own covariances need not fit together with those pooled over all.
            is_missing |= is_missing.any(axis=(1, 2), keepdims=True)
        made = correlation * outer(np.sqrt(stats.variance[rows]))
        np.copyto(covariance[rows], made, where=is_missing)
        supplied[rows] |= is_missing & is_given
        unknown[rows] = _check_and_fill(covariance, stats, rows)
    return covariance, unknown, supplied


def pool_correlations(frame: pd.DataFrame | None, stats: ArmStats, analysis: str | None) -> Floats:
    """(M, M): each pair's mean correlation in the arms that give it, or NaN."""
    size, sd = len(stats.metrics), np.sqrt(stats.variance)
    total, weights = np.zeros((2, size * size))
    for arm, a, b, value, _ in () if frame is None else _entries(frame, stats, analysis):
        impossible = np.abs(value) > stats.largest_sd[arm, a] * stats.largest_sd[arm, b] * (
            1 + ROUNDING
        )
        if impossible.any():
            row = impossible.argmax()
            raise _impossible_pair(stats, arm[row], a[row], b[row], value[row])
        bound = sd[arm, a] * sd[arm, b]
        weight = np.fmin(stats.n_units[arm], _LARGE_ARM) * (bound > 0)
        correlation = np.divide(value, bound, out=np.zeros(len(arm)), where=bound > 0)
        total += np.bincount(a * size + b, weight * correlation.clip(-1, 1), size * size)
        weights += np.bincount(a * size + b, weight, size * size)
    pooled = (total / np.where(weights > 0, weights, np.nan)).reshape(size, size)
    return np.fmax(pooled, pooled.T)


def _entries(
    frame: pd.DataFrame, stats: ArmStats, analysis: str | None
) -> Iterator[tuple[Ints, Ints, Ints, Floats, Flags]]:
    """The wanted rows, a chunk at a time: the frame can be far larger than the matrices."""
    experiment, experiment_ids = labels(pd.Series(stats.experiment_id, dtype=object))
    arm_name, arm_ids = labels(pd.Series(stats.arm_id, dtype=object))
    experiments, names, metrics = lookup(experiment_ids), lookup(arm_ids), lookup(stats.metrics)
    # The spare slot in each experiment takes the arm names that are not found, coded -1.
    slots = len(names) + 1
    arms = pd.Index(experiment * slots + arm_name)
    has_spread = stats.n_units != 1
    for start in range(0, len(frame), _CHUNK_ROWS):
        chunk = frame.iloc[start : start + _CHUNK_ROWS]
        key = positions(chunk["experiment_id"], experiments) * slots
        arm = arms.get_indexer(pd.Index(key + positions(chunk["arm_id"], names)))
        a, b = positions(chunk["metric_a"], metrics), positions(chunk["metric_b"], metrics)
        value = numbers(chunk["covariance"])
        keep = np.append(has_spread, False)[arm] & (a >= 0) & (b >= 0) & ~np.isnan(value)
        if analysis is not None and "analysis" in chunk:
            keep &= positions(chunk["analysis"], lookup([analysis])) == 0
        is_supplied = np.zeros(len(chunk), dtype=bool)
        if "source" in chunk:
            is_supplied = chunk["source"].isin(["supplied"]).to_numpy()
        yield (
            arm[keep],
            np.minimum(a, b)[keep],
            np.maximum(a, b)[keep],
            value[keep],
            is_supplied[keep],
        )


def _store(covariance: Floats, stats: ArmStats, arm: Ints, a: Ints, b: Ints, value: Floats) -> None:
    def refuse(faulty: Flags, problem: str) -> None:
        if faulty.any():
            row = faulty.argmax()
            raise _pair_error(stats, arm[row], a[row], b[row], problem)

    refuse(np.isinf(value), "an infinite covariance. Correct the metrics.")
    earlier = covariance[arm, a, b]
    covariance[arm, a, b] = value
    stored = covariance[arm, b, a] = covariance[arm, a, b]
    slack = ROUNDING * stats.largest_sd[arm, a] * stats.largest_sd[arm, b]
    refuse(
        (np.abs(earlier - value) > slack) | (np.abs(stored - value) > slack),
        "conflicting covariances. Keep one row for each pair, and variances equal to arm_stats.",
    )


def _check_and_fill(covariance: Floats, stats: ArmStats, rows: slice) -> Flags:
    block = covariance[rows]
    sd = np.sqrt(stats.variance[rows])
    bound = outer(sd)
    impossible = np.abs(block) > outer(stats.largest_sd[rows]) * (1 + ROUNDING)
    if impossible.any():
        arm, a, b = np.argwhere(impossible)[0]
        raise _impossible_pair(stats, rows.start + arm, a, b, block[arm, a, b])
    unknown = np.isnan(block) & (bound > 0)
    np.copyto(block, 0, where=unknown | (bound == 0))
    np.clip(block, -bound, bound, out=block)
    correlation = block / np.where(bound > 0, bound, 1)
    if not all_possible(correlation):
        complete(correlation, unknown)
        _refuse_impossible(correlation, unknown, stats, rows.start)
        block[:] = nearest_possible(correlation) * bound
    return unknown


def _refuse_impossible(correlation: Floats, unknown: Flags, stats: ArmStats, first: int) -> None:
    values, vectors = np.linalg.eigh(correlation)
    # Where only a singular matrix is possible, completion nears it slowly.
    faulty = values[:, 0] < -ROUNDING * np.where(unknown.any(axis=(1, 2)), 10, 1)
    if faulty.any():
        arm = int(faulty.argmax())
        involved = np.sort(np.argsort(-np.abs(vectors[arm, :, 0]))[:3])
        raise InputError(
            f"Metrics {', '.join(repr(stats.metrics[m]) for m in involved)} "
            f"{stats.place(first + arm)} have correlations that are impossible together. "
            "Compute all covariances on the same units, or correct the given correlations."
        )


def _impossible_pair(stats: ArmStats, arm: int, a: int, b: int, covariance: float) -> InputError:
    sd = np.sqrt(stats.variance[arm])
    problem = (
        f"an impossible correlation: covariance {covariance:.4g} with standard "
        f"deviations {sd[a]:.4g} and {sd[b]:.4g}. Correct one of them."
    )
    return _pair_error(stats, arm, a, b, problem)


def _pair_error(stats: ArmStats, arm: int, a: int, b: int, problem: str) -> InputError:
    pair = f"'{stats.metrics[a]}' and '{stats.metrics[b]}'"
    return InputError(f"Metrics {pair} {stats.place(arm)} have {problem}")
