"""riv_proxy_weights and riv_policy_comparison, against a simulation's truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

from arm_frames import from_effects
from benchmarks.decisions.policies import Archive, compare, summarize
from benchmarks.decisions.worlds import ARM, STANDARD_ERROR, UNITS, World
from benchmarks.selection.simulate import OUTCOME, simulate
from benchmarks.selection.worlds import TUNING
from regularized_iv import InputError, fit
from regularized_iv.decisions.scores import HeldOut, launch_gain

ARCHIVE = Archive(World(tests=300, spread=2))
GAINS = ["gain", "std_error", "gap_to_proxy", "gap_ci_lower", "gap_ci_upper"]


@pytest.fixture(scope="module")
def tests():
    return ARCHIVE.draw(np.random.default_rng(0))


@pytest.fixture(scope="module")
def result(tests):
    return ARCHIVE.fit(tests)


def weights(result):
    return result.proxy_weights.pivot(index="units_per_arm", columns="driver", values="weight")


def fit_archive(archive, seed=0):
    return archive.fit(archive.draw(np.random.default_rng(seed)))


def test_weights_are_the_best_linear_ones_at_every_size():
    archive = Archive(World(tests=3000, tails="normal", spread=(1, 2, 4), size_spread=1))
    found, signal = weights(fit_archive(archive)), np.diag([1, 4, 16])
    assert found.index[0] <= 200
    assert found.index[-1] >= 100_000
    for units, row in found.iterrows():
        noise = archive.correlation[:3, :3] * UNITS / units
        best = np.linalg.solve(signal + noise, signal @ archive.world.slopes)
        np.testing.assert_allclose(row, best, atol=0.04)


def test_broken_tests_do_not_move_the_weights():
    sound = Archive(World(spread=2))
    broken = replace(sound, mislogged=0.02, outages=0.02, priced=0.05)
    np.testing.assert_allclose(*(weights(fit_archive(a)) for a in (broken, sound)), atol=0.03)


def test_a_driver_that_nothing_moved_has_no_weight():
    found = weights(fit_archive(Archive(World(tests=300, spread=(3, 3, 0)))))
    assert (found.x3 == 0).all()
    assert found.iloc[-1].tolist() == pytest.approx([-0.3, 0.4, 0], abs=0.05)


def test_drivers_that_move_together_share_their_weight():
    result = fit_archive(Archive(World(tests=300, spread=5, slopes=(0.1, 0.4, 0), together=True)))
    assert result.coefficients.estimate[:2].isna().all()
    assert weights(result).loc[UNITS].tolist() == pytest.approx([0.25, 0.25, 0], abs=0.06)


def test_where_nothing_is_identified_only_the_other_rules_have_a_gain():
    result = fit_archive(Archive(World(tests=100, spread=0)))
    assert result.proxy_weights.weight.isna().all()
    assert result.policy_comparison.gain.isna().tolist() == [True, False, False, False]
    assert set(result.policy_comparison.status) == {"not_identified"}


def test_harm_that_treatments_share_is_the_intercept(result):
    harmed = fit_archive(Archive(World(spread=2, common_direct=-1))).proxy_weights
    np.testing.assert_allclose(harmed.intercept / STANDARD_ERROR, -1, atol=0.15)
    assert (result.proxy_weights.intercept.abs() < 0.05 * STANDARD_ERROR).all()


def test_effect_estimates_have_one_set_of_weights(result):
    effects = result.arm_effects[[*ARM, "metric", "effect", "std_error"]]
    frames = from_effects(effects.astype({"metric": object}), 0.65)
    rows = fit(*frames, outcome="y", drivers=["x1", "x2", "x3"]).proxy_weights
    assert rows.units_per_arm.isna().all()
    np.testing.assert_allclose(rows.weight, weights(result).loc[UNITS], atol=0.06)


@pytest.mark.parametrize("margin", [-2, -0.7, 0, 0.7])
def test_a_gain_is_that_of_the_rule_at_full_size(margin):
    """Deciding on half of the units would give 0.08 and 0.31 for the first two."""
    noise = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 1_000_000)
    one = np.ones(len(noise))
    gain = launch_gain(HeldOut(1 + noise[:, 0], one, margin + noise[:, 1], one), 0.8)
    assert gain.mean() == pytest.approx(ndtr(margin), abs=0.006)


def test_gaps_cover_the_truth_and_the_proxy_gains_most():
    rng, archive = np.random.default_rng(1), Archive(World(tests=100, spread=2), priced=0.02)
    rows = summarize([compare(archive, rng) for _ in range(15)])
    assert rows["covers past"][1:].mean() >= 0.9
    assert rows["proxy no worse"][["x2", "echo"]].tolist() == [1, 1]
    np.testing.assert_allclose(rows["gain"], rows["true gain"], atol=0.06)


def test_a_proxy_gets_no_credit_for_what_it_learned_from():
    """With 12 drivers that cause nothing, weights scored on their own tests would seem to gain."""
    archive = Archive(World(tests=60, spread=4, tails="normal", slopes=(0,) * 12, direct=0))
    gains = [fit_archive(archive, seed).policy_comparison.gain[0] for seed in range(10)]
    assert abs(np.mean(gains)) < 0.07 * STANDARD_ERROR


def test_the_order_of_rows_changes_nothing(tests, result):
    stats, pairs = (
        rows.sample(frac=1, random_state=0) for rows in (tests.stats, tests.covariances)
    )
    shuffled = ARCHIVE.fit(replace(tests, stats=stats, covariances=pairs))
    for table in ("proxy_weights", "policy_comparison"):
        pd.testing.assert_frame_equal(getattr(shuffled, table), getattr(result, table))


def test_a_metric_to_compare_with_has_no_part_in_the_fit(tests, result):
    stats = tests.stats
    is_lacking = (stats.metric == "echo") & stats.experiment_id.str.endswith(("0", "1"))
    partial = ARCHIVE.fit(replace(tests, stats=stats[~is_lacking]))
    plain = ARCHIVE.fit(tests, compare_to=None)
    assert partial.coefficients.estimate.tolist() == plain.coefficients.estimate.tolist()
    assert partial.exclusions.empty
    assert partial.policy_comparison.n_experiments.tolist() == [300, 300, 300, 240]
    assert plain.policy_comparison.policy.tolist() == ["proxy", "outcome"]
    pd.testing.assert_frame_equal(partial.policy_comparison[:3], result.policy_comparison[:3])


def test_without_covariances_there_are_only_bounds(tests, result):
    known = result.policy_comparison
    rows = ARCHIVE.fit(tests, known_noise=False).policy_comparison
    assert rows.gain.notna().tolist() == [False, True, False, False]
    assert set(rows.status[1:]) <= {"noise_unknown", "not_identified"}

    pairs = tests.covariances[(tests.covariances[["metric_a", "metric_b"]] != "echo").all(axis=1)]
    rows = ARCHIVE.fit(replace(tests, covariances=pairs)).policy_comparison
    assert rows.status.tolist() == ["ok", "ok", "ok", "noise_unknown"]
    assert rows.loc[3, GAINS[:3]].isna().all()
    assert (
        rows.gap_ci_lower[3] < known.gap_ci_lower[3] < known.gap_ci_upper[3] < rows.gap_ci_upper[3]
    )


def test_a_metric_may_be_called_proxy_but_must_exist(tests):
    renamed = replace(tests, stats=tests.stats.replace({"echo": "proxy"}))
    rows = ARCHIVE.fit(renamed, compare_to=["proxy", "y"]).policy_comparison
    assert rows.policy.tolist() == ["proxy", "outcome", "proxy (metric)"]
    with pytest.raises(InputError, match="Unknown metric 'visits'"):
        ARCHIVE.fit(tests, compare_to="visits")


def test_with_candidates_the_proxy_has_the_chosen_drivers():
    archive = Archive(World(tests=300, spread=4), has_candidates=True, idle=6)
    rows = compare(archive, np.random.default_rng(0))
    assert weights(fit_archive(archive)).columns.tolist() == ["x1", "x2", "x3"]
    assert rows.gain["proxy"] == pytest.approx(rows.past["proxy"], abs=3 * rows.std_error["proxy"])
    assert rows.gap_ci_upper["x2"] < 0


def test_with_no_driver_chosen_the_other_rules_are_still_scored():
    result = fit_archive(Archive(World(tests=200, slopes=(0, 0), spread=4), has_candidates=True))
    assert result.proxy_weights.empty
    assert result.policy_comparison.gain[1:].notna().all()


def test_noise_correlations_stand_in_for_a_rules_covariances(tests, result):
    is_echo = (tests.covariances[["metric_a", "metric_b"]] == "echo").any(axis=1)
    given = tests.covariances[is_echo].drop(columns=ARM).drop_duplicates()
    found = ARCHIVE.fit(
        replace(tests, covariances=tests.covariances[~is_echo]),
        noise_correlations=given.rename(columns={"covariance": "correlation"}),
    )
    pd.testing.assert_frame_equal(found.policy_comparison, result.policy_comparison)


def test_causes_that_cannot_be_singled_out_still_give_a_proxy():
    """Every test moves all 40 metrics, along four directions."""
    archive = simulate(TUNING["dense"], 1)
    options = {"candidates": "all", "noise_correlations": archive.correlations()}
    rows = fit(archive.stats(), outcome=OUTCOME, **options).proxy_weights
    found = rows.groupby("driver").weight.last().reindex(archive.metrics[:-1], fill_value=0)
    true = archive.effects @ archive.beta
    assert np.mean((archive.effects @ found - true) ** 2) < 0.15 * np.mean(true**2)
    assert "ok" not in set(rows.status)
