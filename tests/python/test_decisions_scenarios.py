"""Scenarios in percent and along chains, against a simulation's truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.decisions import chain, scenarios
from benchmarks.decisions.worlds import measure
from regularized_iv import InputError
from regularized_iv.decisions import causal_graph


@pytest.fixture(scope="module")
def tests():
    """u -> a -> b -> c and a -> c, all at a level of 2. No test moves `still`."""
    rng = np.random.default_rng(0)
    u, a, b, c = rng.normal(size=(4, 300, 1)) * np.reshape([12, 6, 5, 0.3], (4, 1, 1))
    a += 0.5 * u
    b += 2 * a
    effects = np.dstack([u, a, b, c + 0.6 * b - 0.8 * a, 0 * a])
    return scenarios.at_level(measure(effects, [*"uabc", "still"], np.full(5, 0.7), rng), 2)


def fits(tests, *analyses, **options):
    """Each analysis is the outcome and then the drivers."""
    return [
        tests.fit(analysis=text, outcome=y, drivers=x, **options)
        for text in analyses
        for y, *x in [text.split()]
    ]


def what_if(tests, changes, own, *upstream):
    (result,) = fits(tests, own, scenarios={"s": changes}, upstream=fits(tests, *upstream))
    return result.scenario_effects.iloc[0]


def test_a_percentage_along_two_steps_is_covered():
    rng = np.random.default_rng(1)
    rows = pd.concat(scenarios.halve(chain.draw(100, 3, 1.5, rng)) for _ in range(60))
    figures = scenarios.summarize(rows)
    assert figures["median estimate"] == pytest.approx(scenarios.TRUTH, abs=0.02)
    assert figures["coverage"] >= 0.9


def test_a_percentage_is_of_the_control_mean_and_is_put_in_words(tests):
    row, same = (what_if(tests, {"a": change}, "b a") for change in ("-50%", -1))
    assert row.predicted_effect == pytest.approx(same.predicted_effect, rel=1e-3)
    assert row.changes == "a by -50% (from 2 to 1)"
    assert row.relative_effect == pytest.approx(-1, abs=0.03)


def test_a_chain_agrees_with_the_graph(tests):
    analyses = "c a b", "a u", "b a"
    row = what_if(tests, {"u": -0.1}, *analyses)
    total = causal_graph(fits(tests, *analyses)).set_index(["cause", "effect"]).loc["u", "c"]
    assert row.ci_lower < -0.1 * 0.5 * (2 * 0.6 - 0.8) < row.ci_upper
    assert row.ci_lower == pytest.approx(-0.1 * total.total_ci_upper)
    assert (row.status, row.via, row.is_extrapolation) == ("ok", "a, b", False)


@pytest.mark.parametrize(
    ("changes", "truth"),
    [({"a": 1}, -0.8), ({"u": 1, "b": 0}, -0.4), ({"u": 1, "a": 0}, 0), ({"u": 1, "b": 1}, 0.2)],
)
def test_a_named_metric_moves_by_its_own_change_alone(tests, changes, truth):
    row = what_if(tests, changes, "c a b", "a u", "b a")
    assert row.ci_lower <= truth <= row.ci_upper < row.ci_lower + 0.3
    assert ("holds b fixed" in str(row.message)) == (changes == {"a": 1})


def test_a_step_beyond_the_tests_or_in_doubt_marks_the_row(tests):
    row = what_if(tests, {"u": "-90%"}, "b a", "a u")
    assert row.is_extrapolation and "From u to a: This change is unlike" in row.message
    doubted = fits(tests, "a u", input_diagnostics=[("own", None, 1, "warn", "Bad logs.")])
    (result,) = fits(tests, "b a", scenarios={"s": {"u": 0.01}}, upstream=doubted)
    row = result.scenario_effects.iloc[0]
    assert (row.status, row.message) == ("doubtful", "From u to a: Bad logs.")


@pytest.mark.parametrize(
    ("cause", "upstream", "status"),
    [("still", ["a still"], "not_identified"), ("u", ["a u", "u a"], "cycle")],
)
def test_a_broken_chain_gives_a_reason_and_no_number(tests, cause, upstream, status):
    row = what_if(tests, {cause: 1}, "b a", *upstream)
    assert row.status == status and row.message
    assert pd.isna(row[["predicted_effect", "ci_lower", "ci_upper"]]).all()


def test_another_analysis_of_the_outcome_may_give_the_last_step(tests):
    row = what_if(tests, {"u": 0.1}, "b still", "b u")
    assert row.predicted_effect == pytest.approx(0.1, abs=0.02)
    assert "analysis b u" in row.message


def test_a_candidate_that_is_not_chosen_acts_through_the_driver(tests):
    own = {"outcome": "b", "drivers": ["a"], "candidates": ["u", "still"]}
    changes = {"chain": {"u": "5%"}, "none": {"u": "5%", "still": "5%"}}
    rows = tests.fit(**own, scenarios=changes, upstream=fits(tests, "a u")).scenario_effects
    assert rows.predicted_effect[0] == pytest.approx(0.1, abs=0.02)
    assert rows.message[1] == "No chain of chosen drivers leads from still to b."


def test_a_percentage_of_no_level_gives_a_reason_and_no_number(tests):
    estimates = tests.stats.assign(n=np.nan, variance=1 / tests.stats.n)
    cases = {
        "too near zero": replace(tests, stats=tests.stats.assign(mean=tests.stats["mean"] - 2)),
        "have no levels": replace(tests, stats=estimates, covariances=None),
    }
    for reason, case in cases.items():
        row = what_if(case, {"a": "-50%"}, "b a")
        assert reason in row.message and row.status == "not_identified"
        assert np.isnan(row.predicted_effect)


def test_what_cannot_be_answered_is_refused_before_the_fit(tests):
    with pytest.raises(InputError, match=r"from 'c' to the outcome\. Choose from: a, u\."):
        what_if(tests, {"c": 1}, "b a", "a u", "c b")
    with pytest.raises(InputError, match="another confidence_level"):
        fits(tests, "b a", upstream=fits(tests, "a u", confidence_level=0.9))
