"""Do the metrics mean what the user meant?"""

import pandas as pd

from regularized_iv.checks.check import Check, few
from regularized_iv.health.coverage import DAY, EVENTS_TO_JUDGE_A_LOG
from regularized_iv.health.grading import Settings, graded

HOUR = DAY / 24
LOWEST_USUAL_QUANTILE = 0.9
FLATNESS = 0.75


def caps_like_quantiles(project: Settings, analysis: Settings) -> dict[str, float]:
    names = [part for parts in analysis["bases"].values() for part in parts]
    caps = {name: project["metrics"][name].get("cap", 0) for name in names}
    return {name: cap for name, cap in caps.items() if LOWEST_USUAL_QUANTILE <= cap < 1}


def absolute_cap(caps: dict[str, float], stats: pd.DataFrame) -> Check:
    """The mean square is the cap times the mean when all values but zeros are at the cap."""
    n, mean = stats["n"], stats["mean"]
    squares = n * mean**2 + (n - 1) * stats["variance"].fillna(0)
    sums = pd.DataFrame({"squares": squares, "values": n * mean}).groupby(stats["metric"]).sum()
    # A ratio's parts have no rows here, so nothing clears them.
    sums = sums.reindex(list(caps))
    flat = sums.index[~(sums["squares"] <= FLATNESS * pd.Series(caps) * sums["values"])]
    message = "No cap below 1 flattens its metric."
    if len(flat):
        cap = caps[flat[0]]
        message = (
            f"cap: {cap:g} lowers every larger value of {flat[0]} to {cap:g}. "
            f"If you meant a percentile, write cap: p{100 * cap:g}."
        )
    return graded("absolute_cap", len(flat), flat.empty, message)


def event_dating(events: list[str], project: Settings) -> Check:
    """Local midnights fall at one time of day in UTC, or with summer time at two an hour apart."""
    dated = [
        event
        for event, (earliest, latest) in project["event_clocks"].items()
        if event in events
        and project["event_spans"][event][2] >= EVENTS_TO_JUDGE_A_LOG
        and (earliest, latest) != (0, 0)
        and latest - earliest in (0, HOUR)
        and earliest % (HOUR / 4) == 0
    ]
    message = (
        f"Every {few(dated)} event has the same time of day, as local dates do, so some on the day "
        "of assignment count before it. If they are dates, cast occurred_at to a date and "
        "assigned_at to a local timestamp without a zone."
        if dated
        else "Events are timed, or dated by UTC day."
    )
    return graded("event_dating", len(dated), not dated, message)
