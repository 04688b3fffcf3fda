"""Which arm is the control, and what is said where none can be recognised."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.decisions.worlds import World
from regularized_iv import fit

NOVELTY = World(tests=150, slopes=(-0.3,), spread=2, lift=2, common_direct=2)


def controls(arms, marks=None, **settings):
    stats = pd.DataFrame({"experiment_id": "e", "arm_id": arms, "is_control": marks})
    stats = stats.merge(pd.DataFrame({"metric": ["x", "y"]}), how="cross")
    stats = stats.assign(n=100, mean=np.arange(len(stats)), variance=1.0)
    found = fit(stats, outcome="y", drivers="x", **settings).sample.arms
    return sorted(found.arm_id[found.is_control])


def renamed(tests, control, treated, share=1.0):
    def rename(frame):
        is_chosen = frame.experiment_id.str[4:].astype(int) < share * NOVELTY.tests
        names = frame.arm_id.map({"control": control, "t0": treated})
        return frame.assign(arm_id=names.where(is_chosen, frame.arm_id))

    return replace(tests, stats=rename(tests.stats), covariances=rename(tests.covariances))


@pytest.mark.parametrize(
    ("arms", "expected"),
    [
        (["Control", "a", "0"], ["Control"]),
        (["holdout", "control", "t"], ["control"]),
        (["holdout", "launched"], ["holdout"]),
        (["holdout", "A", "B"], ["A"]),
        ([1, 0, 2], ["0"]),
        ([True, False], ["False"]),
        (["control_1", "control_2", "t"], ["control_1", "control_2"]),
        (["Control Group", "Variant A", "Variant B"], ["Control Group"]),
        (["new_checkout", "old_checkout"], ["old_checkout"]),
        (["variation 1", "variation 0"], ["variation 0"]),
        (["10_off", "20_off"], []),
        (["off_10", "off_20", "plain"], []),
        (["parental_control", "blue"], []),
        (["0.5", "1.5"], []),
        (["-1", "1", "2"], []),
        (["Q1", "Q2"], []),
        (["対照", "?"], []),
    ],
)
def test_the_usual_names(arms, expected):
    assert controls(arms) == expected


def test_a_mark_outranks_the_names_and_null_leaves_it_to_them():
    arms = ["control", "holdout", "t"]
    assert controls(arms, [None, None, True]) == ["t"]
    assert controls(arms, [False, None, None]) == ["holdout"]
    assert controls(arms, [None, None, False]) == ["control"]
    assert controls(arms, [False] * 3) == []


def test_given_names_replace_the_usual_ones_in_their_order():
    arms = ["control", "Blue", "red", "7"]
    assert controls(arms, control_arms=["green", "blue", "red"]) == ["Blue"]
    assert controls(arms, control_arms=7) == ["7"]
    assert controls(arms, control_arms=[]) == []
    assert controls(["対照", "新"], control_arms="対照") == ["対照"]


@pytest.mark.parametrize("names", ["0 1", "off on", "false true", "baseline a", "A B", "old new"])
def test_other_names_give_the_answer_that_control_gives(names):
    tests, (control, treated) = NOVELTY.draw(np.random.default_rng(0)), names.split()
    expected, result = tests.fit(), renamed(tests, control, treated).fit()
    assert result.coefficients.status.item() == "ok"
    for table, column in [("coefficients", "ci_lower"), ("predictions", "predicted_effect")]:
        np.testing.assert_allclose(getattr(result, table)[column], getattr(expected, table)[column])
    assert set(result.predictions.control_arm_id) == {control}
    said = result.diagnostics.query("diagnostic == 'control_arms'").iloc[0]
    assert (said.status, f"'{control}' in 150 of 150" in said.message) == ("info", True)


@pytest.mark.parametrize("share", [0.3, 1])
def test_with_no_known_control_nothing_that_novelty_could_overturn_is_ok(share):
    rng = np.random.default_rng(1)
    for _ in range(5):
        tests = renamed(NOVELTY.draw(rng), "red", "blue", share)
        result = tests.fit()
        assert result.coefficients.status.item() == "doubtful"
        assert "unknown_controls" in result.coefficients.warnings.item()
    said = result.diagnostics.query("diagnostic == 'unknown_controls'").message.item()
    assert "riv_control_arms" in said
    for rows in (result.predictions, result.arm_effects):
        assert set(rows.status[rows.control_arm_id != "control"]) == {"doubtful"}
    row = tests.fit(control_arms=["control", "red"]).coefficients.iloc[0]
    assert (row.status, row.estimate) == ("ok", pytest.approx(-0.3, abs=3 * row.std_error))


def test_a_few_unknown_controls_leave_the_other_answers_ok():
    world = replace(NOVELTY, common_direct=0, tails="normal")
    result = renamed(world.draw(np.random.default_rng(2)), "red", "blue", 0.02).fit()
    assert result.coefficients.status.item() == "ok"
    assert result.predictions.status.value_counts().to_dict() == {"ok": 147, "doubtful": 3}


def test_a_second_control_is_not_predicted_to_share_the_treatments_novelty():
    rng = np.random.default_rng(3)
    second = replace(NOVELTY, common_direct=0).run(np.zeros((40, 1, 1)), rng, "twin")
    tests = NOVELTY.draw(rng) + renamed(second, "control_1", "control_2")
    rows = tests.fit().predictions.query("arm_id == 'control_2'")
    assert ((rows.ci_lower < 0) & (rows.ci_upper > 0)).mean() >= 0.9
