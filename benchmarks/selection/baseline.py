"""Spike and slab on the observed effects, as in MR-BMA (Zuber et al. 2020).

It regresses the outcome's effects on the candidates', weighted by the outcome's precision, and so
takes their noise for signal. It has our prior on subsets, so that only the likelihood differs.
"""

import numpy as np

from regularized_iv.core.moments import Floats
from regularized_iv.core.wide import Wide
from regularized_iv.selection.subsets import sample_subsets


def observed_spike_and_slab(wide: Wide) -> tuple[Floats, Floats]:
    """Each candidate's probability, and its coefficient averaged over models."""
    count = wide.contrasts.count
    root = np.sqrt(count / wide.variance[:, -1])
    x, y = wide.effect[:, :-1] * root[:, None], wide.effect[:, -1] * root
    unit = 1 / np.linalg.norm(x, axis=0)
    x, slopes = x * unit, np.zeros(len(unit))
    for sweeps in (30, 300):
        variance = ((y - x @ slopes) ** 2).sum() / count.sum()
        found = sample_subsets(x.T @ x / variance, x.T @ y / variance, np.ones(len(unit)), sweeps)
        slopes = found.mean
    return found.probability, slopes * unit
