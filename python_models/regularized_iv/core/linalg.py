"""Small matrix helpers that do not depend on the metrics' scales."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csc_array

from regularized_iv.core.moments import Flags, Floats, Ints

_BLOCK_ENTRIES = 1_000_000
# An eigenvalue of a correlation matrix, per variable, that rounding in sums of products can give.
_RANK_TOLERANCE = 1e-11
# The share of its length by which a vector may leave a span: users round their figures.
_OUT_OF_SPAN = 1e-3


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


def group_sums(values: Floats, group: Ints, groups: int = 0) -> Floats:
    """Sum the rows of `values` (N, ...) by `group` (N,), giving at least `groups` rows."""
    groups = max(groups, group.max(initial=-1) + 1)
    members = csc_array(
        (np.ones(len(group)), group, np.arange(len(group) + 1)), (groups, len(group))
    )
    flat = values.reshape(len(group), int(np.prod(values.shape[1:])))
    return np.asarray(members @ flat).reshape(groups, *values.shape[1:])


def normalized(rows: Floats) -> Floats:
    return rows / rows.sum(axis=-1, keepdims=True)


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Floats:
    """A quotient in which 0 / 0 is 0 and anything else over 0 is infinite."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(np.equal(numerator, 0), 0.0, np.divide(numerator, denominator))


def scales(matrices: Floats) -> Floats:
    """Square roots of the diagonal, with one in place of zero."""
    variance = diagonals(matrices)
    return np.sqrt(np.where(variance > 0, variance, 1))


def safe_units(sizes: Floats) -> Floats:
    """Powers of two that bring sizes within 1e10 of one, where their 16th powers do not overflow.

    Ordinary sizes get a unit of one, so that nothing need be copied.
    """
    return 2.0 ** (64 * np.round(np.frexp(sizes)[1] / 64))


def whitener(matrix: Floats, tolerance: float = _RANK_TOLERANCE) -> Floats:
    """W with W' matrix W = I, and as many columns as the matrix has rank."""
    scale, values, vectors = _spectrum(matrix)
    keep = values > tolerance * len(matrix)
    return vectors[:, keep] / np.sqrt(values[keep]) / scale[:, None]


def square_root(matrices: Floats) -> Floats:
    """R with R R' = each matrix. It follows any reordering or rescaling of the variables."""
    scale, values, vectors = _spectrum(matrices)
    return scale[..., None] * (vectors * np.sqrt(values.clip(0))[..., None, :]) @ vectors.mT


def pseudo_inverse(matrix: Floats) -> Floats:
    basis = whitener(matrix)
    return basis @ basis.T


def is_in_span(vectors: Floats, matrix: Floats, scale: Floats | None = None) -> Flags:
    """Whether each row lies among the directions in which the matrix has any variance."""
    scale = scales(matrix) if scale is None else scale
    outside = vectors - vectors @ pseudo_inverse(matrix) @ matrix
    lengths = np.linalg.norm(np.array([outside, vectors]) / scale, axis=2)
    return lengths[0] <= _OUT_OF_SPAN * lengths[1]


def dependence(matrix: Floats) -> Flags:
    """Which pairs of variables take part in one exact linear dependency. Zero columns do alone."""
    _, values, vectors = _spectrum(matrix)
    null = vectors[:, values <= _RANK_TOLERANCE * len(matrix)]
    return np.abs(null @ null.T) > 1e-10


def smallest_ratio(numerator: Floats, denominator: Floats) -> float:
    """The least b' numerator b / b' denominator b. Either matrix may be singular."""
    basis = whitener(numerator + denominator)
    share = np.linalg.eigvalsh(basis.T @ numerator @ basis).min(initial=1.0)
    return float(ratio(max(share, 0), max(1 - share, 0)))


def _spectrum(matrices: Floats) -> tuple[Floats, Floats, Floats]:
    """The scales, and the eigenvalues and eigenvectors of the correlations."""
    scale = scales(matrices)
    return scale, *np.linalg.eigh(matrices / outer(scale))
