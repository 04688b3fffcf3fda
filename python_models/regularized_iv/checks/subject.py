"""What a check on effects looks at."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regularized_iv.core.estimate import Estimate
from regularized_iv.core.moments import Floats
from regularized_iv.core.solve import Solution
from regularized_iv.estimation import Estimation


@dataclass(frozen=True)
class Subject:
    """The published estimator's effects of N changes: single drivers, or scenarios."""

    estimation: Estimation
    changes: Floats  # (N, D) in the estimation's units
    unit: Floats  # (N,) turns a figure about an effect into the user's units
    names: tuple[str, ...]

    @cached_property
    def estimate(self) -> Estimate:
        return self.estimation.published.estimate(self.changes, self.confidence_level)

    @cached_property
    def as_given(self) -> Estimate:
        """What it would be if missing covariances had their stand-in values."""
        model = self.estimation.as_given(self.estimation.default)
        return model.estimate(self.changes, self.confidence_level)

    @property
    def confidence_level(self) -> float:
        return self.estimation.settings.confidence_level

    @property
    def solution(self) -> Solution | None:
        return self.estimation.published.solution

    @property
    def with_intercept(self) -> Floats:
        """(N, D + 1): the changes, as a `Solution` takes them."""
        return np.pad(self.changes, [(0, 0), (0, 1)])

    def identified(self) -> Iterator[tuple[int, str]]:
        return ((n, name) for n, name in enumerate(self.names) if self.estimate.identified[n])
