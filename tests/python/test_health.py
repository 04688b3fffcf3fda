"""Each health check warns of its fault, and seldom of chance."""

import numpy as np
import pandas as pd
import pytest

from inputs import pick, simulate, summaries
from regularized_iv.checks.health import coverage
from regularized_iv.project import EventMetric, EventSpan


def counts(random, sizes, rates, reason, experiments=100):
    """Rows of int_riv__counts, in which each arm loses units at its own rate."""
    lost = random.binomial(sizes, rates, (experiments, len(sizes)))
    index = pd.MultiIndex.from_product([list(map(str, range(experiments))), ["a", "b"]])
    arms = index.to_frame(index=False, name=["experiment_id", "arm_id"])
    kept = arms.assign(n_units=(sizes - lost).ravel(), reason=None)
    return pd.concat([kept, arms.assign(n_units=lost.ravel(), reason=reason)], ignore_index=True)


def warning_rate(check, draws, *settings):
    random = np.random.default_rng(0)
    return np.mean([check(counts(random, *settings)).status == "warn" for _ in range(draws)])


@pytest.mark.parametrize(("sizes", "rate"), [([500, 500], 0.2), ([990, 10], 0.001)])
def test_equal_attrition_seldom_warns_even_with_few_lost_units(sizes, rate):
    assert warning_rate(coverage.attrition, 50, sizes, rate, "missing_metric") <= 0.04


def test_slight_attrition_in_every_treated_arm_warns():
    assert warning_rate(coverage.attrition, 5, [500, 500], [0.1, 0.13], "missing_metric") == 1


@pytest.mark.parametrize(("threshold", "expected"), [(0, "warn"), (2.5, "ok")])
def test_experiment_of_zeros_warns_unless_the_metric_is_rare(threshold, expected):
    units = simulate(0).eval(f"hit = 1.0 * (z > {threshold})")
    units.loc[pick(units, experiment_id="e7").index, "hit"] = 0
    check = coverage.all_zero_metrics(coverage.unlogged(summaries(units, ["x", "hit"])), [])
    assert check.status == expected
    assert ("hit in e7." in check.message) == (expected == "warn")


@pytest.mark.parametrize(("logged", "days"), [((0, 90), 0), ((25, 90), 15), ((0, 50), 40)])
def test_windows_that_reach_outside_the_log_warn(logged, days):
    times = {"first_at": [10 * coverage.DAY], "last_at": [80 * coverage.DAY]}
    histories = pd.DataFrame({"experiment_id": "e", "log_started_at": None, **times})
    span = EventSpan(*(day * coverage.DAY for day in logged), 10_000)
    check = coverage.event_period(histories, [EventMetric("buy", (0, 28), span)], 90 * coverage.DAY)
    assert (check.value, check.status) == (days, "warn" if days else "ok")
