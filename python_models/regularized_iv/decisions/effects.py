"""Each treated arm against its control: the effects that people read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regularized_iv.contrasts import build_contrasts, group_sums
from regularized_iv.linalg import blocks, diagonals, outer
from regularized_iv.moments import ArmMoments, Flags, Floats, Ints, Labels


@dataclass(frozen=True)
class Effects:
    """N treated arms by M metrics, sorted by experiment."""

    arms: ArmMoments
    treated: Ints  # (N,) rows of `arms`
    control: Ints  # (N,) the first arm by name where no control is known

    def __len__(self) -> int:
        return len(self.treated)

    @cached_property
    def value(self) -> Floats:
        return self.arms.mean[self.treated] - self.arms.mean[self.control]

    @cached_property
    def variance(self) -> Floats:
        return self._both(diagonals(self.arms.covariance))

    @property
    def has_control(self) -> Flags:
        return self.arms.is_control[self.control]

    @property
    def cluster(self) -> Ints:
        return self.arms.cluster[self.treated]

    @property
    def labels(self) -> dict[str, Labels]:
        return {
            "experiment_id": self.arms.experiment_id[self.treated],
            "arm_id": self.arms.arm_id[self.treated],
            "control_arm_id": self.arms.arm_id[self.control],
        }

    def noise(self) -> Floats:
        """(N, M, M), with missing covariances at the values that stand for them."""
        noise = np.empty((len(self), *self.arms.covariance.shape[1:]))
        for rows in blocks(noise):
            noise[rows] = self._both(self.arms.covariance, rows)
        return noise

    def noise_sum(self, weight: Floats, control_weight: Floats) -> Floats:
        """(M, M): a weighted sum of the noise in the treated arms and in their controls."""
        size = len(self.arms.n)
        per_arm = np.bincount(self.treated, weight, size)
        per_arm += np.bincount(self.control, control_weight, size)
        return np.tensordot(per_arm / self._n, self.arms.covariance, 1)

    def noise_times(self, vectors: Floats) -> Floats:
        """(N, M): each effect's noise covariance times its vector."""
        return self._times(self.treated, vectors) + self._times(self.control, vectors)

    def noise_between(self, left: Floats, right: Floats) -> Floats:
        """(N,): the covariance of the noise in `left @ effect` and in `right @ effect`."""
        return (left * self.noise_times(right)).sum(axis=1)

    def control_noise(self, vectors: Floats) -> Floats:
        """(N,): the part of the variance of `vectors @ effect` that comes from the control."""
        return (vectors * self._times(self.control, vectors)).sum(axis=1).clip(0)

    def slack(self, left: Floats, right: Floats) -> Floats:
        """(N,): how far missing covariances can move `noise_between`, by Cauchy-Schwarz."""
        slack = np.zeros(len(self))
        if self.arms.unknown is None:
            return slack
        left, right = (np.broadcast_to(np.abs(side), self.value.shape) for side in (left, right))
        for arm in (self.treated, self.control):
            for rows in blocks(self.arms.covariance):
                covariance = self.arms.covariance[arm[rows]]
                radius = outer(np.sqrt(diagonals(covariance))) + np.abs(covariance)
                radius *= self.arms.unknown[arm[rows]]
                form = np.einsum("ki,kij,kj->k", left[rows], radius, right[rows])
                slack[rows] += form / self._n[arm[rows]]
        return slack

    def cluster_sums(self, values: Floats) -> Floats:
        """The sums of `values` (N, ...) over each cluster that has an effect."""
        return group_sums(values, np.unique(self.cluster, return_inverse=True)[1])

    @cached_property
    def _n(self) -> Floats:
        return np.nan_to_num(self.arms.n, nan=1.0)

    def _both(self, per_arm: Floats, rows: slice = slice(None)) -> Floats:
        treated, control = self.treated[rows], self.control[rows]
        return (per_arm[treated].T / self._n[treated] + per_arm[control].T / self._n[control]).T

    def _times(self, arm: Ints, vectors: Floats) -> Floats:
        vectors = np.broadcast_to(vectors, self.value.shape)
        product = np.empty(vectors.shape)
        for rows in blocks(self.arms.covariance):
            product[rows] = (self.arms.covariance[arm[rows]] @ vectors[rows, :, None])[:, :, 0]
        return product / self._n[arm, None]


def against_controls(arms: ArmMoments) -> Effects:
    if (arms.n == 1).any():
        arms = build_contrasts(arms).arms  # which lends a covariance to arms of one unit
    controls_first = np.lexsort((~arms.is_control, arms.experiment))
    control = controls_first[np.searchsorted(arms.experiment, arms.experiment)]
    treated = np.flatnonzero(control != np.arange(len(control)))
    return Effects(arms, treated, control[treated])
