"""Each SQL recipe in docs/platforms.md, run on a mock of the vendor's tables."""

import json
import re
from math import sqrt
from pathlib import Path

import pandas as pd
import pytest
from scipy.stats import norm

from regularized_iv import duck

PAGE = (Path(__file__).parents[2] / "docs" / "platforms.md").read_text()
MODELS = dict(re.findall(r"```sql\n-- models/(\w+)\.sql\n(.*?)```", PAGE, re.DOTALL))


def run(model, **tables):
    """Each table is its column names, then its rows. Times are day numbers."""
    with duck.connect() as connection:
        for name, (columns, *rows) in tables.items():
            connection.register(name, pd.DataFrame(rows, columns=columns.split(), dtype=object))

        def expand(name):
            if name in tables:
                return name
            return "(" + re.sub(r"{{ ref\('(\w+)'\) }}", lambda m: expand(m[1]), MODELS[name]) + ")"

        return connection.sql(f"from {expand(model)} order by all").fetchall()


def test_growthbook_starts_at_the_last_fresh_randomization():
    phases = [
        "experiment_id phase_start phase_end rerandomized",
        *[("kept", 1, 5, False), ("kept", 5, 9, False)],
        *[("redrawn", 1, 3, False), ("redrawn", 3, 6, True), ("redrawn", 6, None, False)],
    ]
    assert run("growthbook_experiments", growthbook_phases=phases) == [
        ("kept", 1, 9),
        ("redrawn", 3, None),
    ]


def test_eppo_facts_are_stacked():
    assert run(
        "eppo_events",
        purchases=["user_id created_at net_revenue", ("u", 1, 9.5)],
        support_tickets=["user_id created_at", ("u", 2)],
    ) == [("u", 1, "revenue", 9.5), ("u", 2, "ticket", 1)]


def test_eppo_subjects_enter_in_their_first_arm_at_their_first_entry():
    assignments = [
        "experiment subject variation timestamp",
        *[("cart", "moved", "control", 2), ("cart", "moved", "new", 3)],
        ("cart", "absent", "new", 2),
        ("cart", "early", "new", 2),
        ("home", "absent", "control", 1),
    ]
    entries = [
        "experiment subject entered_at",
        *[("cart", "moved", day) for day in (1, 4, 6)],
        ("cart", "early", 1),
    ]
    assert run("eppo_exposures", eppo_assignments=assignments, eppo_entries=entries) == [
        ("cart", "control", "moved", 4),
        ("home", "control", "absent", 1),
    ]


def test_statsig_rules_are_separate_experiments():
    exposures = [
        "name rule experiment_group unit_id first_exposure_utc",
        *[("gate", "beta", "Pass", 1, 1), ("gate", "beta", "Fail", 2, 1)],
        *[("gate", "rest", "Fail", 3, 2), ("gate", "staff", "Pass", 4, 1)],
        *[("gate", "override", "Pass", 5, 1), ("gate", "override", "Fail", 6, 1)],
        ("test", None, "Blue", 1, 3),
    ]
    assert run("statsig_assignments", statsig_first_exposures=exposures) == [
        ("gate/beta", "Pass", 1, 1),
        ("gate/beta", "control", 2, 1),
        ("gate/rest", "control", 3, 2),
        ("gate/staff", "Pass", 4, 1),
        ("test/experiment", "Blue", 1, 3),
    ]


def test_statsig_summaries_keep_toplines_and_tell_types_apart():
    summary = [
        "name experiment_group metric_name metric_type metric_dimension units mean stderr end_date",
        ("test", "Blue", "buy", "event_count", "!statsig_topline", 90, 2.0, 0.2, 7),
        ("test", "Blue", "buy", "event_dau", "!statsig_topline", 90, 0.5, 0.1, 7),
        ("test", "Blue", "buy", "event_count", "shoes", 90, 1.0, 0.1, 7),
    ]
    assert run("statsig_summaries", statsig_experiment_summary=summary) == [
        ("test", "Blue", "buy_event_count", 90, 2.0, 0.2, 7),
        ("test", "Blue", "buy_event_dau", 90, 0.5, 0.1, 7),
    ]


def test_statsig_gate_effects_need_both_arms():
    summary = [
        "name rule metric_name metric_type metric_dimension test_units ctrl_units "
        "abs_delta abs_stderr ctrl_stderr end_date",
        ("gate", "beta", "buy", "sum", "!statsig_topline", 50, 50, 1.0, 0.5, 0.3, 7),
        ("gate", "beta", "buy", "sum", "shoes", 50, 50, 2.0, 0.5, 0.3, 7),
        ("gate", "staff", "buy", "sum", "!statsig_topline", 50, 0, 9.0, 0.5, 0.0, 7),
    ]
    assert run("statsig_gate_effects", statsig_gate_summary=summary) == [
        ("gate/beta", "buy_sum", 1.0, 0.5, 0.3, 7)
    ]


def test_statsig_intervals_become_standard_errors_only_where_p_values_agree():
    # Units have a standard deviation of 10, with 400 in the control and 100 in the test.
    control_error, error = 10 / sqrt(400), 10 * sqrt(1 / 400 + 1 / 100)
    scores = [-60, -6.2, -2, 0, 0.01, 0.7, 4]
    widths = {"usual": norm.isf(0.025), "90%": norm.isf(0.05), "99%": norm.isf(0.005), "full": 3.92}
    results = [
        "experimentName testGroupName metricName absoluteDelta absoluteDeltaCI "
        "absoluteDeltaPValue useCUPED controlUnits testUnits ds",
        *[
            (name, "Blue", at, z * error, float(width * error), p, cuped, 400, 100, 7)
            for name, width in widths.items()
            for at, z in enumerate(scores)
            for p in [float(2 * norm.sf(abs(z)))]
            for cuped in (False, True)
        ],
    ]
    errors = [pytest.approx(value, rel=1e-4) for value in (error, control_error)]
    assert run("statsig_effects", statsig_daily_results=results) == [
        ("usual", "Blue", at, z * error, *errors, 7) for at, z in enumerate(scores)
    ]


def test_posthog_keeps_the_variants_of_experiments_by_person():
    def called(uuid, who, flag, variant):
        properties = json.dumps({"$feature_flag": flag, "$feature_flag_response": variant})
        return uuid, 1, who, uuid, "$feature_flag_called", properties

    outside = [False, None, "holdout-7"]
    purchase = (9, 1, "laptop", 9, "buy", "{}")
    tables = {
        "posthog_events": [
            "uuid team_id distinct_id timestamp event properties",
            called(1, "phone", "cart", "test"),
            called(2, "guest", "cart", "control"),
            called(3, "guest", "plan", "premium"),
            *[called(4 + at, "other", "cart", variant) for at, variant in enumerate(outside)],
            *[purchase, purchase],
        ],
        "posthog_persons": [
            "team_id distinct_id person_id",
            *[(1, "phone", "p1"), (1, "laptop", "p1"), (2, "guest", "p2")],
        ],
        "posthog_experiments": ["experiment_id", ("cart",)],
    }
    assert run("posthog_assignments", **tables) == [
        ("cart", "control", "guest", 2),
        ("cart", "test", "p1", 1),
    ]
    purchases = [row for row in run("posthog_activity", **tables) if "buy" in row]
    assert purchases == [(9, "p1", 9, "buy", None, None)]
