"""The sizes of experiments' arms, and how well they fit a split."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from regularized_iv.core.moments import Flags, Floats, Ints, Labels
from regularized_iv.inputs.columns import index_arms, numbers

MISMATCH_LEVEL = 0.001
_COLUMNS = ("n", "n_assigned", "n_planned", "share_in_two_arms")


@dataclass(frozen=True)
class Sizes:
    """A arms, sorted by experiment, of E experiments. What is not given is NaN."""

    experiment_ids: Labels  # (E,)
    experiment: Ints  # (A,)
    arm_id: Labels  # (A,)
    size: Floats  # (A,) the units to test
    planned: Floats  # (A,)
    n_units: Floats  # (A,) at least `size`
    share_in_two_arms: Floats  # (A,) the same for all arms of an experiment

    @cached_property
    def starts(self) -> Ints:
        return np.flatnonzero(np.diff(self.experiment, prepend=-1))

    def total(self, values: Floats | Flags) -> Floats:
        """(E,) sums that skip NaN."""
        return np.bincount(self.experiment, np.where(np.isnan(values), 0, values)).astype(float)

    def largest(self, values: Floats) -> Floats:
        return np.fmax.reduceat(values, self.starts)

    def p_values(self, expected: Floats) -> Floats:
        """(E,) Pearson's test, over the arms that have an expected size; NaN with none to test."""
        size = np.where(np.isnan(expected), np.nan, self.size)
        # A planned arm that got no units has no row, and shows as too few being expected.
        absent = (self.total(size) - self.total(expected)).clip(0).round(6)
        with np.errstate(divide="ignore", invalid="ignore"):
            statistic = self.total((size - expected) ** 2 / expected) + absent
        freedom = self.total(expected > 0) - 1 + (absent > 0)
        return np.where((freedom > 0) | (statistic > 0), chdtrc(freedom.clip(1), statistic), np.nan)

    def follows_round_split(self, among: Flags) -> Flags:
        """(E,) which of `among` follow a split that people choose, such as 60/40 or 34/33/33.

        A lossy experiment can land near such a split by chance. So a split counts only if those
        that are nearest to it also fit it together, by Fisher's method.
        """
        total = self.total(self.size).clip(1)[self.experiment]
        count = np.bincount(self.experiment)[self.experiment]
        place = np.argsort(np.lexsort((-self.size, self.experiment))) - self.starts[self.experiment]
        whole, spare = divmod(100, count)
        # With two arms, 55/45 is more often a loss than a plan.
        steps = (10, np.where(count == 2, 10, 5))
        plans = [step * np.round(100 / step * self.size / total) for step in steps]
        plans += [whole + 1.0 * (place < spare), whole + 1.0 * spare * (place == 0)]
        fits = [self.p_values(total * plan / 100) * (self.total(plan) == 100) for plan in plans]
        p_value = np.nan_to_num(fits).max(axis=0)
        best = np.choose(np.nan_to_num(fits).argmax(axis=0)[self.experiment], plans)
        # The sum of the percentages' squares, beside the largest, tells the splits apart.
        split = np.unique(100 * self.total(best**2) + self.largest(best), return_inverse=True)[1]
        evidence = np.bincount(split, among * -2 * np.log(p_value.clip(MISMATCH_LEVEL)))
        is_followed = chdtrc(2 * np.bincount(split, among).clip(1), evidence) > MISMATCH_LEVEL
        return among & is_followed[split] & (p_value > MISMATCH_LEVEL)


def read_sizes(frames: Sequence[pd.DataFrame]) -> Sizes:
    """From frames shaped like riv_arm_stats. An arm takes the largest of each of its numbers."""
    frame = frames[0] if len(frames) == 1 else pd.concat(frames)
    arm, experiment, experiment_ids, arm_id = index_arms(frame)
    values = np.full((len(_COLUMNS), len(arm_id)), np.nan)
    for row, column in zip(values, _COLUMNS, strict=True):
        if column in frame:
            np.fmax.at(row, arm, numbers(frame[column]))
    n, assigned, planned, share = values
    size = np.where(np.isnan(assigned), n, assigned)
    return Sizes(experiment_ids, experiment, arm_id, size, planned, np.fmax(size, n), share)
