"""The sampler, against a sum over every model."""

from itertools import product

import numpy as np
from scipy.special import gammaln
from scipy.stats import multivariate_normal

from regularized_iv.selection import subsets


def test_probabilities_and_means_are_those_of_enumeration():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(12, 4))
    x[:, 1] = x[:, 0] + 0.3 * x[:, 1]
    x /= np.linalg.norm(x, axis=0)
    y, odds = x @ [4, 0, 2.5, 0] + rng.normal(size=12), np.array([0.5, 1.5, 1, 1])

    prior, models = subsets._SLAB_PRIOR, []
    steps = np.array([subsets._FIRST / 4, *[subsets._MOST_PRIOR] * 3])
    for slabs in map(np.array, product(range(-1, len(prior)), repeat=4)):
        held, size = slabs >= 0, (slabs >= 0).sum()
        counts = prior + np.bincount(slabs[held], minlength=len(prior))
        of_slabs = (gammaln(counts) - gammaln(prior)).sum() - gammaln(counts.sum())
        of_size = steps[:size].prod()
        variance = held * subsets.SLAB_SCALES[slabs] ** 2
        covariance = x * variance @ x.T + np.eye(12)
        weight = np.exp(of_slabs) * of_size * odds[held].prod()
        weight *= multivariate_normal(cov=covariance).pdf(y)
        models.append((weight, held, variance * (np.linalg.solve(covariance, y) @ x)))
    weights, held, means = zip(*models, strict=True)

    found = subsets.sample_subsets(x.T @ x, x.T @ y, odds, 5000)
    np.testing.assert_allclose(found.probability, np.average(held, 0, weights), atol=0.02)
    np.testing.assert_allclose(found.mean, np.average(means, 0, weights), atol=0.12)
    np.testing.assert_allclose(found.draws.mean(axis=0), found.mean, atol=0.12)
