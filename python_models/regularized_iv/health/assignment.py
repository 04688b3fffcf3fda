"""Were units randomized as planned?"""

import pandas as pd
from scipy.special import gammainc

from regularized_iv.checks.check import Check, few
from regularized_iv.health.grading import graded

MULTIPLE_ARMS_SHARE = 0.01
STANDS_OUT_P_VALUE = 0.01


def listed_arms(counts: pd.DataFrame) -> Check:
    """A row of riv_arms that matches nothing would drop its control or its plan in silence."""
    is_unmatched = counts["has_absent_arm"].astype(bool) & counts["is_kept"].astype(bool)
    names = counts["experiment_id"][is_unmatched].drop_duplicates().sort_values()
    is_used = bool(counts["is_listed"].any())
    if len(names):
        message = f"riv_arms lists arms that the data lacks, in {few(names)}. Check their ids."
    elif not is_used:
        message = (
            "riv_arms gives no arm in the data an is_control, planned_share or control_group_id. "
            "Check its ids and its columns' names."
        )
    else:
        message = "The arms in riv_arms match the data."
    return graded("listed_arms", len(names), is_used and names.empty, message)


def sample_ratio(counts: pd.DataFrame) -> Check:
    rows = counts[counts["reason"] == "sample_ratio_mismatch"]
    names = rows["experiment_id"].drop_duplicates().sort_values()
    message = (
        f"Left out {len(names)} experiment(s) whose arms' sizes do not fit planned_share "
        f"({few(names)}). Check their assignment and logging."
        if len(names)
        else "Arms' sizes fit planned_share wherever it is given."
    )
    return graded("sample_ratio_mismatch", len(names), names.empty, message)


def multiple_arms(units: pd.DataFrame) -> Check:
    """Too many overall, or more in an experiment than the rate in the others explains."""
    in_two = units["n_units"].where(units["reason"] == "multiple_arms", 0)
    count, size = (n.groupby(units["experiment_id"]).sum() for n in (in_two, units["n_units"]))
    overall = count.sum() / size.sum()
    elsewhere = (count.sum() - count) / (size.sum() - size).clip(lower=1)
    poisson_tail = gammainc(count.clip(lower=1), elsewhere * size)
    is_beyond_chance = len(size) * poisson_tail < STANDS_OUT_P_VALUE
    share = (count / size)[is_beyond_chance | (overall > MULTIPLE_ARMS_SHARE)]
    worst = share[share > MULTIPLE_ARMS_SHARE].sort_values(ascending=False, kind="stable")
    message = f"{overall:.1%} of units were in two arms of an experiment and are left out of it."
    if len(worst):
        message += f" Check assignment in {few(worst.index)}, where up to {worst.max():.1%} were."
    return graded("multiple_arms", overall, worst.empty, message)
