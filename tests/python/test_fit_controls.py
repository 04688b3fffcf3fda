"""Control groups that several experiments share."""

import numpy as np
import pandas as pd
import pytest

from arm_frames import from_units, simulate_arms
from regularized_iv import fit

SETTINGS = {"outcome": "y", "drivers": "x1"}


def shared_count(result):
    return result.diagnostics.query("diagnostic == 'shared_controls'").value.item()


def experiments_with_holdouts(treatments_each):
    """Multi-arm experiments, and the same exported as one test per treatment."""
    rng, rows = np.random.default_rng(0), []
    for arm in range(60 + 60 // treatments_each):
        holdout, number = divmod(arm, treatments_each + 1)
        hidden = rng.normal(size=40)
        x = (number > 0) * rng.normal() + hidden + rng.normal(size=40)
        ids = {"experiment_id": f"h{holdout}", "arm_id": f"t{number}" if number else "control"}
        rows.append(pd.DataFrame(ids | {"x1": x, "y": 0.5 * x + hidden + rng.normal(size=40)}))
    together = from_units(pd.concat(rows, ignore_index=True), ["x1", "y"])

    def apart(frame):
        parts = (
            frame[frame.arm_id.isin(["control", f"t{number}"])].assign(suffix=f"_{number}")
            for number in range(1, treatments_each + 1)
        )
        return pd.concat(parts).assign(experiment_id=lambda f: f.experiment_id + f.suffix)

    return together, [apart(frame) for frame in together]


@pytest.mark.parametrize("treatments_each", [3, 60])
def test_identical_controls_count_once(treatments_each):
    together, apart = (
        fit(*frames, estimators=["adaptive", "tsls", "liml", "jive", "observational"], **SETTINGS)
        for frames in experiments_with_holdouts(treatments_each)
    )
    figures = ["estimate", "std_error", "ci_lower", "ci_upper"]
    pd.testing.assert_frame_equal(
        apart.estimator_comparison[figures], together.estimator_comparison[figures], rtol=1e-6
    )
    row = apart.coefficients.iloc[0]
    assert row.std_error < 0.05
    assert row.estimate == pytest.approx(0.5, abs=3 * row.std_error)
    assert (shared_count(together), shared_count(apart), row.n_experiments) == (0, 60, 60)
    assert apart.influence.experiment_id.nunique() == 60


def test_a_stated_group_is_one_cluster_even_if_its_moments_differ():
    stats, pairs = simulate_arms(0, experiments=40, direct=5)
    grouped = stats.assign(control_group_id=stats.experiment_id)

    def copies(frame):
        return pd.concat(frame.assign(experiment_id=frame.experiment_id + s) for s in "abcd")

    repeated = copies(grouped)
    repeated["mean"] += pd.factorize(repeated.experiment_id)[0]
    once, clustered, naive = (
        fit(*frames, estimators="jive", **SETTINGS).coefficients.std_error.item()
        for frames in [
            (stats, pairs),
            (repeated, copies(pairs)),
            (repeated.drop(columns="control_group_id"), copies(pairs)),
        ]
    )
    assert clustered == pytest.approx(once, rel=0.1)
    assert naive == pytest.approx(once / 2, rel=0.1)


def test_small_arms_of_counts_that_agree_by_chance_are_not_shared():
    rng = np.random.default_rng(0)
    unit = np.arange(200 * 2 * 30)
    units = pd.DataFrame(
        {"experiment_id": unit // 60, "arm_id": np.where(unit % 2, "t", "control")}
        | {metric: rng.binomial(1, 0.2, len(unit)) for metric in ("x1", "y")}
    )
    stats, pairs = from_units(units, ["x1", "y"])
    means = stats.query("arm_id == 'control'").pivot(
        index="experiment_id", columns="metric", values="mean"
    )
    assert means.duplicated().sum() > 50
    assert shared_count(fit(stats, pairs, estimators="tsls", **SETTINGS)) == 0
