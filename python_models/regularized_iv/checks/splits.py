"""Did units reach the arms as they were meant to?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import gammainc

from regularized_iv.checks.check import INFO, PASS, WARN, Check, few
from regularized_iv.inputs.sample import Sample
from regularized_iv.inputs.splits import FEW_IN_TWO_ARMS

_STANDS_OUT_LEVEL = 0.01
# In standard errors, which chance exceeds once in 1,000 collections.
_SHARED_MISMATCH = 3.3


def check_splits(splits: pd.DataFrame, sample: Sample) -> Iterator[Check]:
    """`splits` is from `judge_splits`."""
    if splits["size"].notna().any():
        yield _sample_ratio(splits, sample)
    if splits["share_in_two_arms"].notna().any():
        yield _multiple_arms(splits.groupby(level=0).first())


def _sample_ratio(splits: pd.DataFrame, sample: Sample) -> Check:
    names = splits.index[splits["reason"] == "sample_ratio_mismatch"].unique(level=0)
    excess = _excess_in_controls(splits, sample)
    is_shared, found = abs(excess) > _SHARED_MISMATCH, []
    if is_shared:
        found.append(
            f"Across the experiments, controls have {'more' if excess > 0 else 'fewer'} units than "
            "their planned or even split gives, so exposures may be lost."
        )
    if len(names):
        found.append(
            f"Left out {len(names):,} experiments ({few(names)}) whose arms' sizes do not fit "
            "their planned or even split, as when a treatment loses exposures."
        )
    advice = "Check their logging or, where a split was meant, give its planned_share in riv_arms."
    message = " ".join([*found, advice]) if found else "No experiment is clearly off its split."
    status = WARN if is_shared else INFO if found else PASS
    return Check("sample_ratio_mismatch", None, len(names), status, message)


def _excess_in_controls(splits: pd.DataFrame, sample: Sample) -> float:
    """Losses too small to show in one experiment add up when they all hit the treatments."""
    arms = sample.arms
    controls = pd.MultiIndex.from_arrays([arms.experiment_id, arms.arm_id])[arms.is_control]
    total = splits["expected"].groupby(level=0).transform("sum")
    variance = splits["expected"] * (1 - splits["expected"] / total)
    rows = splits.assign(variance=variance)[splits.index.isin(controls) & (variance > 0)]
    scores = (rows["size"] - rows["expected"]) / rows["variance"] ** 0.5
    # Splits that vary by design spread the scores, but favour neither side.
    return float(scores.sum() / np.sqrt(max(len(scores), (scores**2).sum(), 1)))


def _multiple_arms(experiments: pd.DataFrame) -> Check:
    """Too many in those that are used, or more in one than the rate in the others explains."""
    size = experiments["n_all"]
    count = size * experiments["share_in_two_arms"].fillna(0)
    overall = count.sum() / size.sum()
    message = f"{overall:.1%} of units have no one first arm in an experiment, and are left out."
    left_out = experiments.index[experiments["reason"] == "multiple_arms"]
    if len(left_out):
        message += f" So are {len(left_out):,} experiments ({few(left_out)}) that have many."
    is_used = experiments["reason"] == ""
    count, size = count[is_used], size[is_used]
    elsewhere = (count.sum() - count) / (size.sum() - size).clip(lower=1)
    is_beyond_chance = (
        len(size) * gammainc(count.clip(lower=1), elsewhere * size) < _STANDS_OUT_LEVEL
    )
    share = (count / size)[is_beyond_chance | (count.sum() > FEW_IN_TWO_ARMS * size.sum())]
    worst = share[share > FEW_IN_TWO_ARMS].sort_values(ascending=False, kind="stable")
    if len(worst):
        message += f" Up to {worst.max():.1%} are missing from {few(worst.index)}."
    status = WARN if len(worst) else INFO if len(left_out) else PASS
    if status != PASS:
        message += " Give riv_assignments an assigned_at that orders each unit's exposures."
    return Check("multiple_arms", None, overall, status, message)
