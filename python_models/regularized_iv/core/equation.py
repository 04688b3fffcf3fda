"""The estimating equation `sum_k [f_k e_k - (df_k / dw) Omega_k b] = 0`.

Here w is a contrast's effects, b = (-beta, 1), e = w'b less the treated intercept, and f is an
instrument times a weight. By Stein's lemma (Stein 1981) each term has mean zero for any smooth f.
Without the second part it is plain IV. The equation is linear, so it is kept as matrices that
multiply (b, -intercept).
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regularized_iv.core.contrasts import Contrasts, independent_groups
from regularized_iv.core.linalg import group_sums, whitener
from regularized_iv.core.moments import Floats, Ints

# df / dw of a slice of the contrasts, (k, R + 1, M). All of it at once can take gigabytes.
Jacobian = Callable[[slice], Floats]


@dataclass(frozen=True)
class Equation:
    contrasts: Contrasts
    instrument: Floats  # (K, R + 1) f. The last is the intercept's, and zero if there is none.
    variance: Floats  # (K,) of the residual, as the weights assume it
    jacobian: Jacobian | None  # None for no noise correction
    part: Ints  # (K,) usually the experiment, renumbered; see `_parts`
    terms: Floats  # (parts, R + 1, M + 1)
    direct_bias: Floats  # (R + 1,) bias of the sum per unit of direct effects' variance

    @property
    def first_contrast(self) -> Ints:
        """(parts,): the row at which each part starts."""
        return np.flatnonzero(np.diff(self.part, prepend=-1))

    @cached_property
    def regressors(self) -> Floats:
        return np.column_stack([self.contrasts.effect, self.contrasts.treated])

    @cached_property
    def total(self) -> Floats:
        return self.terms.sum(axis=0)

    @cached_property
    def part_df(self) -> Floats:
        return np.bincount(self.part, self.contrasts.count).astype(float)

    def noise_covariance(self, rows: Floats, left: Floats, right: Floats) -> Floats:
        """(N,): the sampling covariance of `rows @ total` times two (N, M + 1) vectors.

        For normal noise this is f'f times the residuals' covariance, plus the product of the
        corrections.
        """
        loading = self.instrument @ rows.T
        plain = self.contrasts.noise_of_sums(loading, left[:, :-1], right[:, :-1])
        first = self.corrections(rows, left)
        second = first if right is left else self.corrections(rows, right)
        return plain + (1 / self.part_df) @ (first * second)

    def corrections(self, rows: Floats, vectors: Floats) -> Floats:
        """(parts, N): what the noise correction takes from `rows @ terms` times the vectors."""
        plain = group_sums((self.instrument @ rows.T) * (self.regressors @ vectors.T), self.part)
        pairs = (rows[:, :, None] * vectors[:, None]).reshape(len(rows), self.total.size)
        return plain - self.terms.reshape(len(self.terms), -1) @ pairs.T


def build_equation(
    contrasts: Contrasts, instrument: Floats, variance: Floats, jacobian: Jacobian | None
) -> Equation:
    regressors = np.column_stack([contrasts.effect, contrasts.treated])
    part, direct_bias = _parts(contrasts), np.zeros(instrument.shape[1])

    def terms(rows: slice, noise: Floats) -> tuple[slice, Floats]:
        block = instrument[rows, :, None] * regressors[rows, None]
        if jacobian is not None:
            slope = jacobian(rows)
            block[:, :, :-1] -= slope @ noise
            direct_bias[:] += slope[:, :, -1].sum(axis=0)
        return rows, block

    shape = instrument.shape[1], regressors.shape[1]
    summed = sum_by_part((terms(*block) for block in contrasts.noise_blocks()), part, shape)
    return Equation(contrasts, instrument, variance, jacobian, part, summed, direct_bias)


def linear_equation(
    contrasts: Contrasts, reading: Floats | None = None, correction: Jacobian | None = None
) -> Equation:
    """The classical estimators': size weights, no intercept, and a linear instrument.

    That is `effect @ reading` (M, D), or else the drivers. `correction` gives (k, D, M) in place of
    the Jacobian of the unweighted instrument.
    """
    weight = contrasts.weight
    basis = np.pad(whitener(contrasts.between[:-1, :-1]), [(0, 0), (0, 1)])
    drivers = contrasts.x if reading is None else contrasts.effect @ reading
    spread = (contrasts.between + contrasts.within)[-1, -1] / contrasts.count.sum()

    def jacobian(rows: slice) -> Floats:
        assert correction is not None
        return weight[rows, None, None] * (basis.T @ correction(rows))

    instrument = weight[:, None] * drivers @ basis
    return build_equation(contrasts, instrument, spread / contrasts.size, correction and jacobian)


def sum_by_part(
    blocks: Iterable[tuple[slice, Floats]], part: Ints, shape: tuple[int, int]
) -> Floats:
    """(parts, *shape): the sums of values that come as `(rows, values)`, a few at a time."""
    sums = np.zeros((part[-1] + 1, *shape))
    for rows, block in blocks:
        first, last = part[rows][[0, -1]]
        sums[first : last + 1] += group_sums(block, part[rows] - first)
    return sums


def _parts(contrasts: Contrasts) -> Ints:
    """The largest runs of contrasts that lie in one experiment and one independent group."""
    labels = np.array([contrasts.experiment, independent_groups(contrasts)])
    return np.cumsum(np.diff(labels, prepend=-1).any(axis=0)) - 1
