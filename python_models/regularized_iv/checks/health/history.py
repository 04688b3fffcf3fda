"""What happened to the experiments, and what the reduction did about it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from regularized_iv.checks.check import FAIL, INFO, Check, few, graded
from regularized_iv.checks.health.evidence import Evidence


def sampled_run() -> Check:
    message = (
        "These results come from a run with --sample or --empty, which cuts off units and their "
        "events. Run all the package's models again without it."
    )
    return Check("sampled_run", None, 1, FAIL, message)


def listed_arms(arm_roles: pd.DataFrame) -> Check:
    """A row of riv_arms that matches nothing would drop its control or its plan in silence."""
    is_absent = arm_roles["is_absent"].astype(bool)
    names = arm_roles["experiment_id"][is_absent].drop_duplicates().sort_values()
    is_used = bool(arm_roles["is_any_listed"].any())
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


def changing_splits(periods: pd.DataFrame) -> pd.Series:
    """For each experiment in riv_periods, when its split changed most; NaT if no time says."""
    changes = {name: _largest_change(rows) for name, rows in periods.groupby("experiment_id")}
    return pd.Series(changes, dtype="datetime64[us]")


def _largest_change(periods: pd.DataFrame) -> pd.Timestamp | None:
    """The cut with the largest cumulative sum of deviations from the overall split (Page 1955)."""
    period, starts = pd.factorize(pd.to_datetime(periods["started_at"]), sort=True)
    if len(starts) < 2:
        return None
    arm, arms = pd.factorize(periods["arm_id"])
    counts = np.zeros((len(starts) + 1, len(arms)))  # untimed units go in the last row
    counts[period, arm] = periods["n_units"]
    so_far = counts[:-1].cumsum(axis=0)
    deviation = so_far - np.outer(so_far.sum(axis=1), so_far[-1] / so_far[-1].sum())
    return starts[np.abs(deviation[:-1]).max(axis=1).round(6).argmax() + 1]


def changing_split(evidence: Evidence) -> Iterator[Check]:
    """Reported only when found."""
    changes = evidence.splits[evidence.splits.index.isin(evidence.units["experiment_id"])]
    if len(changes):
        named = (
            f"{name}{'' if pd.isna(at) else f' on {at.date()}'}" for name, at in changes.items()
        )
        message = (
            f"The split changed in {len(changes):,} experiments ({few(named, 5)}), so their arms "
            "are compared only within periods. riv_periods has each period's split."
        )
        yield Check("changing_split", None, len(changes), INFO, message)


def stored_moments(evidence: Evidence) -> Iterator[Check]:
    """Reported only when found."""
    counts, histories = evidence.counts, evidence.histories
    left_out = counts["experiment_id"][counts["reason"] == "source_rows_deleted"]
    kept = histories["experiment_id"][histories["is_only_copy"].astype(bool)]
    kept = kept[kept.isin(evidence.units["experiment_id"])]
    found = {
        "only_stored": (kept, "Their stored moments are used. Unmark one to use the rows left."),
        "source_rows_deleted": (
            left_out,
            "Their stored moments were made with other settings or metrics, so they are left out. "
            "Restore the rows, or the settings that they were stored with.",
        ),
    }
    for name, (ids, done) in found.items():
        if count := ids.nunique():
            lost = f"{count:,} final experiments ({few(sorted(ids))}) have lost rows in the inputs."
            yield Check(name, None, count, INFO, f"{lost} {done}")
