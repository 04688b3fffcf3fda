"""Simulated collections of experiments with a known truth."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from benchmarks.accuracy.faults import Draw, Fault, spoil
from regularized_iv.core.linalg import group_sums
from regularized_iv.core.moments import ArmMoments, Floats, Ints

_SLOPES = np.array([-0.3, 0.4, 0.2, -0.5, 0.0, 0.3, -0.2, 0.1])
_SPEND = 1.2
_RATE = 0.02


@dataclass(frozen=True)
class World:
    name: str
    effects: str = "normal"  # normal, t3, sparse, rare or axis (each arm moves one driver)
    experiments: int = 1000
    drivers: int = 1
    signal: float = 1.0  # variance of true effects, over a typical contrast's noise variance
    correlation: float = 0.7  # of each driver's noise with the outcome's
    direct: float = 0.0  # SD of direct effects, in a typical contrast's noise SDs
    direct_follows: str = ""  # "strength" or "noise", if that SD is in proportion to the arm's
    common_direct: float = 0.0  # shared by all treated arms, in the same units
    common_lift: float = 0.0  # mean of the treated arms' driver effects, in the same units
    correlation_spread: float = 0.0  # half the range of `correlation` between experiments
    arm_size: int = 5000  # the median
    size_spread: float = 1.0  # SD of the log of experiment size
    max_arms: int = 4
    imbalance: float = 0.5  # arm sizes are uniform within this share of their experiment's
    controls: bool = True  # whether the fit is told which arm is the control
    units: str = ""  # normal, revenue or binary to draw each unit; else moments are drawn
    faults: tuple[Fault, ...] = ()  # drawn last, so that the draw without them is the same

    def spoilt(self, *faults: Fault) -> "World":
        """With these faults and no others."""
        return replace(self, faults=faults)

    @property
    def slopes(self) -> Floats:
        return np.resize(_SLOPES, self.drivers)

    @property
    def scales(self) -> Floats:
        return np.resize([0.01, 1000.0, 1.0, 30.0, 0.2], self.drivers + 1)


def simulate(world: World, rng: np.random.Generator) -> ArmMoments:
    arms = rng.integers(2, world.max_arms + 1, world.experiments)
    experiment = np.repeat(np.arange(world.experiments), arms)
    is_control = np.diff(experiment, prepend=-1) != 0
    size = world.arm_size * rng.lognormal(0, world.size_spread, world.experiments)[experiment]
    n = np.maximum(
        np.rint(size * (1 + world.imbalance * rng.uniform(-1, 1, len(size)))), world.drivers + 3
    )
    shift = _true_shifts(world, rng, size) * np.sqrt(2 / world.arm_size)
    shift[is_control] = 0

    correlation = world.correlation + world.correlation_spread * rng.uniform(-1, 1, len(arms))
    loadings = _confounder_loadings(correlation, world.drivers)[experiment]
    spread = rng.lognormal(0, 0.25, len(arms))[experiment]
    if world.units:
        mean, covariance = _unit_moments(world, rng, n.astype(np.intp), loadings, spread, shift)
    else:
        mean, covariance = _normal_moments(rng, n, loadings, spread, shift)
    baseline = rng.normal(5, 1, (len(arms), world.drivers + 1))[experiment]
    draw = Draw(experiment, is_control, n, shift[:, :-1], world.slopes, mean, covariance)
    for fault in world.faults:
        spoil(fault, draw, rng)
    return ArmMoments(
        metrics=(*(f"x{j}" for j in range(world.drivers)), "y"),
        experiment_id=experiment.astype(object),
        arm_id=np.arange(len(n)).astype(object),
        experiment=experiment,
        cluster=experiment,
        is_control=is_control & world.controls,
        n=n,
        mean=(baseline + mean) * world.scales,
        covariance=covariance * np.outer(world.scales, world.scales),
    )


def _true_shifts(world: World, rng: np.random.Generator, size: Floats) -> Floats:
    """(A, M) true effects, in a typical contrast's noise SDs."""
    arms = len(size)
    unit = rng.normal(size=(arms, world.drivers))
    if world.effects == "axis":
        unit *= (
            np.sqrt(world.drivers) * np.eye(world.drivers)[rng.integers(world.drivers, size=arms)]
        )
    else:
        unit = np.sqrt(0.8) * unit + np.sqrt(0.2) * rng.normal(size=(arms, 1))
    if world.effects == "t3":
        unit /= np.sqrt(rng.chisquare(3, (arms, 1)))
    if world.effects == "sparse":
        unit *= np.where(rng.random((arms, 1)) < 0.04, 0.9 / 0.04, 0.1 / 0.96) ** 0.5
    if world.effects == "rare":
        unit *= (rng.random((arms, 1)) < 0.04) / np.sqrt(0.04)
    drivers = np.sqrt(world.signal) * unit + world.common_lift
    direct = world.direct * rng.normal(size=arms)
    if world.direct_follows == "noise":
        direct *= np.sqrt(world.arm_size / size)
    if world.direct_follows == "strength":
        direct *= np.sqrt((unit**2).mean(axis=1))
    return np.column_stack([drivers, drivers @ world.slopes + direct + world.common_direct])


