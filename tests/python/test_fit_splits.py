"""Which experiments the arms' sizes leave out."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chisquare

from inputs import covariances, one, simulate, summaries
from regularized_iv import fit
from regularized_iv.inputs.splits import judge_splits


def sizes(seed, *groups, units=20_000):
    """Each group is (how many experiments, their arms' shares)."""
    random, rows = np.random.default_rng(seed), []
    for group, (count, shares) in enumerate(groups):
        for number in range(count):
            drawn = random.multinomial(units, np.divide(shares, sum(shares)))
            rows += [(f"{group}/{number}", str(arm), n) for arm, n in enumerate(drawn)]
    return pd.DataFrame(rows, columns=["experiment_id", "arm_id", "n"])


def is_left_out(frame):
    splits = judge_splits([frame])
    return pd.Series(splits.reason != "", splits.sizes.experiment_ids)


def share_left_out(frame):
    is_out = is_left_out(frame)
    return is_out.groupby(is_out.index.str[0]).mean().tolist()


@pytest.mark.parametrize(
    "plan", [(1, 1), (80, 20), (60, 40), (2, 1), (1, 1, 1), (34, 33, 33), (40, 30, 30), (2, 1, 1)]
)
@pytest.mark.parametrize("units", [1000, 1_000_000])
def test_steady_splits_stay(plan, units):
    assert max(share_left_out(sizes(0, (900, (1, 1)), (300, plan), units=units))) < 0.01


@pytest.mark.parametrize("lost", [(100, 90), (100, 82), (100, 72), (100, 100, 90)])
def test_lost_exposures_are_found_with_no_plan_where_even_splits_are_usual(lost):
    usual, lossy = share_left_out(sizes(0, (90, (1, 1)), (30, lost)))
    assert usual < 0.15 and lossy == 1


def test_nothing_is_left_out_where_even_splits_are_not_usual():
    assert share_left_out(sizes(0, (30, (1, 1)), (90, (100, 90)))) == [0, 0]


def test_a_plan_is_tested_as_scipy_does():
    drawn = sizes(1, (400, (71, 19, 10)), units=3000)
    drawn["n_planned"] = np.tile([2100, 600, 300], 400)
    p_values = drawn.groupby("experiment_id").apply(
        lambda arms: chisquare(arms.n, arms.n_planned)[1]
    )
    is_out = is_left_out(drawn)
    assert is_out[p_values < 0.001].all() and is_out.any() and not is_out[p_values > 0.05].any()


@pytest.mark.parametrize(("treated", "status"), [(200, "ok"), (185, "warn")])
def test_small_losses_in_every_treatment_add_up_to_a_warning(treated, status):
    units = simulate(0, experiments=40, sizes=(200, treated))
    result = fit(summaries(units, "xy"), covariances(units, "xy"), outcome="y", drivers="x")
    assert one(result.diagnostics, diagnostic="sample_ratio_mismatch")["status"] == status
    assert result.exclusions.empty


@pytest.mark.parametrize(("share", "status"), [(0.005, "ok"), (0.02, "warn")])
def test_units_in_two_arms_warn_above_one_percent(share, status):
    units = simulate(0)
    stats = summaries(units, "xy").assign(share_in_two_arms=share)
    result = fit(stats, covariances(units, "xy"), outcome="y", drivers="x")
    assert one(result.diagnostics, diagnostic="multiple_arms")["status"] == status
