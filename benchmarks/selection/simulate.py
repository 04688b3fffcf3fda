"""Archives of tests on many metrics, of which a few are causes and many echo others."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from regularized_iv.core.moments import Flags, Floats, Ints

OUTCOME = "outcome"
_UNITS = 20_000


@dataclass(frozen=True)
class World:
    """Effects are in standard errors of a typical test."""

    candidates: int = 60
    tests: int = 800
    causes: int = 4
    slope: float = 0.15  # in the outcome's standard deviations for one of the cause's
    pushes: int = 2  # metrics that a treatment acts on
    push: float = 5.0  # the scale of Student's t with 3 degrees of freedom
    active: float = 1.0  # share of treatments that do anything
    echoes: float = 0.5  # share of metrics that follow one or two others
    echo: tuple[float, float] = (0.4, 1.0)  # how strongly
    echo_pushed: float = 0.15  # how often, relative to the others
    chains: bool = False  # echoes may follow echoes
    echo_causes: bool = False  # echoes may be causes
    echo_noise: bool = True  # units' metrics follow one another as their effects do
    keenness: float = 0.6  # a metric's loading on what keen users have more of
    outcome_keenness: float = 0.6
    twin: float = 0.0  # correlation of the outcome's noise with that of one metric, not a cause
    factors: int = 0  # directions in which every treatment moves all metrics
    factor: float = 1.0
    spillover: float = 0.0  # how far a push moves keenness
    direct: float = 0.3
    novelty: float = 0.0
    most_arms: int = 2
    size_spread: float = 0.0  # of the logarithm of the number of units
    absent: float = 0.0  # a third of the candidates are missing from this share of the tests
    mislogged: float = 0.0
    mislogs_causes: bool = False  # or any metric
    outages: float = 0.0
    outage_reach: float = 1.0  # share of the metrics that they cut
    price_tests: float = 0.0
    slope_spread: float = 0.0


@dataclass(frozen=True)
class Archive:
    """A arms by M metrics: the candidates, then the outcome. Controls come first in a test."""

    metrics: list[str]
    experiment: Ints  # (A,)
    n: Floats  # (A,)
    mean: Floats  # (A, M) NaN where a metric is absent
    variance: Floats  # (A, M)
    correlation: Floats  # (M, M) as buckets would estimate it
    beta: Floats  # (M - 1,)
    effects: Floats  # (treated arms, M - 1) the true ones, without faults

    @property
    def is_control(self) -> Flags:
        return np.diff(self.experiment, prepend=-1) > 0

    def stats(self) -> pd.DataFrame:
        arm, metric = np.nonzero(~np.isnan(self.mean))
        place = np.arange(len(self.n)) - np.searchsorted(self.experiment, self.experiment)
        columns = {
            "experiment_id": self.experiment[arm],
            "arm_id": place[arm],
            "metric": pd.Categorical.from_codes(metric, pd.Index(self.metrics)),
            "n": self.n[arm],
            "mean": self.mean[arm, metric],
            "variance": self.variance[arm, metric],
        }
        return pd.DataFrame(columns)

    def correlations(self) -> pd.DataFrame:
        a, b = np.triu_indices(len(self.metrics), 1)
        names = np.array(self.metrics, dtype=object)
        return pd.DataFrame(
            {"metric_a": names[a], "metric_b": names[b], "correlation": self.correlation[a, b]}
        )


def simulate(world: World, seed: int) -> Archive:
    rng, size = np.random.default_rng(seed), world.candidates
    is_echo = np.arange(size) >= size - round(size * world.echoes)
    reach = _reach(world, is_echo, rng)
    possible = size if world.echo_causes else (~is_echo).sum()
    beta = np.zeros(size)
    beta[rng.choice(possible, world.causes, replace=False)] = (
        world.slope * rng.uniform(0.6, 1.4, world.causes) * rng.choice([-1, 1, 1], world.causes)
    )
    keenness = world.keenness * rng.uniform(0.6, 1.3, size)
    loadings = _noise_loadings(world, reach, keenness, beta, rng)

    experiment = np.repeat(
        np.arange(world.tests), rng.integers(2, world.most_arms + 1, world.tests)
    )
    is_treated = np.diff(experiment, prepend=-1) == 0
    n = _UNITS * np.exp(world.size_spread * rng.normal(size=world.tests))[experiment]
    n = np.round(n * np.where(is_treated | (world.most_arms == 2), 1, 2)).clip(200)
    effects = _effects(world, is_echo, reach, keenness, int(is_treated.sum()), rng)
    mean = np.zeros((len(n), size + 1))
    mean[is_treated] = _as_logged(world, effects, beta, rng)
    error = np.sqrt(2 / _UNITS)
    mean = error * mean + rng.normal(size=(len(n), len(loadings))) @ loadings / np.sqrt(n)[:, None]
    mean += 3 + rng.normal(0, 0.3, (world.tests, size + 1))[experiment]
    variance = (loadings**2).sum(axis=0) * rng.chisquare(n[:, None], mean.shape) / n[:, None]
    is_absent = rng.random((world.tests, size)) < world.absent * (np.arange(size) % 3 == 0)
    mean[:, :-1][is_absent[experiment]] = np.nan
    buckets = rng.normal(size=(min(15 * len(n), 30_000), len(loadings))) @ loadings

    order, unit = np.append(rng.permutation(size), size), 10 ** rng.uniform(-2, 3, size + 1)
    return Archive(
        metrics=[*(f"m{j:03}" for j in range(size)), OUTCOME],
        experiment=experiment,
        n=n,
        mean=mean[:, order] * unit,
        variance=variance[:, order] * unit**2,
        correlation=np.atleast_2d(np.corrcoef(buckets[:, order].T)),
        beta=beta[order[:-1]] * unit[-1] / unit[:-1],
        effects=error * effects[:, order[:-1]] * unit[:-1],
    )


def _reach(world: World, is_echo: Flags, rng: np.random.Generator) -> Floats:
    """(D, D): what a push of one on each metric does to every metric."""
    reach = np.eye(len(is_echo))
    for echo in np.flatnonzero(is_echo):
        possible = echo if world.chains else (~is_echo).sum()
        parents = rng.choice(possible, min(rng.integers(1, 3), possible), replace=False)
        reach[:, echo] += reach[:, parents] @ rng.uniform(*world.echo, len(parents))
    return reach


def _noise_loadings(
    world: World, reach: Floats, keenness: Floats, beta: Floats, rng: np.random.Generator
) -> Floats:
    """(sources, M): how a unit's metrics follow independent normal sources."""
    own = np.sqrt(1 - keenness**2)[:, None] * (reach if world.echo_noise else np.eye(len(beta)))
    drivers = np.vstack([own, keenness, np.zeros(len(beta))])
    outcome = world.echo_noise * drivers @ beta
    outcome[-2:] += world.outcome_keenness, np.sqrt(1 - world.outcome_keenness**2)
    twin = drivers[:, rng.choice(np.flatnonzero(beta == 0))]
    outcome = np.sqrt(1 - world.twin**2) * outcome + world.twin * twin / np.linalg.norm(twin)
    return np.column_stack([drivers, outcome])


