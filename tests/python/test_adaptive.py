"""The default estimator against simulations whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.accuracy.score import coefficients, draws, false_findings, score
from benchmarks.accuracy.simulate import World, simulate
from benchmarks.accuracy.worlds import A_A
from regularized_iv.analysis import fit_analysis
from regularized_iv.core.contrasts import build_contrasts
from regularized_iv.estimators.adaptive import adaptive
from regularized_iv.settings import Settings

pytestmark = pytest.mark.filterwarnings("error")

PLAIN = World("plain", "t3", experiments=150, drivers=3, signal=4)


def arms_of(world, seed=0):
    """In standard units."""
    return mixed(simulate(world, np.random.default_rng(seed)), np.diag(1 / world.scales))


def mixed(arms, matrix):
    """New metrics: one for each row of the matrix."""
    matrix = np.array(matrix, dtype=float)
    return replace(
        arms,
        metrics=tuple(f"m{j}" for j in range(len(matrix))),
        mean=arms.mean @ matrix.T,
        covariance=matrix @ arms.covariance @ matrix.T,
    )


def fitted(arms, level=0.95):
    settings = Settings(arms.metrics[-1], arms.metrics[:-1], confidence_level=level)
    return fit_analysis(build_contrasts(arms), settings)


def covers(estimate, truth):
    return (estimate.ci_lower <= truth) & (truth <= estimate.ci_upper)


def test_it_beats_every_peer_when_effects_are_sparse_and_weak():
    result = score(World("sparse", "sparse", 600, signal=0.2, direct=0.4, max_arms=2), 200)
    assert result.ratios.min() > 1.3
    assert result.coverage >= 0.91
    assert result.width < 1.6


@pytest.mark.parametrize(
    "world",
    [
        World("direct", signal=0.5, direct=0.7),
        World("common", signal=0.5, common_direct=0.5, common_lift=0.5),
        World("growing", "t3", direct=1, direct_follows="strength"),
        World("small", signal=0.5, direct=0.5, units="normal", arm_size=6, size_spread=0.3),
        World("skewed", "sparse", 800, signal=0.5, direct=0.5, units="revenue", arm_size=60),
    ],
    ids=lambda world: world.name,
)
def test_errors_are_centred_and_as_large_as_the_standard_errors_say(world):
    estimates = [coefficients(contrasts) for contrasts in draws(world, 60)]
    truth = world.slopes * world.scales[-1] / world.scales[:-1]
    z = np.array([(e.estimate - truth) / e.std_error for e in estimates])
    assert abs(z.mean()) < 0.45
    assert 0.7 < z.std() < 1.25


def test_experiments_with_no_event_do_not_prove_the_slope_zero():
    rng = np.random.default_rng(0)
    arms = arms_of(World("w", experiments=200, signal=10, arm_size=1000, size_spread=0.5))
    rate = rng.poisson(arms.n * 1e-4) / arms.n
    mean = np.column_stack([arms.mean[:, 0], rate])
    covariance = arms.covariance * [[1, 0], [0, 0]] + rate[:, None, None] * [[0, 0], [0, 1]]
    contrasts = build_contrasts(replace(arms, mean=mean, covariance=covariance))
    least = np.sqrt(1e-4 / (contrasts.weight @ contrasts.x[:, 0] ** 2))
    assert 0.7 * least < coefficients(contrasts).std_error[0] < 2 * least


def test_a_a_tests_give_few_findings():
    excludes_zero, ok = false_findings(A_A, 300)
    assert excludes_zero < 0.05
    assert ok <= 0.03


def test_the_blend_and_the_direct_variance_follow_the_direct_effects():
    world = World("w", experiments=1000, signal=2, max_arms=2)
    clean, direct = (adaptive(build_contrasts(arms_of(replace(world, direct=d)))) for d in (0, 1))
    assert clean.blend > 0.5
    assert direct.blend == 0
    assert direct.direct.variance.mean() == pytest.approx(2 / world.arm_size, rel=0.25)


def test_the_intercept_is_the_common_direct_effect():
    world = World("w", signal=2, common_direct=1, common_lift=1)
    fit = fitted(arms_of(world))
    intercept = fit.intercept(fit.coefficients.estimate)
    assert intercept == pytest.approx(np.sqrt(2 / world.arm_size), rel=0.1)


@pytest.mark.parametrize("direct", [0, 1])
def test_scales_and_order_do_not_matter(direct):
    arms = arms_of(replace(PLAIN, direct=direct))
    before = fitted(arms).coefficients
    scale, order = np.array([1e-6, 1e7, 3.0, 100.0]), [2, 0, 1, 3]
    other = mixed(arms, np.diag(scale)[order])
    backwards = {f: getattr(other, f)[::-1] for f in ("n", "mean", "covariance", "is_control")}
    experiment = arms.experiment[-1] - arms.experiment[::-1]
    after = fitted(
        replace(other, experiment=experiment, cluster=experiment, **backwards)
    ).coefficients
    back = scale[order[:-1]] / scale[-1]
    for field in ("estimate", "ci_lower", "ci_upper"):
        moved = getattr(after, field) * back - getattr(before, field)[order[:-1]]
        assert np.abs(moved).max() < 1e-4 * before.std_error.min()


@pytest.mark.parametrize("seed", range(3))
def test_an_interval_ends_at_zero_at_the_level_of_the_p_value(seed):
    arms = mixed(arms_of(World("w", experiments=60, signal=1), seed), [[1, 0], [0.45, 1]])
    estimate = fitted(arms).coefficients
    at_p = fitted(arms, 1 - estimate.p_value[0]).coefficients
    assert min(abs(at_p.ci_lower[0]), abs(at_p.ci_upper[0])) < 1e-6
    assert covers(at_p, estimate.estimate).all()


def with_unmoved_driver(arms):
    rng = np.random.default_rng(1)
    extra = rng.normal(size=len(arms.n)) / np.sqrt(arms.n)
    covariance = np.insert(np.insert(arms.covariance, -1, 0, axis=1), -1, 0, axis=2)
    covariance[:, -2, -2] = 1
    metrics = (*arms.metrics[:-1], "extra", "y")
    mean = np.insert(arms.mean, -1, extra, axis=1)
    return replace(arms, metrics=metrics, mean=mean, covariance=covariance)


def test_an_unmoved_driver_does_not_spoil_the_others():
    arms = arms_of(PLAIN)
    alone, together = fitted(arms).coefficients, fitted(with_unmoved_driver(arms)).coefficients
    assert list(together.status) == ["ok", "ok", "ok", "not_identified"]
    assert (np.abs(together.estimate[:3] - alone.estimate) < alone.std_error).all()
    assert (together.std_error[:3] < 1.5 * alone.std_error).all()
    assert np.isnan([together.estimate[3], together.ci_lower[3], together.ci_upper[3]]).all()


def test_a_total_of_two_drivers_and_a_constant_leave_the_third_identified():
    unit = np.eye(4)
    fit = fitted(mixed(arms_of(PLAIN), [*unit[:3], unit[0] + unit[1], 0 * unit[0], unit[3]]))
    assert list(fit.coefficients.identified) == [False, False, True, False, False]
    assert covers(fit.coefficients, PLAIN.slopes[2])[2]
    first_and_total = fit.effect(np.array([[1.0, 0, 0, 1, 0]]))
    assert first_and_total.status[0] == "ok"
    assert covers(first_and_total, PLAIN.slopes[0]).all()


@pytest.mark.parametrize("controls", [True, False])
def test_two_experiments_do_not_identify_three_drivers(controls):
    world = World("w", experiments=2, drivers=3, signal=100, max_arms=2, controls=controls)
    assert not any(fitted(arms_of(world, seed)).coefficients.identified.any() for seed in range(5))


def test_effects_that_vary_less_than_their_stated_noise_identify_nothing():
    arms = arms_of(PLAIN)
    assert not fitted(replace(arms, covariance=1e4 * arms.covariance)).coefficients.identified.any()


def test_arms_that_happen_to_lie_on_a_line_keep_their_sampling_noise():
    arms = arms_of(World("w", experiments=10, signal=100, max_arms=2, controls=False))
    contrasts = build_contrasts(replace(arms, mean=arms.mean[:, :1] * [1, 2]))
    b = np.array([-2.0, 1.0])
    least = (contrasts.x[:, 0] ** 2 @ (1 / (contrasts.noise_times(b) @ b))) ** -0.5
    assert 0.95 * least < coefficients(contrasts).std_error[0] < 1.5 * least


def test_an_outcome_that_is_an_exact_sum_of_drivers_is_recovered():
    estimate = fitted(mixed(arms_of(PLAIN), [*np.eye(4)[:2], [2, -1, 0, 0]])).coefficients
    np.testing.assert_allclose(estimate.estimate, [2, -1], atol=1e-6)
    assert estimate.warnings == ["singular_noise"] * 2


def test_one_experiment_with_many_arms_is_enough():
    world = World("w", experiments=1, max_arms=1000, signal=2)
    fit = fitted(arms_of(world))
    assert fit.coefficients.status[0] == "ok"
    assert covers(fit.coefficients, world.slopes).all()
    assert np.isnan(fit.leave_one_out()).all()


def test_leaving_one_experiment_out_agrees_with_refitting():
    fit = fitted(arms_of(World("w", experiments=100, drivers=2, signal=10)))
    contrasts, slopes = fit.contrasts, fit.coefficients
    changes = fit.leave_one_out() / slopes.std_error
    for experiment in np.argsort(-np.abs(changes).max(axis=1))[:4]:
        refit = coefficients(contrasts.subset(contrasts.experiment != experiment))
        actual = (refit.estimate - slopes.estimate) / slopes.std_error
        np.testing.assert_allclose(changes[experiment], actual, atol=0.2)


def test_copies_in_one_cluster_do_not_count_as_more_data():
    arms = arms_of(World("w", experiments=200, signal=20, direct=1))
    fields = ("experiment_id", "arm_id", "is_control", "n", "mean", "covariance", "cluster")
    copies = {f: np.concatenate([getattr(arms, f)] * 4) for f in fields}
    experiment = np.concatenate([arms.experiment + 200 * copy for copy in range(4)])
    # Before any rival answer widens it: copies also repeat a chance sign that slopes differ.
    once, repeated = (
        fitted(each).estimation.adaptive.model.estimate(np.eye(1), 0.95).std_error
        for each in (arms, replace(arms, experiment=experiment, **copies))
    )
    assert repeated == pytest.approx(once, rel=0.15)
