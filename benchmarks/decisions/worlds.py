"""Simulated tests whose true effects are known arm by arm, as frames for `fit`.

Effects are given in standard errors of a typical test's effect.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from regularized_iv import FitResult, fit
from regularized_iv.core.moments import Floats

ARM = ["experiment_id", "arm_id"]
UNITS = 5000
STANDARD_ERROR = np.sqrt(2 / UNITS)


@dataclass(frozen=True)
class Tests:
    stats: pd.DataFrame
    covariances: pd.DataFrame
    truth: pd.DataFrame  # each treated arm's true effects, indexed by ARM

    def fit(self, *, known_noise: bool = True, **options: Any) -> FitResult:
        *drivers, outcome = self.truth.columns
        covariances = self.covariances if known_noise else None
        return fit(self.stats, covariances, **{"outcome": outcome, "drivers": drivers} | options)

    def without_outcome(self) -> "Tests":
        stats = self.stats[self.stats["metric"] != self.truth.columns[-1]]
        return Tests(stats, self.covariances, self.truth)

    def __add__(self, other: "Tests") -> "Tests":
        return Tests(*map(pd.concat, zip(vars(self).values(), vars(other).values(), strict=True)))


@dataclass(frozen=True)
class World:
    tests: int = 1000
    slopes: tuple[float, ...] = (-0.3, 0.4, 0.2)
    spread: tuple[float, ...] | float = 1.0  # SD of the true driver effects
    tails: str = "t3"  # t3, normal, or sparse (one arm in twenty does anything)
    together: bool = False  # the first two drivers always move by the same amount
    lift: float = 0.0  # mean of the true driver effects
    direct: float = 0.3  # SD of direct effects
    direct_grows: bool = False  # in proportion to the arm's driver effects
    common_direct: float = 0.0
    confounding: float = 0.7  # noise correlation of each driver with the outcome
    treated_arms: int = 1
    size_spread: float = 0.5  # SD of the log of a test's size

    def draw(self, rng: np.random.Generator, name: str = "past") -> Tests:
        return self.run(self.driver_effects(rng), rng, name)

    def driver_effects(self, rng: np.random.Generator) -> Floats:
        """(tests, treated arms, drivers)."""
        unit = rng.normal(size=(self.tests, self.treated_arms, len(self.slopes)))
        per_arm = (*unit.shape[:2], 1)
        if self.tails == "t3":
            unit /= np.sqrt(rng.chisquare(3, per_arm))
        if self.tails == "sparse":
            unit *= np.sqrt(20) * (rng.random(per_arm) < 0.05)
        if self.together:
            unit[..., 1] = unit[..., 0]
        return unit * self.spread + self.lift

    @property
    def loadings(self) -> Floats:
        """Each driver's correlation with the confounder, and then the outcome's."""
        outcome = abs(self.confounding) ** 0.25
        return np.append([np.sign(self.confounding) * outcome**3] * len(self.slopes), outcome)

    def with_outcome(self, moved: Floats, rng: np.random.Generator) -> Floats:
        direct = self.direct * rng.normal(size=moved.shape[:2])
        if self.direct_grows:
            direct *= np.sqrt((moved**2).mean(axis=2))
        return np.dstack([moved, moved @ self.slopes + direct + self.common_direct])

    def run(self, moved: Floats, rng: np.random.Generator, name: str) -> Tests:
        """Tests with these true driver effects."""
        metrics = [*(f"x{j + 1}" for j in range(len(self.slopes))), "y"]
        effects = self.with_outcome(moved, rng)
        return measure(effects, metrics, self.loadings, rng, name, self.size_spread)


def measure(
    effects: Floats,
    metrics: list[str],
    loadings: Floats,
    rng: np.random.Generator,
    name: str = "past",
    size_spread: float = 0.5,
) -> Tests:
    """Add a control and noise to `effects` (tests, treated arms, metrics).

    Every metric has unit variance, and the given correlation with one confounder.
    """
    tests, treated, width = effects.shape
    correlation = np.outer(loadings, loadings) + np.diag(1 - loadings**2)
    size = rng.lognormal(0, size_spread, (tests, 1)) * rng.uniform(0.7, 1.3, (tests, treated + 1))
    n = np.rint(UNITS * size)
    mean = rng.multivariate_normal(np.zeros(width), correlation, n.shape) / np.sqrt(n)[..., None]
    mean += rng.normal(size=(tests, 1, width))
    mean[:, 1:] += STANDARD_ERROR * effects

    ids = [[f"{name}{i}" for i in range(tests)], ["control", *(f"t{a}" for a in range(treated))]]
    arms = pd.MultiIndex.from_product(ids, names=ARM)
    stats = arms.to_frame(index=False).assign(n=n.ravel())
    stats = stats.merge(pd.DataFrame({"metric": metrics}), how="cross")
    a, b = np.triu_indices(width, 1)
    pairs = pd.DataFrame({"metric_a": np.take(metrics, a), "metric_b": np.take(metrics, b)})
    return Tests(
        stats.assign(mean=mean.ravel(), variance=1.0),
        arms.to_frame(index=False).merge(pairs.assign(covariance=correlation[a, b]), how="cross"),
        pd.DataFrame(
            STANDARD_ERROR * effects.reshape(-1, width),
            index=arms[arms.get_level_values("arm_id") != "control"],
            columns=metrics,
        ),
    )


def estimates(result: FitResult, estimator: str = "adaptive") -> Floats:
    """The published coefficients, with zero for a driver that is not identified."""
    rows = result.estimator_comparison
    return rows.loc[rows["estimator"] == estimator, "estimate"].to_numpy(float, na_value=0.0)
