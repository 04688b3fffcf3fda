"""Coefficients as uncertain numbers that can be multiplied and added along a graph's paths."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from regularized_iv.contrasts import group_sums
from regularized_iv.decisions.slopes import gravest
from regularized_iv.estimators.estimate import OK
from regularized_iv.fitted import Fitted
from regularized_iv.inputs.controls import link_experiments
from regularized_iv.linalg import outer, scales
from regularized_iv.moments import Floats

_DRAWS = 20_000
_SEED = 0
# With fewer clusters, the correlation between two analyses' errors cannot be estimated.
_LEAST_CLUSTERS = 20


@dataclass(frozen=True)
class Uncertain:
    value: float  # NaN if not identified
    ends: Floats  # (2,) the extremes over every combination of its coefficients' intervals
    status: str
    draws: Floats | None  # from its coefficients' joint distribution, where that can be trusted

    def __add__(self, other: "Uncertain") -> "Uncertain":
        draws = None if self.draws is None or other.draws is None else self.draws + other.draws
        status = gravest([self.status, other.status])
        return Uncertain(self.value + other.value, self.ends + other.ends, status, draws)

    def __mul__(self, other: "Uncertain") -> "Uncertain":
        draws = None if self.draws is None or other.draws is None else self.draws * other.draws
        corners = np.outer(self.ends, other.ends)
        ends = np.array([corners.min(), corners.max()])
        return Uncertain(
            self.value * other.value, ends, gravest([self.status, other.status]), draws
        )

    def interval(self, confidence_level: float) -> Floats:
        if self.draws is None:
            return self.ends
        return np.quantile(self.draws, [(1 - confidence_level) / 2, (1 + confidence_level) / 2])


def read_edges(fits: list[Fitted], confidence_level: float) -> list[dict[str, Uncertain]]:
    """For each analysis, its coefficients by driver."""
    drivers, outcomes = {d for f in fits for d in f.drivers}, {f.outcome for f in fits}
    chained = [
        number
        for number, fitted in enumerate(fits)
        if (fitted.outcome in drivers or outcomes.intersection(fitted.drivers))
        and fitted.default_estimator == "adaptive"
        and len(np.unique(fitted.contrasts.cluster)) >= _LEAST_CLUSTERS
        and (fitted.default.status == OK).any()
    ]
    errors = dict(zip(chained, _joint_errors([fits[number] for number in chained]), strict=True))
    z = ndtri((1 + confidence_level) / 2)
    return [_edges(fitted, errors.get(number), z) for number, fitted in enumerate(fits)]


def _edges(fitted: Fitted, errors: Floats | None, z: float) -> dict[str, Uncertain]:
    estimate, edges = fitted.default, {}
    ends = estimate.published(np.array([estimate.ci_lower, estimate.ci_upper])).T
    for j, value in enumerate(estimate.published(estimate.beta)):
        draws = None
        if errors is not None and estimate.status[j] == OK:
            reach = np.abs(ends[j] - value)
            draws = value + errors[j] / z * np.where(errors[j] < 0, *reach)
        edges[fitted.drivers[j]] = Uncertain(value, ends[j], estimate.status[j], draws)
    return edges


def _joint_errors(fits: list[Fitted]) -> list[Floats]:
    """For each analysis, (D, draws) standard normals, correlated by the experiments they share."""
    if not fits:
        return []
    stops = np.cumsum([len(fitted.arms.n) for fitted in fits])
    experiment = pd.factorize(np.concatenate([fitted.arms.experiment_id for fitted in fits]))[0]
    own_cluster = [f.arms.cluster * len(fits) + number for number, f in enumerate(fits)]
    cluster = link_experiments(experiment, np.concatenate(own_cluster))

    columns = []
    for fitted, joint in zip(fits, np.split(cluster, stops[:-1]), strict=True):
        assert fitted.adaptive is not None
        influence = fitted.adaptive.influence[:, :-1]
        first_arm = np.unique(fitted.arms.cluster, return_index=True)[1][: len(influence)]
        columns.append(group_sums(influence, joint[first_arm], cluster.max() + 1))
    products = np.hstack(columns).T @ np.hstack(columns)
    values, vectors = np.linalg.eigh(products / outer(scales(products)))
    root = vectors * np.sqrt(values.clip(0)) @ vectors.T

    # Draws are tied to names, so that the order of analyses and drivers changes nothing.
    names = pd.Series([(f.outcome, d, f.analysis) for f in fits for d in f.drivers])
    normal = np.random.default_rng(_SEED).standard_normal((len(root), _DRAWS // 2))
    errors = root @ normal[np.argsort(names.argsort().to_numpy())]
    return np.split(np.hstack([errors, -errors]), np.cumsum([len(f.drivers) for f in fits])[:-1])
