"""Stacks of correlation matrices (N, M, M). A possible one has no negative eigenvalue."""

import numpy as np

from regularized_iv.core.linalg import outer, scales
from regularized_iv.core.moments import Flags, Floats

# Exports round their figures, so a correlation of one may arrive slightly above it.
ROUNDING = 2e-3
_TOLERANCE = 1e-9
_STEPS = 100


def all_possible(correlation: Floats) -> bool:
    try:
        np.linalg.cholesky(correlation + _TOLERANCE * np.eye(correlation.shape[1]))
    except np.linalg.LinAlgError:
        return False
    return True


def complete(correlation: Floats, unknown: Flags) -> None:
    """Move the unknown entries, in place, toward values that the known ones allow."""
    rows = np.flatnonzero(unknown.any(axis=(1, 2)))
    for _ in range(_STEPS):
        values, vectors = np.linalg.eigh(correlation[rows])
        faulty = values[:, 0] < -_TOLERANCE
        if not faulty.any():
            return
        rows, values, vectors = rows[faulty], values[faulty], vectors[faulty]
        # Reflecting the negative eigenvalues takes fewer steps than clipping them.
        reflected = (vectors * np.abs(values)[:, None, :]) @ vectors.mT
        correlation[rows] = np.where(unknown[rows], reflected, correlation[rows])


def nearest_possible(correlation: Floats) -> Floats:
    values, vectors = np.linalg.eigh(correlation)
    clipped = (vectors * values.clip(0)[:, None, :]) @ vectors.mT
    return clipped / outer(scales(clipped))
