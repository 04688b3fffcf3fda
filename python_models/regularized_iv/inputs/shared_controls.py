"""Control groups that several experiments share.

Experiments linked by a control group form one cluster. Where the control's moments are also
identical, the experiments become one, in which the control counts once.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import gammaln

from regularized_iv.core.moments import ArmMoments, Flags, Floats, Ints
from regularized_iv.inputs.stats import ArmStats

_COINCIDENCE = 1e-3


def find_copies(stats: ArmStats, experiment: Ints) -> Ints:
    """(A,) a code that the copies of one control share, or -1."""
    copies = np.full(len(experiment), -1)
    may_be_control = stats.is_control | (np.bincount(experiment, stats.is_control)[experiment] == 0)
    rows = np.flatnonzero(may_be_control & stats.variance.any(axis=1))
    n, mean, variance = stats.n_units[rows], stats.mean[rows], stats.variance[rows]
    # Effect estimates put every control at zero, so there only a stated group marks a copy.
    is_sample = stats.has_units & mean.any(axis=1)
    group = stats.control_group[rows]
    key = pd.DataFrame(np.column_stack([n, mean, variance, np.where(is_sample, -1, group)]))
    code = key.groupby(list(key.columns), dropna=False, sort=False).ngroup().to_numpy()
    size = np.bincount(code)[code]
    is_copy = (group >= 0) | (is_sample & _beyond_chance(n, mean, variance, size))
    copies[rows] = np.where(is_copy & (size > 1), code, -1)
    return copies


def _beyond_chance(n: Floats, mean: Floats, variance: Floats, size: Ints) -> Flags:
    """Arms of equal n can agree by chance when every metric is a count."""
    total = n[:, None] * mean
    is_count = np.abs(total - total.round()) < 1e-6
    distinct_totals = np.where(is_count, np.sqrt(4 * np.pi * n[:, None] * variance).clip(1), 1e9)
    log_match = -np.log(np.where(variance > 0, distinct_totals, 1)).sum(axis=1)
    _, which, counts = np.unique(n, return_inverse=True, return_counts=True)
    log_expected = size * np.log(counts[which]) - gammaln(size + 1) + (size - 1) * log_match
    return log_expected < np.log(_COINCIDENCE)


def link_experiments(experiment: Ints, *codes: Ints) -> Ints:
    """(A,) groups 0, 1, ... of the experiments that are joined by arms with equal codes."""
    # A graph with a node for each experiment and for each code, and an edge for each arm's code.
    offsets = np.cumsum([labels.max(initial=-1) + 1 for labels in (experiment, *codes)])
    edges = np.hstack(
        [
            np.array([experiment, code + offset])[:, code >= 0]
            for code, offset in zip(codes, offsets, strict=False)
        ]
    )
    graph = coo_array((np.ones(edges.shape[1]), (edges[0], edges[1])), (offsets[-1] + 1,) * 2)
    return pd.factorize(connected_components(graph, directed=False)[1][experiment])[0]


def merge_copies(arms: ArmMoments, copies: Ints) -> tuple[ArmMoments, Ints]:
    """The merged arms, and the merged experiment of each row of `arms`."""
    if (copies < 0).all():
        return arms, arms.experiment
    merged = link_experiments(arms.experiment, copies)
    rows = np.flatnonzero((copies < 0) | ~pd.Index(copies).duplicated())
    rows = rows[np.argsort(merged[rows], kind="stable")]
    return replace(arms.rows(rows), experiment=merged[rows]), merged
