"""Did every unit's metrics arrive?"""

import numpy as np
import pandas as pd
from scipy.special import chdtrc, xlogy

from regularized_iv.checks.check import Check, few, graded, wide_chi_square_tail
from regularized_iv.project import EventMetric

ATTRITION_P_VALUE = 0.01
JOIN_COVERAGE = 0.99
EXPECTED_NONZERO_UNITS = 20
EVENTS_TO_JUDGE_A_LOG = 30
DAY = 86_400e6  # microseconds


def attrition(units: pd.DataFrame) -> Check:
    """Does the share of units without metrics differ by arm, in one experiment or across all?"""
    is_lost = units["reason"].isin(["no_outcomes_row", "missing_metric"])
    mature = units.assign(lost=units["n_units"].where(is_lost, 0))[is_lost | units["reason"].isna()]
    arms = mature.groupby(["experiment_id", "arm_id"])[["lost", "n_units"]].sum()
    totals = arms.groupby(level=0).transform("sum")
    arms = arms.assign(share=totals["lost"] / totals["n_units"], total=totals["n_units"])
    arms = arms.query("0 < share < 1 and n_units < total")
    if arms.empty:
        return graded("differential_attrition", 1, True, "No arm lacks metrics more than another.")
    each, together = _attrition_p_values(arms)
    p_value = min(2 * len(each) * each.min(), 2 * together, 1.0)
    passed = p_value >= ATTRITION_P_VALUE
    message = (
        "Units lack metrics about as often in every arm."
        if passed
        else f"The share of units that lack metrics differs between arms, most in {each.idxmin()}, "
        "so the rest are not comparable. Find out why. If their windows are not over, give "
        "riv_assignments an assigned_at, or leave the experiment out with `where` until they are."
    )
    return graded("differential_attrition", p_value, passed, message)


def _attrition_p_values(arms: pd.DataFrame) -> tuple[pd.Series, float]:
    """With few lost units, the likelihood ratio has the truer tail and Pearson's the truer mean."""
    seen = np.stack([arms["lost"], arms["n_units"] - arms["lost"]])
    expected = np.stack([arms["share"], 1 - arms["share"]]) * arms["n_units"].to_numpy()
    ratio = arms.assign(g=2 * xlogy(seen, seen / expected).sum(0)).groupby(level=0)["g"]
    freedom = ratio.size() - 1
    each = pd.Series(chdtrc(freedom, ratio.sum().clip(lower=0)), freedom.index)
    # Small expected counts in unequal arms widen Pearson's statistic.
    size = ratio.transform("size")
    excess = (1 / expected).sum(0) * (1 - size * arms["n_units"] / arms["total"])

    pearson = ((seen - expected) ** 2 / expected).sum()
    return each, wide_chi_square_tail(pearson, freedom.sum(), excess.sum())


def join_coverage(units: pd.DataFrame, fills_zeros: bool) -> Check:
    mature = units[units["reason"].fillna("") != "immature"]
    share = 1 - mature["n_without_row"].sum() / max(mature["n_units"].sum(), 1)
    passed = share > 0 if fills_zeros else share >= JOIN_COVERAGE
    message = f"{share:.1%} of assigned units have a row in riv_outcomes."
    if not passed:
        message += " Check that unit ids are spelt alike in both tables."
    return graded("join_coverage", share, passed, message)


def outcome_timing(histories: pd.DataFrame) -> Check:
    is_shared = bool(histories["has_shared_units"].any())
    message = (
        "Units are in several experiments but have one row in riv_outcomes, so outcomes may "
        "predate assignment. Add experiment_id to riv_outcomes, or use riv_events."
        if is_shared
        else "No row of riv_outcomes serves more than one experiment."
    )
    return graded("outcome_timing", float(is_shared), not is_shared, message)


def unlogged(stats: pd.DataFrame) -> pd.DataFrame:
    """Each metric and experiment in which it is zero for all, as when it was not yet logged or its
    ids do not join. `is_everywhere` marks a metric that no experiment has."""
    stats = stats.astype({"n": float, "mean": float, "variance": float})
    square = stats["mean"] ** 2 + stats["variance"].fillna(0)
    # By Cauchy-Schwarz, at least this many of an arm's units are not zero.
    nonzero = (stats["n"] * stats["mean"] ** 2 / square).fillna(0)
    cells = stats.assign(square=square, nonzero=nonzero).groupby(["metric", "experiment_id"])
    sums = cells[["n", "square", "nonzero"]].sum()
    overall = sums.groupby(level="metric").transform("sum")
    is_expected = sums["n"] * overall["nonzero"] / overall["n"] > EXPECTED_NONZERO_UNITS
    sums["is_everywhere"] = overall["square"] == 0
    return sums[(sums["square"] == 0) & (is_expected | sums["is_everywhere"])].reset_index()


def all_zero_metrics(found: pd.DataFrame, left_out: list[str]) -> Check:
    """It warns even where they are left out: the experiments beside a gap may have part of one."""
    message = "No metric is zero for a whole experiment, beyond chance."
    if len(found):
        message = (
            f"Every unit has zero for {few(found['metric'])} in {few(found['experiment_id'])}. "
            f"{len(left_out):,} experiments are left out for it. Check when it was logged and "
            "that the unit ids match, then filter out the gap with `where`."
        )
    return graded("all_zero_metrics", found["experiment_id"].nunique(), found.empty, message)


def event_period(histories: pd.DataFrame, metrics: list[EventMetric], through: int) -> Check:
    """Where a window reaches outside the log, its missing events count as no events."""
    days, message = 0.0, "The event log covers the metrics' windows."
    times = histories.set_index("experiment_id")[["first_at", "last_at", "log_started_at"]]
    times = times.astype(float).sort_index()
    for metric in metrics:
        first, last, count = metric.span
        if count < EVENTS_TO_JUDGE_A_LOG:
            continue
        start, end = (DAY * offset for offset in metric.window_days)
        starts, ends = times["first_at"] + start, (times["last_at"] + end).clip(upper=through)
        before = times["log_started_at"].fillna(first) - starts
        outside = before.clip(lower=ends - last)[starts < ends] / DAY
        slack = 1 + (10 * (last - first) / count + (end - start) / 10) / DAY
        if outside.max() > max(slack, days):
            days, span = outside.max(), pd.to_datetime([first, last], unit="us").date
            message = (
                f"riv_events has {metric.name} from {span[0]} to {span[1]}, but windows in "
                f"{outside.idxmax()} reach {days:.0f} days outside that, and count zeros there. "
                "Correct riv_data_complete_through, or leave old experiments out with `where`."
            )
    return graded("event_period", days, not days, message)
