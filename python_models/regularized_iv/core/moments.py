"""Arm moments: all that any estimator needs to know about the units."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Flags = NDArray[np.bool_]
Labels = NDArray[np.object_]

_EXACT_DF = 1e9


@dataclass(frozen=True)
class ArmMoments:
    """A arms by M metrics: the drivers, then the outcome. Arms are sorted by experiment."""

    metrics: tuple[str, ...]
    experiment_id: Labels  # (A,)
    arm_id: Labels  # (A,)
    experiment: Ints  # (A,) 0, 1, ... in order
    cluster: Ints  # (A,) experiments that share a control group share a cluster
    is_control: Flags  # (A,) all False in an experiment with no known control
    n: Floats  # (A,)
    mean: Floats  # (A, M)
    covariance: Floats  # (A, M, M) between units, zero for an arm of one unit
    # Effect estimates have no units. Each counts as an arm of one, whose covariance is given.
    has_units: bool = True
    unknown: Flags | None = None  # (A, M, M) not given; `covariance` holds a possible value
    supplied: Flags | None = None  # (A, M, M) not measured, but made from a given correlation
    # (A, M) what other units suggest of the drivers' true means. It centres the instrument's prior.
    expected: Floats | None = None

    @property
    def is_single(self) -> Flags:
        """Arms of one unit, whose covariance cannot be measured."""
        return (self.n == 1) & self.has_units

    @property
    def pooling_weight(self) -> Floats:
        """(A,): each arm's part in a pooled covariance."""
        return self.n - 1 if self.has_units else self.n

    @property
    def variance_df(self) -> float:
        """Degrees of freedom of the variances. Those of effect estimates count as exact."""
        return float((self.n - 1).sum()) if self.has_units else _EXACT_DF

    def select(self, metrics: Flags) -> Self:
        """The same arms with only the flagged metrics (M,)."""
        index = np.flatnonzero(metrics)

        def pairs(matrices: np.ndarray) -> np.ndarray:
            # These can take gigabytes, so are copied only to leave something out.
            return matrices if metrics.all() else matrices.take(index, 1).take(index, 2)

        def flags(matrices: Flags | None) -> Flags | None:
            kept = None if matrices is None else pairs(matrices)
            return kept if kept is not None and kept.any() else None

        return replace(
            self,
            metrics=tuple(np.array(self.metrics, dtype=object)[metrics]),
            mean=self.mean[:, metrics],
            covariance=pairs(self.covariance),
            unknown=flags(self.unknown),
            supplied=flags(self.supplied),
            expected=None if self.expected is None else self.expected[:, metrics],
        )

    def rows(self, keep: Flags | Ints) -> Self:
        """Only these arms. Experiments and clusters keep their numbers."""
        per_arm: dict[str, Any] = {
            key: value[keep] for key, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        return replace(self, **per_arm)


def control_means(arms: ArmMoments, mean: Floats) -> Floats:
    """(N,) over the control arms' units, from the arms' means (A, N). NaN where there are none."""
    weight = (arms.has_units * arms.is_control * arms.n)[:, None] * ~np.isnan(mean)
    total = np.where(weight.any(axis=0), weight.sum(axis=0), np.nan)
    return (weight * np.nan_to_num(mean)).sum(axis=0) / total
