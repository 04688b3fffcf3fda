"""Did units reach the arms as they were meant to?"""

from collections.abc import Iterator

import numpy as np
from scipy.special import gammainc

from regularized_iv.checks.check import INFO, PASS, WARN, Check, few
from regularized_iv.core.linalg import ratio
from regularized_iv.inputs.sample import Sample
from regularized_iv.inputs.splits import FEW_IN_TWO_ARMS, Splits

_STANDS_OUT_LEVEL = 0.01
# In standard errors, which chance exceeds once in 1,000 collections.
_SHARED_MISMATCH = 3.3


def check_splits(splits: Splits | None, sample: Sample) -> Iterator[Check]:
    if splits:
        yield _sample_ratio(splits, sample)
        if not np.isnan(splits.sizes.share_in_two_arms).all():
            yield _multiple_arms(splits)


def _sample_ratio(splits: Splits, sample: Sample) -> Check:
    names = splits.sizes.experiment_ids[splits.reason == "sample_ratio_mismatch"]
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


def _excess_in_controls(splits: Splits, sample: Sample) -> float:
    """Losses too small to show in one experiment add up when they all hit the treatments."""
    arms, sizes, expected = sample.arms, splits.sizes, splits.expected
    used = set(zip(arms.experiment_id[arms.is_control], arms.arm_id[arms.is_control], strict=True))
    names = zip(sizes.experiment_ids[sizes.experiment], sizes.arm_id, strict=True)
    variance = expected * (1 - ratio(expected, sizes.total(expected)[sizes.experiment]))
    is_scored = np.array([name in used for name in names]) & (variance > 0)
    scores = (sizes.size - expected)[is_scored] / np.sqrt(variance[is_scored])
    # Splits that vary by design spread the scores, but favour neither side.
    return float(scores.sum() / np.sqrt(max(len(scores), (scores**2).sum(), 1)))


def _multiple_arms(splits: Splits) -> Check:
    """Too many in those that are used, or more in one than the rate in the others explains."""
    names, size = splits.sizes.experiment_ids, splits.n_all
    share = np.nan_to_num(splits.sizes.largest(splits.sizes.share_in_two_arms))
    overall = share @ size / size.sum()
    message = f"{overall:.1%} of units have no one first arm in an experiment, and are left out."
    left_out = names[splits.reason == "multiple_arms"]
    if len(left_out):
        message += f" So are {len(left_out):,} experiments ({few(left_out)}) that have many."
    is_used = splits.reason == ""
    names, size, share = names[is_used], size[is_used], share[is_used]
    count = share * size
    elsewhere = (count.sum() - count) / (size.sum() - size).clip(1)
    stands_out = len(size) * gammainc(count.clip(1), elsewhere * size) < _STANDS_OUT_LEVEL
    is_high = (share > FEW_IN_TWO_ARMS) & (
        stands_out | (count.sum() > FEW_IN_TWO_ARMS * size.sum())
    )
    if is_high.any():
        worst = names[is_high][np.argsort(-share[is_high], kind="stable")]
        message += f" Up to {share[is_high].max():.1%} are missing from {few(worst)}."
    status = WARN if is_high.any() else INFO if len(left_out) else PASS
    if status != PASS:
        message += " Give riv_assignments an assigned_at that orders each unit's exposures."
    return Check("multiple_arms", None, overall, status, message)
