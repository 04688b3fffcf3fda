"""Each treated arm against its control: the effects that people read."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regularized_iv.core.bounds import covariance_radius
from regularized_iv.core.contrasts import pool_single_units
from regularized_iv.core.linalg import blocks, diagonals, group_sums
from regularized_iv.core.moments import ArmMoments, Flags, Floats, Ints, Labels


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
    def is_treated(self) -> Flags:
        """A second control has a row too, but shares nothing with the treatments."""
        return self.has_control & ~self.arms.is_control[self.treated]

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

    def subset(self, keep: Flags) -> "Effects":
        return replace(self, treated=self.treated[keep], control=self.control[keep])

    def select(self, drivers: Flags) -> "Effects":
        """The same effects on the flagged drivers (D,) and the outcome."""
        return replace(self, arms=self.arms.select(np.append(drivers, True)))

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
        return np.tensordot(per_arm / self.arms.n, self.arms.covariance, 1)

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
        if self._radius is None:
            return np.zeros(len(self))
        return self._radius.noise_between(np.abs(left), np.abs(right))

    def cluster_sums(self, values: Floats) -> Floats:
        """The sums of `values` (N, ...) over each cluster that has an effect."""
        return group_sums(values, np.unique(self.cluster, return_inverse=True)[1])

    @cached_property
    def _radius(self) -> "Effects | None":
        if self.arms.unknown is None:
            return None
        radius = covariance_radius(self.arms, self.arms.unknown)
        return replace(self, arms=replace(self.arms, covariance=radius))

    def _both(self, per_arm: Floats, rows: slice = slice(None)) -> Floats:
        treated, control = self.treated[rows], self.control[rows]
        return (
            per_arm[treated].T / self.arms.n[treated] + per_arm[control].T / self.arms.n[control]
        ).T

    def _times(self, arm: Ints, vectors: Floats) -> Floats:
        vectors = np.broadcast_to(vectors, self.value.shape)
        product = np.empty(vectors.shape)
        for rows in blocks(self.arms.covariance):
            product[rows] = (self.arms.covariance[arm[rows]] @ vectors[rows, :, None])[:, :, 0]
        return product / self.arms.n[arm, None]


def against_controls(arms: ArmMoments) -> Effects:
    arms = pool_single_units(arms)
    controls_first = np.lexsort((~arms.is_control, arms.experiment))
    control = controls_first[np.searchsorted(arms.experiment, arms.experiment)]
    treated = np.flatnonzero(control != np.arange(len(control)))
    return Effects(arms, treated, control[treated])
