"""What every estimator returns."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from regularized_iv.core.moments import Flags, Floats
from regularized_iv.core.solve import Solution


@dataclass(frozen=True)
class Estimate:
    """The effects of N changes of the drivers, before any check has judged them.

    Where an effect is not identified, its figures are working values that must never be shown.
    """

    value: Floats  # (N,) finite
    covariance: Floats  # (N, N) finite
    ci_lower: Floats  # (N,) -inf where unbounded
    ci_upper: Floats  # (N,) +inf where unbounded
    p_value: Floats  # (N,)
    identified: Flags  # (N,)
    is_weak: Flags  # (N,) the standard error understates the interval

    @classmethod
    def unidentified(cls, changes: Floats, confidence_level: float) -> Self:
        size = len(changes)
        zero, infinite, no = np.zeros(size), np.full(size, np.inf), np.zeros(size, dtype=bool)
        return cls(zero, np.diag(zero), -infinite, infinite, zero + 1, no, ~no)

    @property
    def std_error(self) -> Floats:
        return np.sqrt(np.diag(self.covariance).clip(0))

    @property
    def width(self) -> Floats:
        return self.ci_upper - self.ci_lower

    def spanning(self, other: "Estimate", where: Flags | bool = True) -> Self:
        """Extend the flagged intervals over those of another estimate."""
        p_value = np.where(self.value * other.value > 0, other.p_value, 1.0)
        return replace(
            self,
            ci_lower=np.minimum(self.ci_lower, np.where(where, other.ci_lower, np.inf)),
            ci_upper=np.maximum(self.ci_upper, np.where(where, other.ci_upper, -np.inf)),
            p_value=np.maximum(self.p_value, np.where(where, p_value, 0)),
        )


@dataclass(frozen=True)
class Candidate:
    """One setting of a hyperparameter: a row per driver of riv_regularization_path."""

    hyperparameter: str
    value: float
    is_selected: bool = True
    slopes: Floats | None = None  # (D,) None where they are those of the final fit
    cv_loss: float = np.nan
    weight: float = np.nan  # of a prior's component


@dataclass(frozen=True)
class Model:
    """A fitted estimator."""

    estimate: Callable[[Floats, float], Estimate]  # of changes (N, D), at a confidence level
    solution: Solution | None = None  # None if it solves no equation over the contrasts
    path: tuple[Candidate, ...] = ()
