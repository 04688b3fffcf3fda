"""An empirical Bayes prior for true driver effects: a mixture of zero-mean normals.

One family of components shares a learned shape on a geometric grid of scales, zero included. The
other lies along single drivers. Each contrast's noise is taken as a multiple of the pooled noise,
so in coordinates where that is the identity and the shape is diagonal, nothing needs inverting.

The grid of scales is that of adaptive shrinkage (Stephens 2017; Urbut et al. 2019).
"""

from dataclasses import dataclass, replace

import numpy as np

from regularized_iv.core.linalg import normalized
from regularized_iv.core.moments import Floats
from regularized_iv.core.noise import whitening

_ROUNDS = 2
_EM_STEPS = 30
_MAX_SCALES = 14
_AXIS_SCALES = 5
_AXIS_WEIGHT = 0.1  # to start with
# A contrast with this many times the typical noise does not stretch the grids: a component as wide
# as its noise would pass that noise for an effect.
_UNINFORMATIVE = 1e3


@dataclass(frozen=True)
class Prior:
    """Methods take `z = x @ basis` (K, R) and its noise variance `level` (K,)."""

    basis: Floats  # (D, R)
    inverse_basis: Floats  # (R, D) x = z @ inverse_basis
    shape: Floats  # (R,) variances at scale one
    scales: Floats  # (S,)
    axes: Floats  # (N, R) unit vectors along single drivers
    axis_variances: Floats  # (T,)
    weights: Floats  # (S + T * N,)

    def posterior(self, x: Floats, noise: Floats) -> tuple[Floats, Floats]:
        """Means (K, D) and covariances (K, D, D) of the true effects behind `x` (K, D)."""
        z, level = x @ self.basis, self.levels(noise)
        membership = normalized(self.likelihood(z, level) * self.weights)
        mean = self.mean(z, level, membership)
        # Tweedie's formula: the posterior covariance is the Jacobian times the noise.
        covariance = self.jacobian(z, level, membership, mean, np.ones(len(z)))
        covariance *= level[:, None, None]
        return mean @ self.inverse_basis, self.inverse_basis.T @ covariance @ self.inverse_basis

    def levels(self, noise: Floats) -> Floats:
        """(K,): the mean variance in z of noise covariances (K, D, D)."""
        return _levels(noise, self.basis)

    def likelihood(self, z: Floats, level: Floats) -> Floats:
        """(K, components), each row up to a constant."""
        squares = z.T**2 / level
        signal = self.shape[:, None] / level
        rows = [(np.log1p(s * signal) + squares / (1 + s * signal)).sum(0) for s in self.scales]
        total, along = squares.sum(0), (self.axes @ z.T) ** 2 / level
        for variance in self.axis_variances:
            rows.extend(total + np.log1p(variance / level) - along * variance / (variance + level))
        deviance = np.array(rows)
        deviance -= deviance.min(0)
        return np.exp(-0.5 * deviance.clip(max=200)).T

    def mean(self, z: Floats, level: Floats, membership: Floats) -> Floats:
        shaped, along = self._split(membership)
        kept = sum(
            share[:, None] * self.kept(scale, level)
            for share, scale in zip(shaped.T, self.scales, strict=True)
        )
        axis_kept = (self._axis_kept(level)[:, None] @ along)[:, 0]
        return kept * z + (axis_kept * (z @ self.axes.T)) @ self.axes

    def jacobian(
        self, z: Floats, level: Floats, membership: Floats, mean: Floats, power: Floats
    ) -> Floats:
        """(K, R, R): of `mean` in z, if `membership` came from the likelihood to this power.

        It is the mean share of z that components keep, plus the spread of their means.
        """
        shaped, along = self._split(membership)
        gain = (power / level)[:, None]
        kept = self.kept(self.scales[:, None], level[:, None])
        apart = kept * z[:, None] - mean[:, None]
        jacobian = (apart * (gain * shaped)[:, :, None]).transpose(0, 2, 1) @ apart
        np.einsum("kii->ki", jacobian)[:] += (shaped[:, None] @ kept)[:, 0]

        axis_kept, position = self._axis_kept(level)[:, None], z @ self.axes.T
        first, second = (axis_kept @ along)[:, 0], (axis_kept**2 @ along)[:, 0]
        products = self.axes[:, :, None] * self.axes[:, None]
        jacobian += np.tensordot(first + gain * second * position**2, products, 1)
        pull = along.sum((1, 2))[:, None] * mean / 2 - (first * position) @ self.axes
        cross = (gain * pull)[:, :, None] * mean[:, None]
        return jacobian + cross + cross.transpose(0, 2, 1)

    def _split(self, membership: Floats) -> tuple[Floats, Floats]:
        shaped, along = np.split(membership, [len(self.scales)], axis=1)
        return shaped, along.reshape(len(along), len(self.axis_variances), len(self.axes))

    def kept(self, scale: Floats | float, level: Floats) -> Floats:
        """(..., R): the share of z that the component with this scale keeps."""
        return scale * self.shape / (scale * self.shape + level[..., None])

    def _axis_kept(self, level: Floats) -> Floats:
        return self.axis_variances / (self.axis_variances + level[:, None])


