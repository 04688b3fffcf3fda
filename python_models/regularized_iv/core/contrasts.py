"""Symmetric contrasts: each arm against the rest of its experiment.

They depend on neither the arms' labels nor their order, and `sum(weight * effect effect')` is
exactly the cross-product matrix of TSLS with experiment fixed effects.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from regularized_iv.core.linalg import cross, group_sums, outer
from regularized_iv.core.moments import ArmMoments, Flags, Floats, Ints

_BLOCK_ENTRIES = 250_000
# An effect estimate's control may have no variance. It then gets this share of its experiment's.
_EXACT = 1e-14
# A sandwich needs about this many clusters, and as many arms can stand in for them.
_MANY_ARMS = 20


@dataclass(frozen=True)
class Contrasts:
    """K contrasts by M metrics: the drivers, then the outcome. Sorted by experiment.

    The two mirrored contrasts of a two-arm experiment are stored as one, of either sign. Noise
    covariances are mixed from the arms' on demand, since a (K, M, M) array can take gigabytes.
    """

    arms: ArmMoments  # one-unit arms hold a pooled covariance; not cut down by `subset`
    arm_size: Floats  # (A,) units, or for effect estimates the outcome's relative precision
    arm: Ints  # (K,) row of `arms`
    effect: Floats  # (K, M) the arm's mean less that of the rest of its experiment
    treated: Floats  # (K,) the same contrast of "is treated"; 0 where no control is known
    rest_size: Floats  # (K,) total size of the other arms
    count: Floats  # (K,) degrees of freedom: an experiment's sum to its arms less one

    def __len__(self) -> int:
        return len(self.arm)

    @property
    def x(self) -> Floats:
        return self.effect[:, :-1]

    @property
    def y(self) -> Floats:
        return self.effect[:, -1]

    @property
    def experiment(self) -> Ints:
        return self.arms.experiment[self.arm]

    @property
    def cluster(self) -> Ints:
        return self.arms.cluster[self.arm]

    @property
    def size(self) -> Floats:
        """If all units had covariance S, a contrast's noise would be S / size."""
        return 1 / (1 / self.arm_size[self.arm] + 1 / self.rest_size)

    @property
    def weight(self) -> Floats:
        """TSLS weights. Any other weight must also be a multiple of `count`."""
        return self.count * self.size

    @cached_property
    def between(self) -> Floats:
        """(M, M): the cross-products of the effects, as TSLS weights them."""
        return cross(self.effect, self.weight)

    @cached_property
    def within(self) -> Floats:
        """(M, M): the part of `between` that noise is expected to give."""
        return self.noise_sum(self.weight)

    @property
    def pooled_covariance(self) -> Floats:
        """(M, M): between the units of an arm, or for effect estimates, at a weight of one."""
        if not self.arms.has_units:
            return self.within / self.count.sum()
        return np.tensordot(self.arms.n - 1, self.arms.covariance, 1) / self.arms.variance_df

    def select(self, drivers: Flags) -> "Contrasts":
        """The same contrasts with only the flagged drivers (D,)."""
        if drivers.all():
            return self
        metrics = np.append(drivers, True)
        return replace(self, arms=self.arms.select(metrics), effect=self.effect[:, metrics])

    def compare(self, values: Floats) -> Floats:
        """(K, N): the same contrasts of other figures of the arms (A, N)."""
        return _against_rest(values, self.arms.experiment, self.arm_size, self.arm)

    def subset(self, keep: Flags) -> "Contrasts":
        """The contrasts flagged in `keep` (K,), such as `is_training[contrasts.cluster]`."""
        per_contrast = [f.name for f in fields(self) if f.name not in ("arms", "arm_size")]
        return replace(self, **{name: getattr(self, name)[keep] for name in per_contrast})

    def in_units(self, unit: Floats) -> "Contrasts":
        """The same contrasts with each metric divided by its unit (M,)."""
        if (unit == 1).all():
            return self
        arms = self.arms
        arms = replace(arms, mean=arms.mean / unit, covariance=arms.covariance / outer(unit))
        if arms.expected is not None:
            arms = replace(arms, expected=arms.expected / unit)
        return replace(self, arms=arms, effect=self.effect / unit)

    def with_covariance(self, covariance: Floats) -> "Contrasts":
        """The same contrasts under another `arms.covariance`."""
        return replace(self, arms=replace(self.arms, covariance=covariance))

    def noise_times(self, vector: Floats) -> Floats:
        """(K, M): each contrast's noise covariance times one vector."""
        covariance = self.arms.covariance
        product = covariance.reshape(-1, len(vector)) @ vector
        return self.mix(product.reshape(covariance.shape[:2]))

    def noise_variances(self) -> Floats:
        """(K, M): the diagonal of each contrast's noise covariance."""
        return self.mix(np.einsum("aii->ai", self.arms.covariance))

    def noise_sum(self, weight: Floats) -> Floats:
        """(M, M): the weighted sum of the contrasts' noise covariances."""
        own, shared, pull = self._mixture
        experiment = self.arms.experiment
        per_experiment = np.bincount(self.experiment, weight * shared, len(experiment))
        per_arm = np.bincount(self.arm, weight * own, len(pull)) + pull * per_experiment[experiment]
        return np.tensordot(per_arm, self.arms.covariance, 1)

    def noise_blocks(self) -> Iterator[tuple[slice, Floats]]:
        """Yield `(rows, noise)`: the contrasts' noise covariances, a few megabytes at a time."""
        step = max(1, _BLOCK_ENTRIES // self.effect.shape[1] ** 2)
        for start in range(0, len(self), step):
            rows = slice(start, start + step)
            yield rows, self.mix(self.arms.covariance, rows)

    def mix(self, per_arm: Floats, rows: slice = slice(None)) -> Floats:
        """Turn anything linear in `arms.covariance` (A, ...) into the same of the noise."""
        own, shared, pull = self._mixture
        experiment = self.experiment[rows]
        if not len(experiment):
            return per_arm[:0]
        span = slice(*np.searchsorted(self.arms.experiment, [experiment[0], experiment[-1] + 1]))
        flat = per_arm[span].reshape(span.stop - span.start, -1)
        totals = group_sums(pull[span, None] * flat, self.arms.experiment[span] - experiment[0])
        mixed = own[rows, None] * flat[self.arm[rows] - span.start]
        mixed += shared[rows, None] * totals[experiment - experiment[0]]
        return mixed.reshape(-1, *per_arm.shape[1:])

    def noise_of_sums(self, loading: Floats, left: Floats, right: Floats) -> Floats:
        """(N,): the noise covariance of `loading.T @ effect` times `left` and `right` (N, M).

        It is summed over arms, since the contrasts of an experiment share their noise.
        """
        forms = np.tensordot(self.to_arms(loading).T ** 2, self.arms.covariance, 1)
        return np.einsum("ni,nij,nj->n", left, forms, right)

    def to_arms(self, loading: Floats) -> Floats:
        """(A, N): the coefficient of each arm's mean in `loading.T @ effect`, over its root n."""
        experiment, size = self.arms.experiment, self.arm_size[:, None]
        spread = loading / self.rest_size[:, None]
        own = group_sums(loading + spread * size[self.arm], self.arm, len(size))
        shared = group_sums(spread, self.experiment, experiment[-1] + 1)[experiment]
        return (own - size * shared) / np.sqrt(self.arms.n)[:, None]

    @cached_property
    def _mixture(self) -> tuple[Floats, Floats, Floats]:
        """Noise is `own * covariance[arm] + shared * sum(pull * covariance)` in the experiment."""
        of_mean = 1 / self.arms.n
        pull = self.arm_size**2 * of_mean
        shared = 1 / self.rest_size**2
        return of_mean[self.arm] - shared * pull[self.arm], shared, pull


def independent_groups(contrasts: Contrasts) -> Ints:
    """Clusters; but the arms of one that holds much of the data, as a global holdout does."""
    cluster = contrasts.cluster
    is_split = np.bincount(cluster)[cluster] > max(_MANY_ARMS, len(cluster) / _MANY_ARMS)
    labels = np.where(is_split, -1 - np.arange(len(cluster)), cluster)
    return np.unique(labels, return_inverse=True)[1]


def build_contrasts(arms: ArmMoments) -> Contrasts:
    """Experiments with one arm give no contrast."""
    arms = pool_single_units(arms)
    experiment = arms.experiment
    size = _arm_sizes(arms)
    total = np.bincount(experiment, size)[experiment]
    share_of_rest = 1 - size / total
    is_pair = np.bincount(experiment)[experiment] == 2
    # Of a pair, keeping the smaller arm avoids cancellation when the other is far larger.
    is_largest = _largest_arm(experiment, size) == np.arange(len(size))
    arm = np.flatnonzero(~(is_pair & is_largest) & (share_of_rest > 1e-9))

    has_control = np.bincount(experiment, arms.is_control)[experiment] > 0
    values = np.column_stack([arms.mean, has_control & ~arms.is_control])
    contrast = _against_rest(values, experiment, size, arm)
    return Contrasts(
        arms=arms,
        arm_size=size,
        arm=arm,
        effect=contrast[:, :-1],
        treated=contrast[:, -1],
        rest_size=(total - size)[arm],
        count=np.where(is_pair, 1.0, share_of_rest)[arm],
    )


def _largest_arm(experiment: Ints, size: Floats) -> Ints:
    """(A,): that of each arm's experiment."""
    return np.lexsort((-size, experiment))[np.searchsorted(experiment, experiment)]


def _against_rest(values: Floats, experiment: Ints, size: Floats, arm: Ints) -> Floats:
    values = values - values[_largest_arm(experiment, size)]
    total = np.bincount(experiment, size)[experiment]
    centre = group_sums(size[:, None] * values, experiment)[experiment] / total[:, None]
    return (values - centre)[arm] / (1 - size / total)[arm, None]


def _arm_sizes(arms: ArmMoments) -> Floats:
    if arms.has_units:
        return arms.n.astype(float)
    variance = arms.covariance[:, -1, -1]
    total = np.bincount(arms.experiment, variance)[arms.experiment]
    # An experiment that reports no error at all counts as much as the most precise one.
    smallest = total[total > 0].min() if total.any() else 1.0
    return smallest / np.where(total > 0, np.maximum(variance, _EXACT * total), smallest)


def pool_single_units(arms: ArmMoments) -> ArmMoments:
    """Give an arm of one unit the covariance of its experiment, or else of all experiments."""
    single, df = np.flatnonzero(arms.is_single), arms.n - 1
    if not len(single) or not df.any():
        return arms
    covariance = arms.covariance.copy()
    covariance[single] = np.tensordot(df, arms.covariance, 1) / df.sum()
    for row in single:
        peers = slice(*np.searchsorted(arms.experiment, arms.experiment[row] + np.arange(2)))
        if df[peers].any():
            covariance[row] = np.tensordot(df[peers], arms.covariance[peers], 1) / df[peers].sum()
    return replace(arms, covariance=covariance)
