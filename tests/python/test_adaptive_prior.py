from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from benchmarks.accuracy.simulate import World, simulate
from regularized_iv.core.contrasts import build_contrasts
from regularized_iv.core.linalg import normalized
from regularized_iv.core.prior import fit_prior
from regularized_iv.estimators.adaptive import adaptive

NOISE = np.array([[1.0, 30.0], [30.0, 2500.0]])


def observe(truth, rng):
    level = rng.lognormal(0, 0.7, len(truth))
    errors = rng.multivariate_normal([0, 0], NOISE, len(truth)) * np.sqrt(level)[:, None]
    return truth + errors, level[:, None, None] * NOISE


def test_posteriors_are_near_those_of_the_true_normal_prior():
    rng, covariance = np.random.default_rng(0), np.array([[3.0, -20.0], [-20.0, 1000.0]])
    x, noise = observe(rng.multivariate_normal([0, 0], covariance, 4000), rng)
    mean, variance = fit_prior(x, noise).posterior(x, noise)
    gain = covariance @ np.linalg.inv(covariance + noise)
    exact_mean, exact_variance = (gain @ x[:, :, None])[:, :, 0], gain @ noise
    assert ((mean - exact_mean).std(axis=0) < 0.1 * exact_mean.std(axis=0)).all()
    np.testing.assert_allclose(
        np.diag(variance.mean(axis=0)), np.diag(exact_variance.mean(axis=0)), rtol=0.1
    )


def test_effects_along_single_drivers_are_learned():
    rng, variances = np.random.default_rng(0), 20 * np.diag(NOISE)
    along = np.eye(2)[rng.integers(2, size=1500)]
    truth = along * rng.normal(size=(1500, 2)) * np.sqrt(variances)
    x, noise = observe(truth, rng)
    mean, _ = fit_prior(x, noise).posterior(x, noise)
    covariance = np.diag(variances / 2)
    best_linear = (covariance @ np.linalg.solve(covariance + noise, x[:, :, None]))[:, :, 0]
    assert ((mean - truth).var(axis=0) < 0.8 * (best_linear - truth).var(axis=0)).all()


def test_the_likelihood_is_that_of_each_components_normal():
    rng = np.random.default_rng(0)
    prior = fit_prior(*observe(rng.standard_t(3, (200, 2)) * [1, 50], rng))
    z, level = rng.normal(size=(1, 2)), np.array([0.7])
    components = [np.diag(scale * prior.shape) for scale in prior.scales]
    components += [v * np.outer(axis, axis) for v in prior.axis_variances for axis in prior.axes]
    exact = [multivariate_normal.pdf(z[0], cov=c + level * np.eye(2)) for c in components]
    np.testing.assert_allclose(
        normalized(prior.likelihood(z, level))[0], normalized(np.array(exact))
    )


@pytest.mark.parametrize("power", [1.0, 0.4])
def test_the_jacobian_is_the_slope_of_the_posterior_mean(power):
    rng = np.random.default_rng(0)
    prior = fit_prior(*observe(rng.standard_t(3, (200, 2)) * [1, 50], rng))
    prior = replace(prior, weights=rng.dirichlet(np.ones(len(prior.weights))))
    z, level = 2 * rng.normal(size=(20, 2)), rng.lognormal(size=20)

    def membership(at):
        return normalized(prior.likelihood(at, level) ** power * prior.weights)

    def mean(at):
        return prior.mean(at, level, membership(at))

    slopes = np.stack([(mean(z + step) - mean(z - step)) / 2e-6 for step in 1e-6 * np.eye(2)], 2)
    jacobian = prior.jacobian(z, level, membership(z), mean(z), np.full(20, power))
    np.testing.assert_allclose(jacobian, slopes, atol=1e-6)


def test_the_path_lists_the_blend_and_nearly_all_of_the_priors_weight():
    world = World("w", "sparse", drivers=2, signal=2)
    fit = adaptive(build_contrasts(simulate(world, np.random.default_rng(0))))
    blend, *components = fit.model.path
    assert (blend.hyperparameter, blend.value) == ("liml_blend", fit.blend)
    assert sum(c.weight for c in components) == pytest.approx(1, abs=0.02)
    assert sum(c.weight for c in components if c.value < 2) > 0.85
