"""Cross-validation folds that do not change between runs."""

from hashlib import blake2b

import numpy as np

from regularized_iv.core.contrasts import Contrasts
from regularized_iv.core.moments import Ints


def assign_folds(contrasts: Contrasts, n_folds: int) -> Ints:
    """(K,) by a hash of the first experiment id in each cluster."""
    arms = contrasts.arms
    clusters, first = np.unique(arms.cluster, return_index=True)
    digests = (blake2b(str(name).encode(), digest_size=4) for name in arms.experiment_id[first])
    folds = np.array([int(digest.hexdigest(), 16) % n_folds for digest in digests], dtype=np.intp)
    return folds[np.searchsorted(clusters, contrasts.cluster)]