def _effects(
    world: World,
    is_echo: Flags,
    reach: Floats,
    keenness: Floats,
    arms: int,
    rng: np.random.Generator,
) -> Floats:
    odds = np.where(is_echo, world.echo_pushed, 1.0)
    pushed = rng.choice(len(odds), (arms, world.pushes), p=odds / odds.sum())
    amounts = world.push * rng.standard_t(3, (arms, world.pushes, 1))
    moved = reach + world.spillover * np.outer(rng.normal(size=len(odds)), keenness)
    effects = (amounts * moved[pushed]).sum(axis=1)
    directions = np.vstack([keenness, rng.normal(0, 0.6, (world.factors, len(odds)))])
    effects += world.factor * rng.standard_t(5, (arms, world.factors)) @ directions[: world.factors]
    return effects * (rng.random((arms, 1)) < world.active)


def _as_logged(world: World, effects: Floats, beta: Floats, rng: np.random.Generator) -> Floats:
    """(treated arms, M): the effects on every metric, with those of the broken tests."""
    arms, size = effects.shape
    slopes = beta * (1 + world.slope_spread * rng.normal(size=effects.shape))
    outcome = (effects * slopes).sum(axis=1) + rng.normal(world.novelty, world.direct, arms)
    is_mislogged, is_outage, is_price = (
        rng.random(arms) < share for share in (world.mislogged, world.outages, world.price_tests)
    )
    logged = effects.copy()
    jump = is_mislogged * rng.uniform(10, 30, arms) * rng.choice([-1, 1], arms)
    logged[
        np.arange(arms), rng.choice(np.flatnonzero(beta) if world.mislogs_causes else size, arms)
    ] += jump
    cut = is_outage * rng.uniform(4, 15, arms)
    logged -= np.outer(cut, rng.random(size) < world.outage_reach) * rng.uniform(
        0.7, 1.3, (arms, size)
    )
    outcome += is_price * rng.normal(0, 10, arms) - cut * rng.uniform(1.5, 3, arms)
    return np.column_stack([logged, outcome])
