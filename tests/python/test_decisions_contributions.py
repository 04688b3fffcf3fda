"""riv_arm_contributions and tests_to_halve, against a simulation's truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.decisions import contributions, next_experiments
from benchmarks.decisions.worlds import STANDARD_ERROR, World

WORLD = World(tests=200, spread=5)


@pytest.mark.parametrize("name", ["reference", "large effects", "large direct effects"])
def test_intervals_cover_large_parts_too(name):
    world, rng = contributions.WORLDS[name], np.random.default_rng(0)
    rows = [contributions.with_truth(world, world.draw(rng)) for _ in range(10)]
    figures = contributions.summarize(pd.concat(rows, ignore_index=True))
    assert min(figures["drivers"], figures["direct"], figures["net"]) > 0.93
    assert min(figures.values()) > 0.88


def test_parts_add_up_and_an_arm_with_no_outcome_has_no_direct_effect():
    rng = np.random.default_rng(1)
    waiting = replace(WORLD, tests=5).draw(rng, "new").without_outcome()
    result = (WORLD.draw(rng) + waiting).fit()
    rows, effects = (
        result.arm_contributions,
        result.arm_effects.query("metric == 'y'", engine="python"),
    )
    is_new = rows.experiment_id.str.startswith("new")
    total = rows[~is_new].groupby("experiment_id").contribution.sum()
    np.testing.assert_allclose(total[effects.experiment_id], effects.effect)
    first = rows[~is_new & rows.driver.eq("x1").fillna(False)]
    np.testing.assert_allclose(first.net_effect + first.contribution, effects.effect)
    assert rows[is_new].contribution.isna().tolist() == [False, False, False, True] * 5
    assert rows[is_new].status.tolist() == ["ok", "ok", "ok", "not_identified"] * 5


def test_a_price_test_shows_as_direct_and_doubtful():
    tests = WORLD.draw(np.random.default_rng(2))
    moved = tests.stats.eval("experiment_id == 'past7' and arm_id == 't0' and metric == 'y'")
    tests.stats.loc[moved, "mean"] += 30 * STANDARD_ERROR
    rows = tests.fit().arm_contributions.query("experiment_id == 'past7'")
    assert set(rows.status) == {"doubtful"}
    assert rows.ci_lower.iloc[-1] < 30 * STANDARD_ERROR < rows.ci_upper.iloc[-1]


def test_drivers_that_move_together_have_no_parts_but_leave_a_direct_effect():
    world = replace(WORLD, together=True)
    result = world.draw(np.random.default_rng(3)).fit()
    known = result.arm_contributions.fillna({"driver": "direct"}).groupby("driver").contribution
    assert known.count()[["x1", "x2"]].tolist() == [0, 0]
    assert known.count()["direct"] > 190
    advice = result.next_experiments.set_index("driver").tests_to_halve
    assert advice[["x1", "x2"]].isna().all()


@pytest.mark.parametrize("name", ["one driver", "large direct effects"])
def test_that_many_tests_halve_the_interval(name):
    world, rng = next_experiments.HALVING_WORLDS[name], np.random.default_rng(4)
    left = [next_experiments.halving(world, rng, varied=True)[1] for _ in range(5)]
    assert np.median(left) == pytest.approx(0.5, abs=0.06)
