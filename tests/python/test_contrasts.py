import numpy as np
import pytest

from regularized_iv.core.contrasts import build_contrasts
from regularized_iv.core.moments import ArmMoments


def make_arms(experiment, n, mean, covariance, has_units=True):
    experiment = np.array(experiment, dtype=np.intp)
    return ArmMoments(
        metrics=("x", "y"),
        experiment_id=experiment.astype(object),
        arm_id=np.arange(len(experiment)).astype(object),
        experiment=experiment,
        cluster=experiment,
        is_control=np.diff(experiment, prepend=-1) != 0,
        n=np.array(n, dtype=float),
        mean=np.array(mean, dtype=float).reshape(-1, 2),
        covariance=np.array(covariance, dtype=float).reshape(-1, 2, 2),
        has_units=has_units,
    )


def all_noise(contrasts):
    return np.concatenate([noise for _, noise in contrasts.noise_blocks()])


@pytest.fixture
def arms():
    rng = np.random.default_rng(0)
    root = rng.normal(size=(10, 2, 2))
    return make_arms(
        [0, 0, 1, 2, 2, 2, 3, 3, 3, 3],
        rng.integers(2, 500, 10),
        rng.normal(size=(10, 2)),
        root @ root.transpose(0, 2, 1),
    )


def test_weighted_products_equal_those_of_units_with_fixed_effects(arms):
    n = arms.n.astype(int)
    fitted = np.repeat(arms.mean, n, axis=0)
    dummies = np.eye(4)[np.repeat(arms.experiment, n)]
    within = fitted - dummies @ np.linalg.lstsq(dummies, fitted)[0]
    contrasts = build_contrasts(arms)
    products = contrasts.effect.T * contrasts.weight @ contrasts.effect
    np.testing.assert_allclose(products, within.T @ within)
    assert contrasts.count.sum() == pytest.approx(10 - 4)


def test_noise_is_that_of_an_arm_less_the_rest(arms):
    contrasts = build_contrasts(arms)
    contrasts = contrasts.subset(contrasts.experiment != 2)
    expected = []
    for arm in contrasts.arm:
        rest = arms.n * (arms.experiment == arms.experiment[arm]) * (np.arange(10) != arm)
        coefficient = np.eye(10)[arm] - rest / rest.sum()
        expected.append(np.tensordot(coefficient**2 / arms.n, arms.covariance, 1))
    expected, vector = np.array(expected), np.array([2.0, -1.0])
    np.testing.assert_allclose(all_noise(contrasts), expected)
    np.testing.assert_allclose(contrasts.noise_times(vector), expected @ vector)
    np.testing.assert_allclose(contrasts.noise_variances(), np.einsum("kii->ki", expected))
    np.testing.assert_allclose(
        contrasts.noise_sum(contrasts.weight), np.tensordot(contrasts.weight, expected, 1)
    )


def test_loadings_on_arms_give_the_same_statistic(arms):
    contrasts = build_contrasts(arms)
    loading = np.random.default_rng(1).normal(size=(len(contrasts), 3))
    on_arms = contrasts.to_arms(loading) * np.sqrt(arms.n)[:, None]
    np.testing.assert_allclose(on_arms.T @ arms.mean, loading.T @ contrasts.effect)


def test_effect_estimates_are_weighted_by_the_outcomes_standard_error():
    variances = np.array([0, 4, 9, 1, 3])[:, None, None] * np.eye(2)
    mean = [[0, 0], [1, 2], [3, 4], [0, 0], [5, 6]]
    contrasts = build_contrasts(make_arms([0, 0, 0, 1, 1], [1] * 5, mean, variances, False))
    np.testing.assert_allclose(contrasts.effect, [[1, 2], [3, 4], [5, 6]])
    np.testing.assert_allclose(contrasts.treated, 1)
    np.testing.assert_allclose(contrasts.weight / contrasts.weight[0], [1, 4 / 9, 1])
    np.testing.assert_allclose(contrasts.noise_variances()[:, 0], [4, 9, 4])


def test_an_arm_of_one_unit_borrows_its_experiments_variance():
    variances = np.array([2, 0, 7, 7])[:, None, None] * np.eye(2)
    contrasts = build_contrasts(make_arms([0, 0, 1, 1], [10, 1, 5, 5], np.zeros(8), variances))
    np.testing.assert_allclose(contrasts.noise_variances()[0], 2 / 10 + 2)


def test_no_arms_give_no_contrasts():
    contrasts = build_contrasts(make_arms([], [], [], []))
    assert contrasts.noise_times(np.ones(2)).shape == contrasts.effect.shape == (0, 2)
