"""Coefficients as uncertain numbers that can be multiplied and added along a graph's paths."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd
from scipy.special import ndtri

from regularized_iv.analysis import Fit
from regularized_iv.core.linalg import group_sums, scales, square_root
from regularized_iv.core.moments import Floats
from regularized_iv.decisions.spread import Spread
from regularized_iv.inputs.sample import Sample
from regularized_iv.inputs.shared_controls import link_experiments
from regularized_iv.status import OK, gravest

_DRAWS = 20_000
_SEED = 0
# With fewer clusters, the correlation between two analyses' errors cannot be estimated.
_LEAST_CLUSTERS = 20


class Analysis(Protocol):
    """What the graph reads of a `FitResult`."""

    analysis: str
    fit: Fit
    sample: Sample

    @property
    def spread(self) -> Spread | None: ...


@dataclass(frozen=True)
class Uncertain:
    value: float  # NaN if not identified
    ends: Floats  # (2,) the extremes over every combination of its coefficients' intervals
    status: str
    draws: Floats | None  # from its coefficients' joint distribution, where that can be trusted

    @classmethod
    def exactly(cls, value: float) -> "Uncertain":
        return cls(value, np.full(2, value), OK, np.full(1, value))

    def __add__(self, other: "Uncertain") -> "Uncertain":
        draws = None if self.draws is None or other.draws is None else self.draws + other.draws
        status = gravest([self.status, other.status])
        return Uncertain(self.value + other.value, self.ends + other.ends, status, draws)

    def __mul__(self, other: "Uncertain") -> "Uncertain":
        draws = None if self.draws is None or other.draws is None else self.draws * other.draws
        with np.errstate(invalid="ignore"):  # zero times an unbounded end leaves no interval
            corners = np.outer(self.ends, other.ends)
        ends = np.array([corners.min(), corners.max()])
        return Uncertain(
            self.value * other.value, ends, gravest([self.status, other.status]), draws
        )

    def at_best(self, status: str) -> "Uncertain":
        if status == OK:
            return self
        return Uncertain(self.value, self.ends, gravest([self.status, status]), None)

    def interval(self, confidence_level: float) -> Floats:
        if self.draws is None:
            return self.ends
        return np.quantile(self.draws, [(1 - confidence_level) / 2, (1 + confidence_level) / 2])


def read_edges(analyses: list[Analysis], confidence_level: float) -> list[dict[str, Uncertain]]:
    """For each analysis, its coefficients by driver."""
    fits = [analysis.fit for analysis in analyses]
    drivers = {driver for fit in fits for driver in fit.settings.drivers}
    outcomes = {fit.settings.outcome for fit in fits}
    chained = [
        number
        for number, fit in enumerate(fits)
        if (fit.settings.outcome in drivers or outcomes.intersection(fit.settings.drivers))
        and len(np.unique(fit.contrasts.cluster)) >= _LEAST_CLUSTERS
        and (fit.coefficients.status == OK).any()
    ]
    errors = dict(zip(chained, _joint_errors([analyses[n] for n in chained]), strict=True))
    z = ndtri((1 + confidence_level) / 2)
    return [_edges(fit, errors.get(number), z) for number, fit in enumerate(fits)]


def _edges(fit: Fit, errors: Floats | None, z: float) -> dict[str, Uncertain]:
    effect, edges = fit.coefficients, {}
    ends = np.column_stack([effect.ci_lower, effect.ci_upper])
    for j, (value, status) in enumerate(zip(effect.estimate, effect.status, strict=True)):
        draws = None
        if errors is not None and status == OK:
            draws = value + errors[j] / z * np.where(errors[j] < 0, *np.abs(ends[j] - value))
        edges[fit.settings.drivers[j]] = Uncertain(value, ends[j], status, draws)
    return edges


def _joint_errors(analyses: list[Analysis]) -> list[Floats]:
    """For each analysis, (D, draws) standard normals, correlated by the experiments they share."""
    if not analyses:
        return []
    arms = [analysis.sample.arms for analysis in analyses]
    experiment = pd.factorize(np.concatenate([own.experiment_id for own in arms]))[0]
    own_cluster = [own.cluster * len(arms) + number for number, own in enumerate(arms)]
    cluster = link_experiments(experiment, np.concatenate(own_cluster))
    joint_clusters = np.split(cluster, np.cumsum([len(own.n) for own in arms])[:-1])

    columns = []
    for analysis, own, joint in zip(analyses, arms, joint_clusters, strict=True):
        shares = analysis.fit.cluster_errors()
        assert shares is not None
        first_arm = np.unique(own.cluster, return_index=True)[1][: len(shares)]
        columns.append(group_sums(shares, joint[first_arm], cluster.max() + 1))
    products = np.hstack(columns).T @ np.hstack(columns)
    root = square_root(products) / scales(products)[:, None]

    # Draws are tied to names, so that the order of analyses and drivers changes nothing.
    names = pd.Series(
        [(a.fit.settings.outcome, d, a.analysis) for a in analyses for d in a.fit.settings.drivers]
    )
    normal = np.random.default_rng(_SEED).standard_normal((len(root), _DRAWS // 2))
    errors = root @ normal[np.argsort(names.argsort().to_numpy())]
    return np.split(np.hstack([errors, -errors]), np.cumsum([c.shape[1] for c in columns])[:-1])
