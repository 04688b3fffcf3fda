"""What every estimator returns."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from regularized_iv.moments import Flags, Floats, Labels

OK = "ok"
WEAK = "weak"
NOISE_UNKNOWN = "noise_unknown"
NOT_IDENTIFIED = "not_identified"

# In standard errors. A bias this large takes the coverage of a 95% interval down to 92%.
TOLERABLE_BIAS = 0.5


@dataclass(frozen=True)
class Candidate:
    """One setting of a hyperparameter: a row per driver of riv_regularization_path."""

    hyperparameter: str
    value: float
    estimate: Floats  # (P,)
    is_selected: bool
    cv_loss: float = np.nan
    weight: float = np.nan  # of a prior's component


@dataclass(frozen=True)
class Estimate:
    """Coefficients of P drivers.

    `beta` may hold a working value for a driver that is not identified, so that residuals can be
    computed. Only `published` may be shown.
    """

    beta: Floats  # (P,) finite
    covariance: Floats  # (P, P) finite
    ci_lower: Floats  # (P,) -inf where unbounded
    ci_upper: Floats  # (P,) +inf where unbounded
    p_value: Floats  # (P,)
    status: Labels  # (P,)
    path: tuple[Candidate, ...] = ()
    without: Floats | None = None  # (experiments, P) beta with each one left out

    @classmethod
    def unidentified(cls, n_drivers: int) -> Self:
        return cls(
            beta=np.zeros(n_drivers),
            covariance=np.zeros((n_drivers, n_drivers)),
            ci_lower=np.full(n_drivers, -np.inf),
            ci_upper=np.full(n_drivers, np.inf),
            p_value=np.full(n_drivers, np.nan),
            status=np.full(n_drivers, NOT_IDENTIFIED, dtype=object),
        )

    @property
    def identified(self) -> Flags:
        return self.status != NOT_IDENTIFIED

    @property
    def std_error(self) -> Floats:
        return np.sqrt(np.diag(self.covariance).clip(0))

    def published(self, values: Floats) -> Floats:
        """Per-driver values, blank for the drivers that are not identified."""
        return np.where(self.identified, values, np.nan)

    def demoted(self, drivers: Flags, status: str) -> Self:
        """Give these drivers the status, unless they already have a graver one."""
        order = [OK, WEAK, NOISE_UNKNOWN, NOT_IDENTIFIED]
        milder = np.isin(self.status, order[: order.index(status)])
        return replace(self, status=np.where(drivers & milder, status, self.status))
