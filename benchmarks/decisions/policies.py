"""riv_policy_comparison beside the true gains of its rules.

Teams launch on `x2`, a driver, or on `echo`, which follows `x2` closely but causes nothing.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from benchmarks.decisions.worlds import ARM, STANDARD_ERROR, Tests, World, measure
from regularized_iv import FitResult
from regularized_iv.core.moments import Floats

RULES = ["x2", "echo"]
_FUTURE_TESTS = 20_000


@dataclass(frozen=True)
class Archive:
    world: World = field(default_factory=World)
    mislogged: float = 0.0  # share of tests in whose logs x1 jumps by 10 to 30 standard errors
    outages: float = 0.0  # share that cut every driver, and the outcome by far more
    priced: float = 0.0  # share that move the outcome directly, by 10 standard errors
    has_candidates: bool = False  # whether the drivers must be found, among the idle and the echo
    idle: int = 0  # metrics that tests move, and that cause nothing

    @property
    def metrics(self) -> list[str]:
        drivers = (f"x{j + 1}" for j in range(len(self.world.slopes)))
        return [*drivers, *(f"idle{j}" for j in range(self.idle)), "echo", "y"]

    @property
    def loadings(self) -> Floats:
        return np.append(self.world.loadings[0] * np.ones(self.idle + 1), self.world.loadings)

    @property
    def correlation(self) -> Floats:
        return np.outer(self.loadings, self.loadings) + np.diag(1 - self.loadings**2)

    def effects(self, rng: np.random.Generator) -> Floats:
        """(tests, treated arms, metrics) as they are logged, but for noise."""
        true = self.world.with_outcome(self.world.driver_effects(rng), rng)
        x, y = true[..., :-1], true[..., -1:]

        def hit(share: float, low: float, high: float) -> Floats:
            return (rng.random((len(x), 1, 1)) < share) * rng.uniform(low, high, (len(x), 1, 1))

        outage = hit(self.outages, 4, 15)
        y = y - outage * (sum(self.world.slopes) + 2)
        y += hit(self.priced, 10, 10) * rng.choice([-1, 1], y.shape)
        x = x - outage
        echo = 2 * x[..., 1:2] + rng.normal(0, 0.5, y.shape)
        x[..., :1] += hit(self.mislogged, 10, 30)
        shape = (*y.shape[:2], self.idle)
        idle = (rng.random(shape) < 0.1) * rng.standard_t(3, shape) * 3
        return np.dstack([x, idle, echo, y])

    def draw(self, rng: np.random.Generator) -> Tests:
        spread = self.world.size_spread
        return measure(self.effects(rng), self.metrics, self.loadings, rng, "past", spread)

    def fit(self, tests: Tests, **options: Any) -> FitResult:
        roles: dict[str, Any] = {"drivers": self.metrics[: len(self.world.slopes)]}
        if self.has_candidates:
            roles = {"drivers": [], "candidates": self.metrics[:-1]}
        return tests.fit(estimators=["adaptive"], **roles | {"compare_to": RULES} | options)

    def true_gains(self, result: FitResult, effects: Floats, units: Floats) -> pd.Series:
        """Of each rule, with the published weights, for arms with these effects and sizes."""
        table = result.proxy_weights.pivot(index="units_per_arm", columns="driver", values="weight")
        nearest = np.abs(np.log(units[:, None] / table.index.to_numpy(float))).argmin(axis=1)
        weights = table.reindex(columns=self.metrics).fillna(0).to_numpy()
        intercept = result.proxy_weights.groupby("units_per_arm")["intercept"].first().to_numpy()

        def gain(
            weights: Floats, row: np.ndarray | int, z: float, lift: Floats | float = 0
        ) -> float:
            sd = np.sqrt(((weights @ self.correlation) * weights).sum(axis=1)[row] * 2 / units)
            with np.errstate(invalid="ignore"):
                chance = ndtr((lift + (effects * weights[row]).sum(axis=1)) / sd - z)
            return float(np.mean(effects[:, -1] * np.nan_to_num(chance)))

        alone = np.eye(len(self.metrics))
        tested = {"outcome": -1} | {name: self.metrics.index(name) for name in RULES}
        gains = {name: gain(alone, row, ndtri(0.975)) for name, row in tested.items()}
        return pd.Series({"proxy": gain(weights, nearest, 0, intercept[nearest])} | gains)


WORLDS = {
    "reference": Archive(),
    "100 tests": Archive(World(tests=100, spread=2)),
    "sparse effects": Archive(World(tails="sparse")),
    "no driver matters": Archive(World(tests=300, slopes=(0, 0, 0), spread=2)),
    "most tests do harm": Archive(World(tests=400, spread=2, lift=-0.5, common_direct=-0.5)),
    "12 weak drivers": Archive(World(tests=300, slopes=(-0.3, 0.4, 0.2, 0, 0, 0.1) * 2)),
    "broken tests": Archive(World(spread=2), mislogged=0.01, outages=0.02, priced=0.05),
}
# No choice in the method was made on these.
HELD_OUT = {
    "four arms": Archive(World(tests=200, treated_arms=3, spread=1.5, confounding=-0.5)),
    "very unequal sizes": Archive(World(tests=500, size_spread=1.5, direct=0.6, lift=0.3)),
    "40 tests": Archive(World(tests=40, slopes=(0.5, 0.3), spread=3, tails="normal")),
    "many mislogged": Archive(
        World(tests=400, slopes=(0.3, 0.4), spread=2), mislogged=0.05, outages=0.01
    ),
    "outages look good": Archive(World(tests=500, slopes=(-0.8, 0.3), spread=2), outages=0.04),
    "25 candidates": Archive(World(tests=500, spread=3), has_candidates=True, idle=21),
    "25 candidates, broken": Archive(
        World(tests=300, spread=3), 0.01, 0.02, 0.03, has_candidates=True, idle=21
    ),
}


def compare(archive: Archive, rng: np.random.Generator) -> pd.DataFrame:
    """The table beside the truth, in the archive's own arms and in those of future tests."""
    tests = archive.draw(rng)
    result = archive.fit(tests)
    n = tests.stats.groupby(ARM)["n"].first()
    control = n.xs("control", level="arm_id")[tests.truth.index.get_level_values(0)].to_numpy()
    units = 2 / (1 / n[tests.truth.index].to_numpy() + 1 / control)
    repeats = -(-_FUTURE_TESTS // len(units))
    future = STANDARD_ERROR * np.vstack(
        [test for _ in range(repeats) for test in archive.effects(rng)]
    )
    return result.policy_comparison.set_index("policy").assign(
        past=archive.true_gains(result, tests.truth.to_numpy(), units),
        future=archive.true_gains(result, future, np.tile(units, repeats)),
    )


def summarize(draws: list[pd.DataFrame]) -> pd.DataFrame:
    """Gains are in standard errors of a typical effect."""
    rows = pd.concat(draws, keys=range(len(draws)), names=["draw", "policy"])
    figures = {"true gain": rows["past"] / STANDARD_ERROR, "gain": rows["gain"] / STANDARD_ERROR}
    for name in ("past", "future"):
        gap = rows[name].sub(rows[name].xs("proxy", level="policy"), level="draw")
        covers = gap.between(rows["gap_ci_lower"], rows["gap_ci_upper"])
        figures[f"covers {name}"] = covers.where(rows["gap_ci_lower"].notna()).astype(float)
    figures["proxy no worse"] = gap <= 0
    figures["shown worse"] = rows["gap_ci_upper"] < 0
    figures["answered"] = rows["gap_ci_lower"].notna()
    return pd.DataFrame(figures).groupby("policy", sort=False).mean()


def run(draws: int, rng: np.random.Generator) -> pd.DataFrame:
    """Worlds with candidates take ten times as long, and get half of the draws."""
    found = {
        name: summarize([compare(a, rng) for _ in range(-(-draws // (1 + a.has_candidates)))])
        for name, a in (WORLDS | HELD_OUT).items()
    }
    return pd.concat(found)
