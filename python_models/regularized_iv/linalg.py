"""Small matrix helpers that do not depend on the metrics' scales."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from regularized_iv.moments import Flags, Floats

_BLOCK_ENTRIES = 1_000_000
_RANK_TOLERANCE = 1e-11


def blocks(array: np.ndarray) -> Iterator[slice]:
    """Slices of the first axis that keep temporaries to a few megabytes."""
    step = max(1, _BLOCK_ENTRIES // int(np.prod(array.shape[1:])))
    return (slice(start, start + step) for start in range(0, len(array), step))


def diagonals(matrices: np.ndarray) -> np.ndarray:
    """A writable view of each matrix's diagonal."""
    return np.einsum("...ii->...i", matrices)


def outer(vectors: Floats) -> Floats:
    return vectors[..., :, None] * vectors[..., None, :]


def cross(values: Floats, weight: Floats) -> Floats:
    return (values.T * weight) @ values


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Floats:
    """A quotient in which 0 / 0 is 0 and anything else over 0 is infinite."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(np.equal(numerator, 0), 0.0, np.divide(numerator, denominator))


def scales(matrices: Floats) -> Floats:
    """Square roots of the diagonal, with one in place of zero."""
    variance = diagonals(matrices)
    return np.sqrt(np.where(variance > 0, variance, 1))


def whitener(matrix: Floats) -> Floats:
    """W with W' matrix W = I, and as many columns as the matrix has rank."""
    scale = scales(matrix)
    values, vectors = np.linalg.eigh(matrix / outer(scale))
    keep = values > _RANK_TOLERANCE * len(matrix)
    return vectors[:, keep] / np.sqrt(values[keep]) / scale[:, None]


def pseudo_inverse(matrix: Floats) -> Floats:
    basis = whitener(matrix)
    return basis @ basis.T


def dependence(matrix: Floats) -> Flags:
    """Which pairs of variables take part in one exact linear dependency. Zero columns do alone."""
    scale = scales(matrix)
    values, vectors = np.linalg.eigh(matrix / outer(scale))
    null = vectors[:, values <= _RANK_TOLERANCE * len(matrix)]
    return np.abs(null @ null.T) > 1e-10


def smallest_ratio(numerator: Floats, denominator: Floats) -> float:
    """The least b' numerator b / b' denominator b. Either matrix may be singular."""
    basis = whitener(numerator + denominator)
    share = np.linalg.eigvalsh(basis.T @ numerator @ basis).min(initial=1.0)
    return float(ratio(max(share, 0), max(1 - share, 0)))
