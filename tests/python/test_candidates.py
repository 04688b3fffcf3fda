"""Choosing drivers among candidates, against a simulation's truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from arm_frames import from_effects
from benchmarks.selection.score import fit_archive, summarize, tally
from benchmarks.selection.simulate import OUTCOME, World, simulate
from regularized_iv import fit
from regularized_iv.decisions import causal_graph
from regularized_iv.tables import TABLES

CLEAR = World(12, 250, 2, slope=0.5, echo_pushed=0.5)


def causes(archive):
    return [name for name, slope in zip(archive.metrics, archive.beta, strict=False) if slope]


def every_table(result):
    tables = {name: getattr(result, name) for name in TABLES if name != "causal_graph"}
    return tables | {"causal_graph": causal_graph([result])}


def with_combination(archive, name, weights):
    """The archive with one more candidate, made of the others in every unit."""
    sd = np.sqrt(archive.variance.mean(axis=0))
    mix = np.insert(np.eye(len(sd)), -1, [weights.get(m, 0) for m in archive.metrics] / sd, axis=1)
    covariance = mix.T @ (archive.correlation * np.outer(sd, sd)) @ mix
    variance = np.diag(covariance)
    return replace(
        archive,
        metrics=[*archive.metrics[:-1], name, OUTCOME],
        mean=archive.mean @ mix,
        variance=np.tile(variance, (len(archive.n), 1)),
        correlation=covariance / np.sqrt(np.outer(variance, variance)),
    )


@pytest.fixture(scope="module")
def archive():
    return simulate(CLEAR, 0)


@pytest.fixture(scope="module")
def result(archive):
    return fit_archive(archive)


def test_causes_are_found_and_echoes_are_not():
    world = World(30, 600, 3, slope=0.2)
    found = summarize([tally(simulate(world, seed)) for seed in range(6)])
    assert found["false"] <= 0.1 < found["rival false"]
    assert found["found"] >= 0.65
    assert found["error"] < found["rival error"] / 2
    assert found["coverage"] >= 0.9


def test_broken_experiments_name_no_false_driver():
    world = World(30, 600, 3, slope=0.25, mislogged=0.01, outages=0.02, price_tests=0.05)
    found = summarize([tally(simulate(world, seed)) for seed in range(3)])
    assert found["false"] == 0
    assert found["found"] >= 0.65


def test_outages_that_cut_a_few_metrics_name_no_driver():
    world = World(30, 400, 0, outages=0.03, outage_reach=0.2)
    assert summarize([tally(simulate(world, seed)) for seed in range(4)])["names any"] == 0


def test_a_candidate_that_nothing_moved_is_not_chosen_for_want_of_rivals(archive):
    rng, stats = np.random.default_rng(0), archive.stats().astype({"metric": str})
    still = stats[stats.metric == OUTCOME].assign(metric="still", variance=1.0)
    still["mean"] = rng.normal(size=len(still)) / np.sqrt(still.n)
    given = {"candidates": [*causes(archive), "still"], "noise_correlations": "independent"}
    result = fit(pd.concat([stats, still]), outcome=OUTCOME, **given)
    assert result.coefficients.driver.tolist() == causes(archive)


def test_the_metabolites_point_to_the_published_pair(shared_data):
    """Zuber et al. (2020) rank xl_hdl_c and l_hdl_c first, without three of the variants."""
    effects = pd.read_csv(shared_data / "metabolites" / "effect_estimates.csv")
    effects = effects[~effects.experiment_id.str.endswith(("LIPC", "APOE", "FUT2"))]
    given = {"candidates": "all", "noise_correlations": "independent"}
    ranking = fit(*from_effects(effects), outcome="amd", **given).driver_ranking
    first = ranking[ranking.group_id == 1]
    assert {"xl_hdl_c", "l_hdl_c"} <= set(ranking.driver[:3]) <= set(first.driver)
    assert first.group_probability.min() > 0.7


def test_shared_noise_alone_names_no_driver():
    world = World(20, 300, 0, twin=0.7, push=2)
    found = summarize([tally(simulate(world, seed)) for seed in range(10)])
    assert found["names any"] <= 0.1
    assert found["rival names any"] == 1


def test_a_cause_that_many_tests_lack_is_not_replaced_by_its_echo():
    found = summarize([tally(simulate(World(30, 600, slope=0.3, absent=0.4), s)) for s in range(3)])
    assert found["false"] == 0
    assert found["found"] >= 0.65


@pytest.mark.parametrize("seed", range(3))
def test_a_rarely_logged_cause_makes_no_false_driver_ok_and_erases_no_true_one(seed):
    archive = simulate(World(16, 500, 3, slope=0.5), seed)
    stats, (rare, *others) = archive.stats(), causes(archive)
    stats = stats[(stats.metric != rare) | (stats.experiment_id < 50)]
    result = fit(
        stats, outcome=OUTCOME, candidates="all", noise_correlations=archive.correlations()
    )
    rows = result.coefficients
    assert set(rows.driver[rows.status == "ok"]) <= set(others)
    assert (rows.n_experiments == 500).all()
    assert rare in result.diagnostics.set_index("diagnostic").message["scarce_candidates"]


def test_one_mislogged_test_does_not_make_an_echo_ok():
    archive = simulate(World(2, 300, 1, slope=0.5, echo_pushed=0), 0)
    cause = archive.beta != 0
    archive.mean[1, :-1] += 20 * cause * np.sqrt(2 * archive.variance[1, :-1] / archive.n[1])
    (row,) = fit_archive(archive).coefficients.itertuples()
    assert row.status == "doubtful"
    assert row.ci_lower <= 0 <= row.ci_upper


def test_the_chosen_drivers_feed_every_table(archive, result):
    tables = every_table(result)
    for name in ("coefficients", "influence", "next_experiments"):
        assert set(tables[name].driver) == set(causes(archive))
    assert set(tables["causal_graph"].cause) == set(causes(archive))
    assert (result.coefficients.status == "ok").all()
    predicted = result.predictions.astype({"experiment_id": int}).sort_values("experiment_id")
    assert np.corrcoef(predicted.predicted_effect, archive.effects @ archive.beta)[0, 1] > 0.9
    path = result.regularization_path.query("hyperparameter == 'slab_scale'")
    assert path.weight.sum() == pytest.approx(1)


def test_the_ranking_gives_means_and_spreads(archive, result):
    ranking = result.driver_ranking.set_index("driver").loc[archive.metrics[:-1]]
    assert sorted(ranking["rank"]) == list(range(1, 13))
    assert result.driver_ranking.probability.is_monotonic_decreasing
    np.testing.assert_allclose(ranking.control_mean, archive.mean[archive.is_control, :-1].mean(0))
    np.testing.assert_allclose(ranking.typical_change, archive.effects.std(axis=0), rtol=0.15)


def test_named_drivers_are_ranked_without_candidates(archive, result):
    correlations, drivers = archive.correlations(), causes(archive)
    named = fit(archive.stats(), outcome=OUTCOME, drivers=drivers, noise_correlations=correlations)
    ranking, chosen = named.driver_ranking, result.driver_ranking.head(2)
    assert ranking.probability.isna().all()
    assert ranking.driver.tolist() == chosen.driver.tolist()
    np.testing.assert_allclose(ranking.typical_impact, chosen.typical_impact, rtol=0.1)


def test_a_named_driver_stays_though_it_does_nothing(archive):
    idle = archive.metrics[int(np.argmin(archive.beta != 0))]
    given = {"candidates": "all", "noise_correlations": archive.correlations()}
    result = fit(archive.stats(), outcome=OUTCOME, drivers=idle, **given)
    assert result.coefficients.driver.tolist() == [idle, *causes(archive)]
    assert pd.isna(result.driver_ranking.set_index("driver").probability[idle])


def test_with_nothing_chosen_every_table_works_and_a_diagnostic_says_so():
    archive = simulate(replace(CLEAR, causes=0), 0)
    given = {"noise_correlations": archive.correlations(), "scenarios": {"more": {"m001": 1}}}
    tables = every_table(fit(archive.stats(), outcome=OUTCOME, candidates="all", **given))
    assert tables["coefficients"].empty
    assert len(tables["driver_ranking"]) == 12
    assert {*tables["predictions"].status, *tables["scenario_effects"].status} == {"not_identified"}
    check = tables["diagnostics"].set_index("diagnostic").loc["chosen_drivers"]
    assert check.status == "warn"
    assert check.message.startswith("No driver was chosen")


def test_an_echo_that_no_test_moved_alone_shares_its_cause_s_group():
    archive = simulate(World(2, 300, 1, slope=0.5, echo_pushed=0), 0)
    result = fit_archive(archive)
    ranking, (row,) = result.driver_ranking, result.coefficients.itertuples()
    assert ranking.group_id.tolist() == [1, 1]
    assert ranking.probability.max() < 0.9 < ranking.group_probability.min()
    assert (row.status, row.warnings) == ("doubtful", "uncertain_driver")
    assert row.ci_lower <= 0 <= row.ci_upper
    assert row.p_value > 0.05
    tests = result.next_experiments
    assert tests.driver.tolist() == tests.separates_from.tolist()[::-1]


@pytest.mark.parametrize("parts", [1, 2])
def test_a_copy_or_a_total_is_one_group_with_its_parts(archive, parts):
    cause = causes(archive)[0]
    members = [cause, archive.metrics[int(np.argmin(archive.beta != 0))]][:parts]
    result = fit_archive(with_combination(archive, "total", dict.fromkeys(members, 1)))
    ranking = result.driver_ranking.set_index("driver")
    group = ranking[ranking.group_id == ranking.group_id["total"]]
    assert set(group.index) == {*members, "total"}
    assert group.group_probability.min() > 0.99
    status = every_table(result)["coefficients"].set_index("driver").status
    assert status.to_dict() == {
        group.index[group.is_chosen].item(): "doubtful",
        causes(archive)[1]: "ok",
    }


def test_a_scenario_that_also_changes_a_candidate_not_chosen_is_doubtful(archive, result):
    cause, other = causes(archive)[0], result.driver_ranking.driver.iloc[-1]
    scenarios = {"one": {cause: 1}, "both": {cause: 1, other: 1}}
    given = {"noise_correlations": archive.correlations(), "scenarios": scenarios}
    rows = fit(archive.stats(), outcome=OUTCOME, candidates="all", **given).scenario_effects
    assert rows.status.tolist() == ["ok", "doubtful"]
    assert rows.ci_lower[0] == pytest.approx(result.coefficients.ci_lower[0])
    assert other in rows.message[1]


def test_the_backtest_chooses_again_in_each_fold():
    """The cause moves in the experiments of one fold only, so the others cannot know of it."""
    archive = simulate(replace(CLEAR, causes=1, echoes=0), 0)
    folds = fit_archive(archive)._folds
    in_first = folds.sample.arms.experiment_id[folds.fold == 0].astype(int)
    moves = archive.effects[:, archive.beta != 0][:, 0] != 0
    kept = np.union1d(in_first, np.flatnonzero(~moves))
    stats = archive.stats().loc[lambda rows: rows.experiment_id.isin(kept)]
    result = fit(
        stats, outcome=OUTCOME, candidates="all", noise_correlations=archive.correlations()
    )
    assert result.coefficients.driver.tolist() == causes(archive)
    has_cause = [causes(archive)[0] in fold.fit.settings.drivers for fold in result._folds]
    assert has_cause == [False, True, True, True, True]
