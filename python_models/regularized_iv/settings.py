"""The settings of one analysis, checked before any data is read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Self

from regularized_iv.errors import InputError

ESTIMATORS = ("adaptive", "observational", "tsls", "l0", "liml", "jive")
L0_LOSSES = ("unbiased", "split_arm")
# Every arm holds a matrix of drivers by drivers, so memory grows with the square of this.
MAX_DRIVERS = 64
# The time to choose among them grows with the square of this.
MAX_CANDIDATES = 1000
ALL = "all"

Names = str | Iterable[str]


@dataclass(frozen=True)
class Settings:
    outcome: str
    drivers: tuple[str, ...]
    covariates: tuple[str, ...] = ()
    estimators: tuple[str, ...] = ESTIMATORS
    l0_loss: str = "unbiased"
    confidence_level: float = 0.95
    control_arms: tuple[str, ...] | None = None  # None for the usual names
    candidates: tuple[str, ...] = ()  # those that are not among the drivers

    def __post_init__(self) -> None:
        if not isinstance(self.outcome, str):
            raise InputError(f"outcome is {self.outcome!r}. Give the name of one metric.")
        self._check_roles()
        if not self.estimators:
            raise InputError(f"estimators is empty. Choose from: {', '.join(ESTIMATORS)}.")
        check_choices("estimator", self.estimators, ESTIMATORS)
        check_choices("l0_loss", [self.l0_loss], L0_LOSSES)
        if not (isinstance(self.confidence_level, Real) and 0.5 <= self.confidence_level < 1):
            raise InputError(
                f"confidence_level is {self.confidence_level!r}. "
                "Give a number from 0.5 to below 1, such as 0.95."
            )

    def check_sizes(self) -> None:
        """Of what the user asked for. A choice among candidates may leave no driver."""
        if len(self.drivers) > MAX_DRIVERS or not (self.drivers or self.candidates):
            raise InputError(
                f"drivers lists {len(self.drivers)} metrics. Give from 1 to {MAX_DRIVERS}, or give "
                "candidates to choose from."
            )
        if len(self.candidates) > MAX_CANDIDATES:
            raise InputError(
                f"There are {len(self.candidates):,} candidates, and at most {MAX_CANDIDATES:,} "
                "are allowed. List fewer."
            )

    def estimators_for(self, has_units: bool) -> tuple[str, ...]:
        """Effect estimates have no units to regress."""
        return tuple(name for name in self.estimators if has_units or name != "observational")

    def with_drivers(self, drivers: tuple[str, ...]) -> Self:
        """Candidates that are among them are candidates no longer."""
        others = set(self.candidates).difference(drivers)
        return replace(self, drivers=drivers, candidates=tuple(sorted(others)))

    def _check_roles(self) -> None:
        roles = {self.outcome: "the outcome"}
        listed = {
            "a driver": self.drivers,
            "a covariate": self.covariates,
            "a candidate": [name for name in self.candidates if name not in self.drivers],
        }
        for role, metrics in listed.items():
            for metric in metrics:
                if metric in roles:
                    raise InputError(
                        f"Metric '{metric}' is listed as {roles[metric]} and again as {role}. "
                        "List each metric once."
                    )
                roles[metric] = role


def names(value: Names | None) -> tuple[str, ...]:
    """One name stands for a list of one."""
    if value is None:
        return ()
    is_one = isinstance(value, str) or not isinstance(value, Iterable)
    return (str(value),) if is_one else tuple(map(str, value))


def check_choices(what: str, chosen: Iterable[str], valid: Sequence[str]) -> None:
    for name in chosen:
        if name not in valid:
            raise InputError(f"Unknown {what} '{name}'. Choose from: {', '.join(valid)}.")
