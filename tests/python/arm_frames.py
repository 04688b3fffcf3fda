"""Simulated inputs for `fit`, and the reduction of unit rows to them in plain pandas."""

from itertools import combinations

import numpy as np
import pandas as pd

ARM = ["experiment_id", "arm_id"]


def from_units(units, metrics):
    units = units.dropna(subset=metrics)
    arms = units.groupby(ARM)[metrics]
    stats = pd.concat({"n": arms.count(), "mean": arms.mean(), "variance": arms.var()}, axis=1)
    stats = stats.stack().rename_axis([*ARM, "metric"]).reset_index()
    pairs = units[units.duplicated(ARM, keep=False)].groupby(ARM)[metrics].cov()
    pairs = pairs.stack().rename_axis([*ARM, "metric_a", "metric_b"])
    return stats, pairs.rename("covariance").reset_index()


def from_effects(effects, correlation=None):
    """Effect estimates (experiment_id, metric, effect, std_error) as arm rows."""
    treated = effects.assign(arm_id="t", mean=effects.effect, variance=effects.std_error**2)
    control = effects.assign(arm_id="control", mean=0.0, variance=0.0)
    stats = pd.concat([control, treated]).assign(n=np.nan)
    return stats, None if correlation is None else supplied(stats, correlation)


def supplied(stats, correlation):
    """Covariances from one correlation for every pair of metrics."""
    pairs = stats.merge(stats, on=ARM, suffixes=("_a", "_b")).query("metric_a < metric_b")
    covariance = correlation * np.sqrt(pairs.variance_a * pairs.variance_b)
    return pairs[[*ARM, "metric_a", "metric_b"]].assign(covariance=covariance, source="supplied")


def simulate_units(seed, beta=(0.5, -1.0), experiments=25, strength=0.5):
    """Two to five arms of unequal size, a confounder, and a covariate `before`."""
    rng, rows = np.random.default_rng(seed), []
    for experiment in range(experiments):
        baseline = rng.normal(size=len(beta) + 1)
        for arm in range(rng.integers(2, 6)):
            n = rng.integers(10, 60)
            hidden, before = rng.normal(size=(2, n))
            x = baseline[1:] + rng.normal(0, strength, len(beta)) + rng.normal(size=(n, len(beta)))
            x += (hidden + before)[:, None]
            y = baseline[0] + x @ beta + 2 * hidden + 3 * before + rng.normal(size=n)
            columns = {f"x{j + 1}": column for j, column in enumerate(x.T)}
            ids = {"experiment_id": f"e{experiment}", "arm_id": f"a{arm}" if arm else "control"}
            rows.append(pd.DataFrame(ids | columns | {"y": y, "before": before}))
    return pd.concat(rows, ignore_index=True)


def simulate_arms(seed, beta=(0.5,), experiments=200, strength=10.0, correlation=0.7, direct=0.0):
    """Two-arm tests with unit variances of one.

    `strength` (per driver) and `direct` are variances of true effects, over that of the noise.
    `correlation` is a matrix, or the multiple correlation of the outcome with the drivers.
    """
    rng, p, n = np.random.default_rng(seed), len(beta), 2000
    noise = np.array(correlation)
    if noise.ndim == 0:
        noise = np.eye(p + 1)
        noise[-1, :-1] = noise[:-1, -1] = correlation / np.sqrt(p)
    moved = rng.normal(size=(experiments, p)) * np.sqrt(2 * np.array(strength) / n)
    bypass = rng.normal(size=experiments) * np.sqrt(2 * direct / n)
    mean = rng.multivariate_normal(np.zeros(p + 1), noise / n, (experiments, 2))
    mean += rng.normal(size=(experiments, 1, p + 1))
    mean[:, 1] += np.column_stack([moved, moved @ beta + bypass])
    metrics = [f"x{j + 1}" for j in range(p)] + ["y"]
    arms = pd.MultiIndex.from_product(
        [[f"e{i}" for i in range(experiments)], ["control", "t"]], names=ARM
    ).to_frame(index=False)
    stats = arms.merge(pd.DataFrame({"metric": metrics}), how="cross")
    pairs = pd.DataFrame(
        [(metrics[a], metrics[b], noise[a, b]) for a, b in combinations(range(p + 1), 2)],
        columns=["metric_a", "metric_b", "covariance"],
    )
    return stats.assign(n=n, mean=mean.ravel(), variance=1.0), arms.merge(pairs, how="cross")
