"""Experiments that lost units in a way that depends on the arm, as the arms' sizes show."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import bdtrc, expit, logit, logsumexp, ndtri

from regularized_iv.core.linalg import ratio
from regularized_iv.core.moments import Flags, Floats
from regularized_iv.inputs.sizes import MISMATCH_LEVEL, Sizes, read_sizes

# With no plan, an even split is only a guess, and one experiment must be clearly off it.
_LEVEL_WITH_NO_PLAN = 0.0001
# Where many experiments are off, one with this chance of being like them goes too, if it is this
# many standard errors off itself. A lossy one that stays costs far more than a sound one that goes.
_LIKELY_LOSSY, _LEAST_SCORE = 0.15, 1.5
# Largest arm over smallest. Between these, a split may be an even one that lost units. The buckets
# of a platform's hash can explain less, and 2:1 is a plan.
_EVEN_ENOUGH, _NEAR_EVEN = 1.01, 1.6
# Shares of units seen in two arms. Below the first, no bias matters. Up to the second, the loss
# is taken as blind to the arm for as long as the arms that are left fit their split.
FEW_IN_TWO_ARMS, _MANY_IN_TWO_ARMS = 0.01, 0.05


@dataclass(frozen=True)
class Splits:
    sizes: Sizes
    expected: Floats  # (A,) by the plan or an even split, where either is thought to apply
    n_all: Floats  # (E,) units, those in two arms included
    reason: np.ndarray  # (E,) why an experiment is left out, or an empty string

    @property
    def left_out(self) -> dict[str, str]:
        is_out = self.reason != ""
        return dict(zip(self.sizes.experiment_ids[is_out], self.reason[is_out], strict=True))


def judge_splits(frames: Sequence[pd.DataFrame]) -> Splits | None:
    """From frames shaped like riv_arm_stats. None if they give no arm a size."""
    frames = [frame for frame in frames if len(frame)]
    sizes = read_sizes(frames) if frames else None
    if sizes is None or not (np.isfinite(sizes.n_units) & (sizes.n_units > 0)).any():
        return None
    experiment, total = sizes.experiment, sizes.total(sizes.size)
    has_plan = sizes.total(~np.isnan(sizes.planned)) > 0
    even = ratio(total, sizes.total(~np.isnan(sizes.size)))[experiment] + 0 * sizes.size
    largest, smallest = sizes.largest(sizes.size), -sizes.largest(-sizes.size)
    is_uneven, even_p_value = largest >= _EVEN_ENOUGH * smallest, sizes.p_values(even)
    is_off_even = is_uneven & (even_p_value <= MISMATCH_LEVEL) & ~has_plan
    is_near = (largest < _NEAR_EVEN * smallest) & ~sizes.follows_round_split(is_off_even)
    expected = np.select([has_plan[experiment], is_near[experiment]], [sizes.planned, even], np.nan)

    p_value = sizes.p_values(expected)
    is_even_usual = 2 * is_off_even.sum() < (~has_plan & ~np.isnan(even_p_value)).sum()
    is_tested = (has_plan | (is_even_usual & is_uneven)) & ~np.isnan(p_value)
    is_off = is_tested & (p_value < np.where(has_plan, MISMATCH_LEVEL, _LEVEL_WITH_NO_PLAN))
    is_off[is_tested] |= _among_many(p_value[is_tested], total[is_tested])

    share = np.nan_to_num(sizes.largest(sizes.share_in_two_arms))
    n_all = ratio(sizes.total(sizes.n_units), 1 - share)
    # Dropping m of n units can move an effect by m / sqrt(n) standard errors.
    could_bias = (share > FEW_IN_TWO_ARMS) & (share**2 * n_all > 0.5**2)
    is_thinned = could_bias & ((share > _MANY_IN_TWO_ARMS) | (p_value < 0.05))
    reason = np.select([is_thinned, is_off], ["multiple_arms", "sample_ratio_mismatch"], "")
    return Splits(sizes, expected, n_all, reason)


def _among_many(p_value: Floats, total: Floats) -> Flags:
    """If more experiments are off than chance explains, all that are likely to be.

    A two-groups model (Efron 2008): an experiment is sound, or has lost a share of its units like
    those of the ones that are clearly off.
    """
    is_clear = p_value < MISMATCH_LEVEL
    n_clear = int(is_clear.sum())
    if n_clear < 2 or bdtrc(n_clear - 1, len(p_value), MISMATCH_LEVEL) > MISMATCH_LEVEL:
        return np.zeros_like(is_clear)
    score, root = -ndtri(p_value.clip(1e-300) / 2), np.sqrt(total.clip(1))
    losses = np.quantile((score / root)[is_clear], np.linspace(0.1, 0.9, 5))
    mean = np.outer(root, np.concatenate([losses, -losses]))
    evidence = logsumexp(mean * score[:, None] - mean**2 / 2, axis=1, b=1 / mean.shape[1])
    chance = is_clear.astype(float)
    for _ in range(10):  # EM for the share that is lossy
        chance = expit(logit(chance.mean()) + evidence)
    return is_clear | ((chance > _LIKELY_LOSSY) & (score > _LEAST_SCORE))