def _confounder_loadings(correlation: Floats, drivers: int) -> Floats:
    """One confounder gives every driver this correlation with the outcome."""
    outcome = np.abs(correlation) ** 0.25
    return np.column_stack([*[np.sign(correlation) * outcome**3] * drivers, outcome])


def _normal_moments(
    rng: np.random.Generator, n: Floats, loadings: Floats, spread: Floats, shift: Floats
) -> tuple[Floats, Floats]:
    """Sample means, and sample covariances by Bartlett's decomposition."""
    arms, metrics = shift.shape
    truth = loadings[:, :, None] * loadings[:, None]
    np.einsum("aii->ai", truth)[:] = 1
    root = np.linalg.cholesky(truth) * spread[:, None, None]
    noise = (root @ rng.normal(size=(arms, metrics, 1)))[:, :, 0] / np.sqrt(n)[:, None]
    factor = np.tril(rng.normal(size=truth.shape), -1)
    np.einsum("aii->ai", factor)[:] = np.sqrt(rng.chisquare(n[:, None] - 1 - np.arange(metrics)))
    factor = root @ factor
    return shift + noise, factor @ factor.transpose(0, 2, 1) / (n - 1)[:, None, None]


def _unit_moments(
    world: World, rng: np.random.Generator, n: Ints, loadings: Floats, spread: Floats, shift: Floats
) -> tuple[Floats, Floats]:
    arm = np.repeat(np.arange(len(n)), n)
    shared = rng.standard_normal((len(arm), 1))
    latent = loadings[arm] * shared
    latent += np.sqrt(1 - loadings**2)[arm] * rng.standard_normal(latent.shape)
    values = _MARGINS[world.units](latent, shift[arm], spread[arm, None])
    mean = group_sums(values, arm) / n[:, None]
    values -= mean[arm]
    products = np.add.reduceat(values[:, :, None] * values[:, None], np.cumsum(n) - n)
    return mean, products / (n - 1)[:, None, None]


def _normal_units(latent: Floats, shift: Floats, spread: Floats) -> Floats:
    return latent * spread + shift


def _revenue_units(latent: Floats, shift: Floats, spread: Floats) -> Floats:
    """One unit in six spends a log-normal amount. Treatments multiply it."""
    mean, sd = ndtr(_SPEND - 1), np.exp(_SPEND**2 / 2) * np.sqrt(ndtr(2 * _SPEND - 1))
    spend = (latent > 1) * np.exp(_SPEND * latent - _SPEND**2 / 2) / np.sqrt(sd**2 - mean**2)
    base = mean / np.sqrt(sd**2 - mean**2)
    return spend * (spread + shift / base)


def _binary_units(latent: Floats, shift: Floats, spread: Floats) -> Floats:
    """Events at a rate near 2%, which treatments raise or lower."""
    sd = np.sqrt(_RATE * (1 - _RATE))
    rate, change = _RATE * spread**2, shift * sd
    # Scaling all of an arm's effects together keeps rates positive and the slopes true.
    change /= np.maximum(1, np.abs(change).max(axis=1, keepdims=True) / rate)
    return (ndtr(latent) < rate + change) / sd


_MARGINS = {"normal": _normal_units, "revenue": _revenue_units, "binary": _binary_units}