def fit_prior(x: Floats, noise: Floats, *, normal: bool = False) -> Prior:
    """For effects `x` (K, D) with noise covariances (K, D, D). `normal` allows one component."""
    variances = np.einsum("kii->ki", noise)
    relative = (variances / variances.mean(0).clip(1e-300)).mean(1)
    weight = 1 / relative.clip(1e-6)
    spread, pooled = x.T * weight @ x, np.tensordot(weight, noise, 1)
    basis, inverse_basis = whitening(spread / len(x), pooled / len(x))
    learn = _normal_prior if normal else learn_prior
    return learn(x, _levels(noise, basis), np.ones(len(x)), basis, inverse_basis)


def learn_prior(
    x: Floats, level: Floats, count: Floats, basis: Floats, inverse_basis: Floats
) -> Prior:
    """Alternate EM for the weights with Fisher scoring for the shape, a fixed number of times."""
    prior = _with_grids(_normal_prior(x, level, count, basis, inverse_basis), x, level)
    for remaining in reversed(range(_ROUNDS)):
        likelihood = prior.likelihood(x @ prior.basis, level)
        prior = replace(prior, weights=_fit_weights(likelihood, count, prior.weights))
        if remaining and basis.shape[1] > 1:
            membership = normalized(likelihood * prior.weights)[:, : len(prior.scales)]
            prior = _reshaped(prior, x, level, count[:, None] * membership)
    return prior


def _levels(noise: Floats, basis: Floats) -> Floats:
    level = np.tensordot(noise, basis @ basis.T, 2) / max(basis.shape[1], 1)
    return level.clip(1e-9)


def _normal_prior(
    x: Floats, level: Floats, count: Floats, basis: Floats, inverse_basis: Floats
) -> Prior:
    rank, typical = basis.shape[1], np.median(level)
    length = np.linalg.norm(basis, axis=1)
    axes = basis / length.clip(1e-300)[:, None] if rank > 1 else basis[:0]
    none, one = np.zeros(0), np.ones(1)
    prior = Prior(basis, inverse_basis, np.full(rank, typical), one, axes, none, one)
    for _ in range(2):
        prior = _reshaped(prior, x, level, count[:, None])
    return prior


def _with_grids(prior: Prior, x: Floats, level: Floats) -> Prior:
    """Spread a single normal into components that reach from the noise to the largest x."""
    rank, typical = len(prior.shape), np.median(level)
    squares = (x[level <= _UNINFORMATIVE * typical] @ prior.basis) ** 2
    lowest = min(0.1, 0.1 * typical / prior.shape.max(initial=typical))
    highest = np.max((squares / prior.shape).sum(1) / max(rank, 1), initial=10)
    step = max(np.log(2.5), np.log(highest / lowest) / _MAX_SCALES)
    powers = np.arange(np.floor(np.log(lowest) / step), np.log(highest) / step + 0.5)
    scales = np.append(0, np.exp(step * powers))
    axis_variances = np.geomspace(typical, max(squares.sum(1).max(), 10 * typical), _AXIS_SCALES)
    along = _AXIS_WEIGHT * normalized(np.ones(_AXIS_SCALES * len(prior.axes)))
    shaped = normalized(np.append(0.3, 1 / (1 + (step * powers) ** 2)))
    weights = normalized(np.append(shaped, along))
    return replace(prior, scales=scales, axis_variances=axis_variances, weights=weights)


def _fit_weights(likelihood: Floats, count: Floats, weights: Floats) -> Floats:
    """EM, with every other step stretched, since plain steps crawl when effects are weak."""
    for step in range(_EM_STEPS):
        claimed = weights * ((count / (likelihood @ weights)) @ likelihood)
        updated = normalized(claimed + 1e-3 / len(weights))
        stretch = 0 if step % 2 else 3
        weights = normalized(updated * (updated / weights).clip(0.5, 2) ** stretch)
    return weights


def _reshaped(prior: Prior, x: Floats, level: Floats, membership: Floats) -> Prior:
    """One Fisher scoring step. No variance falls below its own standard error."""
    z = x @ prior.basis
    score, information = np.zeros((2, z.shape[1], z.shape[1]))
    for share, scale in zip(membership.T, prior.scales, strict=True):
        precision = 1 / (scale * prior.shape + level[:, None])
        scaled = z * precision
        score += scale * (scaled.T * share @ scaled - np.diag(share @ precision))
        information += scale**2 * precision.T * share @ precision
    information += 1 / np.outer(prior.shape, prior.shape)
    values, vectors = np.linalg.eigh(np.diag(prior.shape) + score / information)
    error = np.sqrt(2 / np.einsum("ia,ij,ja->a", vectors**2, information, vectors**2))
    return replace(
        prior,
        basis=prior.basis @ vectors,
        inverse_basis=vectors.T @ prior.inverse_basis,
        shape=np.maximum(values, error),
        axes=prior.axes @ vectors,
    )
