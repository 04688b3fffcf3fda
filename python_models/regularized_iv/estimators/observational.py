"""Unit-level least squares with experiment fixed effects: the confounded baseline."""

import numpy as np

from regularized_iv.contrasts import Contrasts, group_sums
from regularized_iv.estimators.estimate import WEAK, Estimate
from regularized_iv.estimators.inference import ScoreTest, conclude, within_df
from regularized_iv.estimators.linear import Solution, solve
from regularized_iv.linalg import cross
from regularized_iv.moments import Floats


def total_products(contrasts: Contrasts) -> Floats:
    """(M, M): cross-products of the units about their experiment's mean."""
    within = np.tensordot(contrasts.arms.n - 1, contrasts.arms.covariance, 1)
    return within + cross(contrasts.effect, contrasts.weight)


def solve_observational(contrasts: Contrasts) -> Solution:
    total = total_products(contrasts)
    return solve(total, total)


def observational(contrasts: Contrasts, confidence_level: float) -> Estimate:
    arms, solution = contrasts.arms, solve_observational(contrasts)
    b, n_clusters = solution.b, arms.cluster.max() + 1
    between = (contrasts.weight * (contrasts.effect @ b))[:, None] * contrasts.effect
    scores = group_sums(between, contrasts.cluster, n_clusters)
    scores += group_sums((arms.n - 1)[:, None] * (arms.covariance @ b), arms.cluster)
    pulls = scores[:, :-1] @ solution.inverse
    cluster_df = max(n_clusters - 1, 1)
    clustered = pulls.T @ pulls * n_clusters / cluster_df
    unit_df = max(within_df(contrasts) + contrasts.count.sum() - len(solution.beta), 1)
    classical = solution.inverse * max(scores.sum(axis=0) @ b, 0) / unit_df
    variance = np.array([np.diag(clustered), np.diag(classical)])
    test = ScoreTest(variance, np.array([[cluster_df], [unit_df]]))
    estimate = conclude(solution, clustered + classical, test, confidence_level)
    # No interval of this estimator allows for confounding, so none is ok as a causal claim.
    return estimate.demoted(solution.identified, WEAK)
