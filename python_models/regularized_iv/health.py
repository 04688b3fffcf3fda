"""Diagnostics of how units reached an analysis, from its rows of int_riv__counts."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, xlogy

MULTIPLE_ARMS_SHARE = 0.01
ATTRITION_P_VALUE = 0.01
JOIN_COVERAGE = 0.99

Check = tuple[str, float, bool, str]  # name, value, whether it passed, message


def health_checks(
    project: dict[str, Any], analysis: dict[str, Any], counts: pd.DataFrame, arm_stats: pd.DataFrame
) -> pd.DataFrame:
    rows = [
        (name, None, value, "ok" if passed else "warn", message)
        for name, value, passed, message in _checks(project, analysis, counts, arm_stats)
    ]
    return pd.DataFrame(rows, columns=["diagnostic", "driver", "value", "status", "message"])


def _checks(
    project: dict[str, Any], analysis: dict[str, Any], counts: pd.DataFrame, arm_stats: pd.DataFrame
) -> Iterator[Check]:
    inputs = project["inputs"]
    if "planned_share" in inputs.get("arms", {}).get("columns", {}):
        yield _sample_ratio(counts)
    units = counts[counts["is_kept"].astype(bool) & (counts["reason"].fillna("") != "missing_id")]
    if "assignments" not in inputs or units.empty:
        return
    units = units.astype({"n_units": float, "n_without_row": float})
    metrics = {b: project["metrics"][b] for parts in analysis["bases"].values() for b in parts}
    yield _multiple_arms(units)
    if any("column" in metric for metric in metrics.values()):
        yield _attrition(units)
        yield _join_coverage(units, project["missing_units"] == "zero")
        yield _outcome_timing(units)
    if events := [name for name, metric in metrics.items() if "event" in metric]:
        yield _event_coverage(arm_stats[arm_stats["metric"].isin(events)])


def _few(names: pd.Index) -> str:
    return ", ".join(map(str, names[:3])) + (", ..." if len(names) > 3 else "")


def _sample_ratio(counts: pd.DataFrame) -> Check:
    rows = counts[counts["reason"] == "sample_ratio_mismatch"]
    names = pd.Index(rows["experiment_id"].unique()).sort_values()
    message = (
        f"Left out {len(names)} experiment(s) whose arms' sizes do not fit planned_share "
        f"({_few(names)}). Check their assignment and logging."
        if len(names)
        else "Arms' sizes fit planned_share wherever it is given."
    )
    return "sample_ratio_mismatch", len(names), not len(names), message


def _multiple_arms(units: pd.DataFrame) -> Check:
    in_two = units["n_units"].where(units["reason"] == "multiple_arms", 0)
    experiment = units["experiment_id"]
    share = in_two.groupby(experiment).sum() / units["n_units"].groupby(experiment).sum()
    names = share[share > MULTIPLE_ARMS_SHARE].sort_values(ascending=False, kind="stable").index
    message = f"Up to {share.max():.1%} of an experiment's units were in two arms and are left out."
    if len(names):
        message += f" Check how units are assigned in {_few(names)}."
    return "multiple_arms", share.max(), not len(names), message


def _attrition(units: pd.DataFrame) -> Check:
    """Does the share of units without metrics differ by arm, in one experiment or across all?"""
    is_lost = units["reason"].isin(["no_outcomes_row", "missing_metric"])
    mature = units.assign(lost=units["n_units"].where(is_lost, 0))[is_lost | units["reason"].isna()]
    arms = mature.groupby(["experiment_id", "arm_id"])[["lost", "n_units"]].sum()
    totals = arms.groupby(level=0).transform("sum")
    share = totals["lost"] / totals["n_units"]
    arms = arms.assign(share=share)[
        (share > 0) & (share < 1) & (arms["n_units"] < totals["n_units"])
    ]
    if arms.empty:
        return "differential_attrition", 1.0, True, "No arm lacks metrics more than another."
    seen = np.stack([arms["lost"], arms["n_units"] - arms["lost"]])
    expected = np.stack([arms["share"], 1 - arms["share"]]) * arms["n_units"].to_numpy()
    # With few lost units, the likelihood ratio has the truer tail and Pearson's the truer mean.
    ratio = arms.assign(g=2 * xlogy(seen, seen / expected).sum(0)).groupby(level=0)["g"]
    freedom = ratio.size() - 1
    each = pd.Series(chdtrc(freedom, ratio.sum().clip(lower=0)), freedom.index)
    together = chdtrc(freedom.sum(), ((seen - expected) ** 2 / expected).sum())
    p_value = min(2 * len(each) * each.min(), 2 * together, 1.0)
    passed = p_value >= ATTRITION_P_VALUE
    message = (
        "Units lack metrics about as often in every arm."
        if passed
        else f"The share of units that lack metrics differs between arms, most in {each.idxmin()}, "
        "so the units left are not comparable. Fill the metrics, with zero if that is their meaning."
    )
    return "differential_attrition", p_value, passed, message


def _join_coverage(units: pd.DataFrame, fills_zeros: bool) -> Check:
    mature = units[units["reason"].fillna("") != "immature"]
    share = 1 - mature["n_without_row"].sum() / max(mature["n_units"].sum(), 1)
    passed = share > 0 if fills_zeros else share >= JOIN_COVERAGE
    message = f"{share:.1%} of assigned units have a row in riv_outcomes."
    if not passed:
        message += " Check that unit ids are spelt alike in both tables."
    return "join_coverage", share, passed, message


def _outcome_timing(units: pd.DataFrame) -> Check:
    is_shared = bool(units["has_shared_units"].any())
    message = (
        "Units are in several experiments but have one row in riv_outcomes, so outcomes may "
        "predate assignment. Add experiment_id to riv_outcomes, or use riv_events."
        if is_shared
        else "No row of riv_outcomes serves more than one experiment."
    )
    return "outcome_timing", float(is_shared), not is_shared, message


def _event_coverage(stats: pd.DataFrame) -> Check:
    is_seen = (stats["mean"].ne(0) | stats["variance"].gt(0)).groupby(stats["metric"]).any()
    names = is_seen.index[~is_seen.to_numpy(dtype=bool)]
    message = (
        f"No unit has any event for {_few(names)}. Check its window, and that unit ids are "
        "spelt alike in riv_events and riv_assignments."
        if len(names)
        else "No event metric is zero for every unit."
    )
    return "event_coverage", len(names), not len(names), message
