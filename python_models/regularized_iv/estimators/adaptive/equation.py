"""The estimating equation `sum_k [f_k e_k - (df_k / dw) Omega_k b] = 0`.

Here w is a contrast's effects, b = (-beta, 1), e = w'b less the treated intercept, and f is the
instrument times a weight. By Stein's lemma each term has mean zero for any smooth f. The equation
is linear, so it is kept as matrices that multiply (b, -intercept).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regularized_iv.contrasts import Contrasts, group_sums
from regularized_iv.estimators.adaptive.instrument import Instrument
from regularized_iv.estimators.adaptive.steady import Steady
from regularized_iv.estimators.linear import independent_groups
from regularized_iv.moments import Floats, Ints


@dataclass(frozen=True)
class Moment:
    """The weighted instrument f: R posterior means, then "is treated"."""

    contrasts: Contrasts
    instrument: Instrument
    noise: Steady  # of the residual
    direct: Floats | float = 0.0  # (K,) variance of direct effects at no strength
    growth: float = 0.0  # its slope in the instrument's strength

    @cached_property
    def variance(self) -> Floats:
        """(K,): of the residual."""
        return self.noise.variance + self.direct + self.growth * self.instrument.strength

    @cached_property
    def values(self) -> Floats:
        """(K, R + 1), with "is treated" partialled out of the first R."""
        return self._raw @ self._partial.T

    def jacobian(self, rows: slice) -> Floats:
        """(k, R + 1, R): how `values` moves with z, scaled up for the noise's shortfall."""
        variance, slope = self.variance[rows, None], self.instrument.jacobian(rows)
        weight_slope = (self.instrument.mean[rows, None] @ slope) * (-2 * self.growth)
        jacobian = (self.values[rows] / variance)[:, :, None] * weight_slope
        weight = self.contrasts.count[rows, None] / variance
        jacobian[:, :-1] += weight[:, :, None] * slope
        shortfall = (self.noise.shortfall * self.noise.variance)[rows] / self.variance[rows]
        jacobian *= (1 + shortfall + self.instrument.shortfall[rows])[:, None, None]
        return jacobian

    @cached_property
    def _raw(self) -> Floats:
        both = np.column_stack([self.instrument.mean, self.contrasts.treated])
        return both * (self.contrasts.count / self.variance)[:, None]

    @cached_property
    def _partial(self) -> Floats:
        overlap = self.contrasts.treated @ self._raw
        partial = np.eye(len(overlap))
        partial[:-1, -1] = -overlap[:-1] / (overlap[-1] or 1.0)
        return partial


@dataclass(frozen=True)
class Equation:
    moment: Moment
    part: Ints  # (K,) usually the experiment, renumbered; see `_parts`
    terms: Floats  # (parts, R + 1, M + 1)
    leak: Floats  # (R + 1,) bias of the sum per unit of direct effects' variance

    @property
    def contrasts(self) -> Contrasts:
        return self.moment.contrasts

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

    def noise_covariance(self, rows: Floats, left: Floats, right: Floats) -> Floats:
        """(N,): the sampling covariance of `rows @ total` times two (N, M + 1) vectors.

        For normal noise this is f'f times the residuals' covariance, plus the product of the
        corrections.
        """
        loading = self.moment.values @ rows.T
        on_arms = self.contrasts.to_arms(loading)
        forms = np.tensordot(on_arms.T**2, self.contrasts.arms.covariance, 1)
        plain = np.einsum("ni,nij,nj->n", left[:, :-1], forms, right[:, :-1])
        df = np.bincount(self.part, self.contrasts.count)
        first, second = (self._corrections(rows, loading, side) for side in (left, right))
        return plain + (1 / df) @ (first * second)

    def _corrections(self, rows: Floats, loading: Floats, vectors: Floats) -> Floats:
        plain = group_sums(loading * (self.regressors @ vectors.T), self.part)
        pairs = (rows[:, :, None] * vectors[:, None]).reshape(len(rows), self.total.size)
        return plain - self.terms.reshape(len(self.terms), -1) @ pairs.T


def build_equation(moment: Moment) -> Equation:
    contrasts, part = moment.contrasts, _parts(moment.contrasts)
    regressors = np.column_stack([contrasts.effect, contrasts.treated])
    terms = np.zeros((part[-1] + 1, moment.values.shape[1], regressors.shape[1]))
    loadings, leak = moment.instrument.loadings, np.zeros(terms.shape[1])
    for rows, noise in contrasts.noise_blocks():
        block = moment.values[rows, :, None] * regressors[rows, None]
        jacobian = moment.jacobian(rows)
        block[:, :, :-1] -= jacobian @ (loadings.T @ noise)
        leak += jacobian.sum(axis=0) @ loadings[-1]
        first = part[rows][0]
        sums = group_sums(block, part[rows] - first)
        terms[first : first + len(sums)] += sums
    return Equation(moment, part, terms, leak)


def _parts(contrasts: Contrasts) -> Ints:
    """The largest runs of contrasts that lie in one experiment and one independent group."""
    labels = np.array([contrasts.experiment, independent_groups(contrasts)])
    return np.cumsum(np.diff(labels, prepend=-1).any(axis=0)) - 1
