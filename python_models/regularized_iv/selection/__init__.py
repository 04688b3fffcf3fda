"""Which candidates are drivers. See docs/candidates.md."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regularized_iv.core.estimate import Candidate, Estimate
from regularized_iv.core.linalg import cross, outer
from regularized_iv.core.moments import Flags, Floats, Ints
from regularized_iv.core.wide import Wide
from regularized_iv.selection.gaps import SCARCE, fitting_together, unseen_rivals
from regularized_iv.selection.groups import CHOSEN, choose, find_groups, group_probabilities
from regularized_iv.selection.regression import regress
from regularized_iv.selection.scores import Scores
from regularized_iv.selection.subsets import SLAB_SCALES
from regularized_iv.settings import MAX_DRIVERS


@dataclass(frozen=True)
class Selection:
    """Arrays have an entry for each of D metrics: the named drivers, then the candidates."""

    wide: Wide
    probability: Floats  # that it acts directly; NaN if it is named, or nothing could be fitted
    sturdy_probability: Floats  # the same, without each metric's largest lone jump
    group: Ints
    group_probability: Floats
    estimate: Floats  # averaged over models
    draws: Floats  # (N, D) of the coefficients, zero where a model leaves the metric out
    is_driver: Flags  # named or chosen
    is_dependent: Flags  # an exact combination of others
    varies: Flags
    weight: Floats  # (K,) from 0 to 1: how far each contrast counted
    has_known_noise: bool = True
    unseen_rivals: Flags | None = None  # (D, D) for each, the rarely logged ones it may stand for
    path: tuple[Candidate, ...] = ()

    @cached_property
    def names(self) -> np.ndarray:
        return np.array(self.wide.metrics[:-1], dtype=object)

    @property
    def drivers(self) -> tuple[str, ...]:
        return tuple(self.names[self.is_driver])

    @property
    def order(self) -> Ints:
        """The drivers, then the other candidates: the columns of a change."""
        return np.argsort(~self.is_driver, kind="stable")

    def peers(self, metric: int) -> Ints:
        """The other members of its group, the likeliest first."""
        peers = np.flatnonzero(self.group == self.group[metric])
        peers = peers[peers != metric]
        return peers[np.argsort(-self.probability[peers], kind="stable")]

    def allowing_for_choice(self, fitted: Estimate, changes: Floats, level: float) -> Estimate:
        """Extend intervals over those of the average over models."""
        effects = self.draws[:, self.order[: changes.shape[1]]] @ changes.T
        lower, upper = np.quantile(effects, [(1 - level) / 2, (1 + level) / 2], axis=0)
        against = (effects * np.sign(fitted.value) <= 0).mean(axis=0)
        averaged = replace(fitted, ci_lower=lower, ci_upper=upper, p_value=(2 * against).clip(0, 1))
        wider = fitted.spanning(averaged)
        is_bounded = np.isfinite(fitted.width) & (fitted.width > 0)
        growth = np.divide(wider.width, fitted.width, out=np.ones(len(lower)), where=is_bounded)
        return replace(wider, covariance=wider.covariance * outer(growth))


def select_drivers(wide: Wide) -> Selection:
    size, named = len(wide.metrics) - 1, wide.n_named
    is_named = np.arange(size) < named
    if not wide.variance[:, -1].any():  # there is no contrast, or the outcome's noise is unknown
        unknown, no = np.full(size, np.nan), np.zeros(size, dtype=bool)
        draws, weight = np.zeros((1, size)), np.ones(len(wide.effect))
        return Selection(
            wide,
            unknown,
            unknown,
            np.arange(size),
            unknown,
            unknown,
            draws,
            is_named,
            no,
            ~no,
            weight,
        )
    scores = Scores.of(wide)
    fitted = regress(scores, named)
    subsets, unit = fitted.subsets, fitted.slope_unit * scores.unit[-1] / scores.unit[:-1]
    probability, is_held = subsets.probability, (subsets.draws != 0) & ~is_named
    group = find_groups(is_held, cross(fitted.effects, scores.count), scores.is_tied, named)
    of_group = group_probabilities(group, probability, is_held)
    is_present, sturdy = scores.is_present[:, :-1], fitted.without_jumps()
    # A group is best represented by a member that most experiments have.
    merit = probability - (is_present.mean(axis=0) < SCARCE)
    chosen = np.flatnonzero(choose(group, merit, of_group, is_held))
    chosen = fitting_together(chosen, is_present, named)
    chosen = chosen[np.argsort(-probability[chosen], kind="stable")][: MAX_DRIVERS - named]
    path = (
        Candidate("expected_causes", probability.sum()),
        *(
            Candidate("slab_scale", scale, weight=share)
            for scale, share in zip(SLAB_SCALES, subsets.slab_shares, strict=True)
        ),
        Candidate("pushes_per_test", fitted.pushes.per_test),
        Candidate("push_scale", np.sqrt(fitted.pushes.scale)),
    )
    return Selection(
        wide=wide,
        probability=np.where(is_named, np.nan, probability),
        sturdy_probability=sturdy.probability,
        group=group,
        group_probability=np.where(is_named, np.nan, of_group),
        estimate=subsets.mean * unit,
        draws=np.vstack([subsets.draws, sturdy.draws]) * unit,
        is_driver=is_named | np.isin(np.arange(size), chosen),
        is_dependent=np.diag(scores.is_tied),
        varies=scores.varies[:-1],
        weight=fitted.weight,
        has_known_noise=scores.has_known_noise,
        unseen_rivals=unseen_rivals(fitted.effects, scores, probability >= CHOSEN),
        path=path,
    )
