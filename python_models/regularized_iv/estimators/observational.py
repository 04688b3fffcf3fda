"""Unit-level least squares with experiment fixed effects: the confounded baseline."""

import numpy as np

from regularized_iv.core.contrasts import Contrasts
from regularized_iv.core.estimate import Estimate, Model
from regularized_iv.core.linalg import group_sums, is_in_span, outer, pseudo_inverse, scales
from regularized_iv.core.moments import Floats
from regularized_iv.core.score_test import ScoreTest


def observational(contrasts: Contrasts) -> Model:
    """The variance is the larger of the clustered one and the classical one."""
    arms = contrasts.arms
    total = np.tensordot(arms.n - 1, arms.covariance, 1) + contrasts.between
    inverse = pseudo_inverse(total[:-1, :-1])
    beta, n_clusters = inverse @ total[:-1, -1], arms.cluster.max() + 1
    b = np.append(-beta, 1)
    between = (contrasts.weight * (contrasts.effect @ b))[:, None] * contrasts.effect
    scores = group_sums(between, contrasts.cluster, n_clusters)
    scores += group_sums((arms.n - 1)[:, None] * (arms.covariance @ b), arms.cluster)
    pulls, cluster_df = scores[:, :-1] @ inverse, max(n_clusters - 1, 1)
    unit_df = max(arms.variance_df + contrasts.count.sum() - len(beta), 1)
    both = pulls.T @ pulls * n_clusters / cluster_df, inverse * max(b @ total @ b, 0) / unit_df

    def estimate(changes: Floats, confidence_level: float) -> Estimate:
        clustered, classical = (changes @ covariance @ changes.T for covariance in both)
        variance = np.maximum(np.diag(clustered), np.diag(classical)).clip(0)
        test = ScoreTest(variance, np.where(variance > np.diag(classical), cluster_df, unit_df))
        shape = clustered + classical
        covariance = shape * outer(np.sqrt(variance) / scales(shape))
        identified = is_in_span(changes, total[:-1, :-1])
        return test.estimate(changes @ beta, covariance, identified, confidence_level)

    return Model(estimate)
