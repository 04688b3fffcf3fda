"""Runs the estimators of one analysis, and widens their intervals where the noise is in doubt."""

from dataclasses import dataclass, replace
from functools import cache, cached_property, reduce
from typing import Self

import numpy as np
from scipy.linalg import qr

from regularized_iv.core.bounds import (
    bounded_effects,
    bounded_slopes,
    matching_covariance,
    moved_drivers,
    unknown_radius,
)
from regularized_iv.core.contrasts import Contrasts
from regularized_iv.core.estimate import Estimate, Model
from regularized_iv.core.linalg import is_in_span, outer, safe_units, scales, whitener
from regularized_iv.core.moments import Flags, Floats
from regularized_iv.core.rare_events import eventless_share
from regularized_iv.core.solve import solve
from regularized_iv.estimators.adaptive import Adaptive, adaptive
from regularized_iv.estimators.jive import jive
from regularized_iv.estimators.l0 import l0
from regularized_iv.estimators.liml import liml
from regularized_iv.estimators.observational import observational
from regularized_iv.estimators.tsls import tsls
from regularized_iv.settings import Settings


@dataclass(frozen=True)
class Estimation:
    """What the checks read. Each part is computed when it is first needed."""

    contrasts: Contrasts  # in the units below
    settings: Settings
    unit: Floats  # (M,) of each metric

    @classmethod
    def of(cls, contrasts: Contrasts, settings: Settings) -> Self:
        sizes = np.abs(contrasts.effect) + np.sqrt(contrasts.noise_variances().clip(0))
        unit = safe_units(sizes.max(axis=0, initial=0))
        return cls(contrasts.in_units(unit), settings, unit)

    @property
    def slope_unit(self) -> Floats:
        return self.unit[-1] / self.unit[:-1]

    @property
    def drivers(self) -> tuple[str, ...]:
        return self.contrasts.arms.metrics[:-1]

    @property
    def outcome(self) -> str:
        return self.contrasts.arms.metrics[-1]

    @property
    def estimators(self) -> tuple[str, ...]:
        return self.settings.estimators_for(self.contrasts.arms.has_units)

    @property
    def default(self) -> str:
        """The estimator whose answer is published."""
        names = self.estimators or self.settings.estimators
        return "adaptive" if "adaptive" in names else names[0]

    @cached_property
    def obstacle(self) -> str | None:
        """Why nothing can be estimated, if so."""
        contrasts = self.contrasts
        if not len(contrasts):
            return "No experiment has two arms to compare. See riv_exclusions and filters."
        if not self.drivers:
            return "No candidate was chosen as a driver. See riv_driver_ranking."
        if contrasts.arms.is_single.all():
            return "Every arm has one unit, so the noise is unknown. Check the arm and unit ids."
        # An event that nobody has had yet would otherwise give a certain effect of zero.
        if not (contrasts.y.any() or contrasts.noise_variances()[:, -1].any()):
            return f"{self.outcome} does not vary in any experiment. Check how it is computed."
        return None

    @cached_property
    def adaptive(self) -> Adaptive:
        return adaptive(self.contrasts)

    def rescaled(self, changes: Floats) -> tuple[Floats, Floats]:
        """Changes (N, D) in these units and of a safe size, and the unit of each one's effect."""
        changes = changes / self.unit[:-1]
        size = safe_units(np.abs(changes).max(axis=1, initial=0))
        return changes / size[:, None], size * self.unit[-1]

    @cached_property
    def published(self) -> Model:
        return self.yardstick if self.default == "jive" else _remembering(self.model(self.default))

    @cached_property
    def yardstick(self) -> Model:
        """`jive`, which needs the fewest assumptions."""
        return _remembering(self.model("jive"))

    @cached_property
    def eventless(self) -> Floats:
        return eventless_share(self.contrasts)

    @cached_property
    def radius(self) -> Contrasts | None:
        return unknown_radius(self.contrasts)

    def as_given(self, name: str) -> Model:
        """The estimator's own result, with missing covariances at their stand-in values."""
        if name == "adaptive":
            return self.adaptive.model
        if name == "l0":
            return l0(self.contrasts, self.settings.l0_loss)
        estimators = {"observational": observational, "tsls": tsls, "liml": liml, "jive": jive}
        return estimators[name](self.contrasts)

    def model(self, name: str) -> Model:
        arms = self.contrasts.arms
        lacks_units = arms.unknown is not None or not arms.has_units
        if self.obstacle or (name == "observational" and lacks_units):
            return Model(Estimate.unidentified)
        model = self.as_given(name)
        if self.radius is not None and name in ("adaptive", "jive"):
            model = self._bounded(name, model)
        elif self.radius is not None:
            return self._spanning_yardstick(model, even_unbounded=True)
        if name == "adaptive" and self.adaptive.trust.rivals:
            model = self._spanning_rivals(model)
        if name == "adaptive" and self.eventless.any():
            return self._spanning_yardstick(model, even_unbounded=False)
        return model

    def _spanning_rivals(self, model: Model) -> Model:
        def estimate(changes: Floats, level: float) -> Estimate:
            own = model.estimate(changes, level)
            answers = (rival.estimate(own, changes, level) for rival in self.adaptive.trust.rivals)
            return matching_covariance(reduce(Estimate.spanning, answers, own), level)

        return replace(model, estimate=estimate)

    def _spanning_yardstick(self, model: Model, *, even_unbounded: bool) -> Model:
        def estimate(changes: Floats, level: float) -> Estimate:
            own, other = model.estimate(changes, level), self.yardstick.estimate(changes, level)
            wider = own.spanning(
                other, even_unbounded | (other.identified & (other.width < np.inf))
            )
            return wider if self.radius is None else matching_covariance(wider, level)

        return replace(model, estimate=estimate)

    def _bounded(self, name: str, model: Model) -> Model:
        assert model.solution is not None
        radius = unknown_radius(model.solution.equation.contrasts)
        assert radius is not None
        exact = solve(model.solution.equation, "all", model.solution.noise)
        slopes = cache(lambda level: bounded_slopes(exact, radius, level))
        moved = moved_drivers(self.contrasts)
        spread = self.contrasts.between[:-1, :-1]
        kept = _independent(np.where(np.outer(moved, moved), spread, 0))
        if kept.all() or not kept.any() or slopes(self.settings.confidence_level).identified.all():
            return replace(
                model, estimate=lambda c, level: bounded_effects(slopes(level), c, level)
            )

        # An unmoved or redundant driver makes the system singular, but has no part in the others.
        rest = Estimation(
            self.contrasts.select(kept), self.settings, self.unit[[*kept, True]]
        ).model(name)

        def estimate(changes: Floats, level: float) -> Estimate:
            found = rest.estimate(changes[:, kept], level)
            known = found.identified & is_in_span(changes, spread) & ~changes[:, ~moved].any(axis=1)
            unknown = Estimate.unidentified(changes, level)
            return replace(found.spanning(unknown, ~known), identified=known)

        return replace(model, estimate=estimate)


def _remembering(model: Model) -> Model:
    """The tables and the checks ask for the same effects."""
    found: dict[tuple[bytes, int, float], Estimate] = {}

    def estimate(changes: Floats, level: float) -> Estimate:
        key = changes.tobytes(), len(changes), level
        if key not in found:
            found[key] = model.estimate(changes, level)
        return found[key]

    return replace(model, estimate=estimate)


def _independent(spread: Floats) -> Flags:
    """As many of the variables as the matrix has rank, none a combination of the others."""
    order = qr(spread / outer(scales(spread)), pivoting=True)[2]
    return np.isin(np.arange(len(spread)), order[: whitener(spread).shape[1]])
