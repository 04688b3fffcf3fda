"""Every form of input gives the same choice, and a faulty one gets a clear error."""

import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.selection.score import fit_archive
from benchmarks.selection.simulate import OUTCOME, simulate
from regularized_iv import InputError, fit
from test_candidates import CLEAR, causes, every_table

ARCHIVE = simulate(CLEAR, 1)
STATS, CORRELATIONS = ARCHIVE.stats().astype({"metric": str}), ARCHIVE.correlations()
FIGURES = ["probability", "estimate", "typical_change"]


def choose(stats=STATS, covariances=None, **given):
    given = {"candidates": "all", "noise_correlations": CORRELATIONS} | given
    return fit(stats, covariances, outcome=OUTCOME, **given)


def covariances():
    sd = STATS.assign(sd=STATS.variance**0.5)[["experiment_id", "arm_id", "metric", "sd"]]
    pairs = sd.merge(sd, on=["experiment_id", "arm_id"], suffixes=("_a", "_b")).merge(CORRELATIONS)
    return pairs.assign(covariance=pairs.correlation * pairs.sd_a * pairs.sd_b)


@pytest.fixture(scope="module")
def ranking():
    return choose().driver_ranking


def test_covariances_by_arm_equal_their_correlations(ranking):
    found = choose(covariances=covariances(), noise_correlations=None).driver_ranking
    np.testing.assert_allclose(found[FIGURES], ranking[FIGURES], rtol=1e-3)


@pytest.mark.parametrize("source", ["supplied", "measured"])
def test_correlations_give_named_drivers_the_answer_of_covariances(source):
    given = {"outcome": OUTCOME, "drivers": causes(ARCHIVE)}
    made = fit(STATS, noise_correlations=CORRELATIONS.assign(source=source), **given)
    exact = fit(STATS, covariances(), noise_correlations="independent", **given)
    np.testing.assert_allclose(made.coefficients.ci_lower, exact.coefficients.ci_lower)
    assert ("noise_sensitivity" in set(made.diagnostics.diagnostic)) == (source == "supplied")


def test_the_order_of_rows_and_candidates_changes_nothing(ranking):
    found = choose(STATS.sample(frac=1, random_state=0), candidates=ARCHIVE.metrics[-2::-1])
    pd.testing.assert_frame_equal(found.driver_ranking, ranking)


@pytest.mark.parametrize("scale", [1e-80, 1e80])
def test_the_scale_of_a_metric_changes_nothing(ranking, scale):
    factor = np.where(
        STATS.metric == OUTCOME, scale, np.where(STATS.metric == "m001", 1 / scale, 1)
    )
    stats = STATS.assign(mean=STATS["mean"] * factor, variance=STATS.variance * factor**2)
    found = choose(stats).driver_ranking
    np.testing.assert_allclose(found.probability, ranking.probability, atol=1e-3)


def test_without_correlations_the_causes_are_found_but_not_ok():
    rows = choose(noise_correlations=None).coefficients
    assert rows.driver.tolist() == causes(ARCHIVE)
    assert (rows.status == "noise_unknown").all()


def test_a_covariate_narrows_the_average_over_models():
    """A metric with no true effects stands for the outcome before the test."""
    archive = simulate(replace(CLEAR, outcome_keenness=0.1), 1)
    sd, rng = np.sqrt(archive.variance[:, -1:]), np.random.default_rng(0)
    before = rng.normal(size=sd.shape) / np.sqrt(archive.n)[:, None]
    share = np.append(np.ones(12), 1 / np.sqrt(10))
    correlation = np.pad(archive.correlation * np.outer(share, share), (0, 1))
    correlation[-1, -2] = correlation[-2, -1] = 3 / np.sqrt(10)
    noisier = replace(
        archive,
        metrics=[*archive.metrics, "before"],
        mean=np.hstack([archive.mean[:, :-1], archive.mean[:, -1:] + 3 * sd * before, before]),
        variance=np.hstack([archive.variance[:, :-1], 10 * sd**2, np.ones(sd.shape)]),
        correlation=correlation,
    )
    given = {"noise_correlations": noisier.correlations(), "candidates": archive.metrics[:-1]}
    adjusted, plain = (choose(noisier.stats(), covariates=c, **given) for c in ("before", None))
    errors = [
        result.fit.selection.draws[:, archive.beta != 0].std(axis=0)
        for result in (fit_archive(archive), adjusted, plain)
    ]
    np.testing.assert_allclose(errors[1], errors[0], rtol=0.2)
    assert (errors[2] > 2 * errors[0]).all()


def test_constant_and_empty_candidates_are_named_and_not_chosen():
    one = STATS[STATS.metric == OUTCOME]
    extra = [one.assign(metric="flat", mean=0.1, variance=0.0), one.assign(metric="void", n=0)]
    result = choose(pd.concat([STATS, *extra]))
    assert result.coefficients.driver.tolist() == causes(ARCHIVE)
    assert not result.driver_ranking.set_index("driver").probability[["flat", "void"]].any()
    assert "flat, void" in result.diagnostics.set_index("diagnostic").message["constant_candidates"]


@pytest.mark.parametrize(
    "stats",
    [
        STATS.head(0),
        STATS[STATS.arm_id == 0],
        STATS[STATS.experiment_id < 1],
        STATS[STATS.experiment_id < 4],
        STATS.assign(n=1),
        STATS.assign(mean=1.0, variance=0.0),
    ],
)
def test_data_that_say_too_little_choose_nothing(stats):
    tables = every_table(choose(stats, candidates=ARCHIVE.metrics[:-1]))
    assert tables["coefficients"].empty
    assert len(tables["driver_ranking"]) == 12


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"candidates": ["m001", "typo"]}, "Unknown metric 'typo'"),
        ({"candidates": ["m001", OUTCOME]}, "the outcome and again as a candidate"),
        ({"candidates": []}, "or give candidates"),
        ({"noise_correlations": "none"}, "or 'independent'"),
        ({"noise_correlations": CORRELATIONS.iloc[:, :2]}, "has no column correlation"),
        ({"noise_correlations": CORRELATIONS.assign(correlation=30)}, "from -1 to 1"),
        (
            {"noise_correlations": pd.concat([CORRELATIONS, CORRELATIONS.assign(correlation=0)])},
            "'m000' and 'm001' two values",
        ),
        ({"covariances": covariances().assign(covariance=1e9)}, "impossible correlation"),
    ],
)
def test_faulty_input_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        choose(**given)


def test_too_many_candidates_are_refused_at_once():
    start = time.process_time()
    with pytest.raises(InputError, match="1,001 candidates, and at most 1,000"):
        choose(candidates=[f"metric{j}" for j in range(1001)])
    assert time.process_time() - start < 0.5
