"""Arm moments: all that any estimator needs to know about the units."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Flags = NDArray[np.bool_]
Labels = NDArray[np.object_]


@dataclass(frozen=True)
class ArmMoments:
    """A arms by M metrics: the drivers, then the outcome. Arms are sorted by experiment."""

    metrics: tuple[str, ...]
    experiment_id: Labels  # (A,)
    arm_id: Labels  # (A,)
    experiment: Ints  # (A,) 0, 1, ... in order
    cluster: Ints  # (A,) experiments that share a control group share a cluster
    is_control: Flags  # (A,) all False in an experiment with no known control
    n: Floats  # (A,) NaN for effect estimates
    mean: Floats  # (A, M)
    covariance: Floats  # (A, M, M) between units, zero where n is 1; of the mean where n is NaN
    unknown: Flags | None = None  # (A, M, M) not given; `covariance` holds a possible value
    supplied: Flags | None = None  # (A, M, M) not measured, but made from a given correlation
