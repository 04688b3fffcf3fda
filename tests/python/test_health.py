"""Each health check warns of its fault, and seldom of chance."""

import numpy as np
import pandas as pd
import pytest

from inputs import pick, simulate, summaries
from regularized_iv.health import assignment, coverage, definitions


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


@pytest.mark.parametrize(("rate", "expected"), [(0.005, 0), (0.015, 1)])
def test_two_arm_units_warn_above_one_percent_and_not_by_chance_in_small_tests(rate, expected):
    assert warning_rate(assignment.multiple_arms, 10, [100, 100], rate, "multiple_arms") == expected


@pytest.mark.parametrize(("threshold", "expected"), [(0, "warn"), (2.5, "ok")])
def test_experiment_of_zeros_warns_unless_the_metric_is_rare(threshold, expected):
    units = simulate(0).eval(f"hit = 1.0 * (z > {threshold})")
    units.loc[pick(units, experiment_id="e7").index, "hit"] = 0
    check = coverage.all_zero_metrics(summaries(units, ["x", "hit"]))
    assert check.status == expected
    assert ("hit in e7." in check.message) == (expected == "warn")


@pytest.mark.parametrize(("logged", "days"), [((0, 90), 0), ((25, 90), 15), ((0, 50), 40)])
def test_windows_that_reach_outside_the_log_warn(logged, days):
    times = {"first_assigned_at": [10 * coverage.DAY], "last_assigned_at": [80 * coverage.DAY]}
    project = {
        "event_spans": {"buy": [*(day * coverage.DAY for day in logged), 10_000]},
        "complete_through": 90 * coverage.DAY,
    }
    units = pd.DataFrame({"experiment_id": "e", **times})
    check = coverage.event_period(units, [{"event": "buy", "window": [0, 28]}], project)
    assert (check.value, check.status) == (days, "warn" if days else "ok")


@pytest.mark.parametrize(
    ("values", "expected"), [("20 * (z > 1.5) * exp(x)", "warn"), ("1 / (1 + exp(z))", "ok")]
)
def test_cap_of_099_warns_on_revenue_but_not_on_a_rate(values, expected):
    units = simulate(0, experiments=3)
    units["capped"] = units.eval(values).clip(upper=0.99)
    check = definitions.absolute_cap({"capped": 0.99}, summaries(units, ["x", "capped"]))
    assert check.status == expected
    assert ("cap: p99." in check.message) == (expected == "warn")
