"""One analysis, fitted. Each estimator runs once, when something first needs it."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from regularized_iv.contrasts import Contrasts, build_contrasts
from regularized_iv.estimators.adaptive import AdaptiveFit, adaptive
from regularized_iv.estimators.corrected import corrected_equation, moved_drivers
from regularized_iv.estimators.estimate import NOT_IDENTIFIED, OK, TOLERABLE_BIAS, WEAK, Estimate
from regularized_iv.estimators.jive import jive
from regularized_iv.estimators.l0 import l0
from regularized_iv.estimators.liml import liml
from regularized_iv.estimators.linear import Equation
from regularized_iv.estimators.noise_range import noise_radius
from regularized_iv.estimators.observational import observational
from regularized_iv.estimators.rare_events import eventless_share, spanning
from regularized_iv.estimators.tsls import solve_tsls, tsls
from regularized_iv.estimators.unknown_noise import (
    bounded,
    matching_covariance,
    widened,
)
from regularized_iv.inputs import Frames, Sample
from regularized_iv.inputs.controls import merge_copies
from regularized_iv.inputs.drivers import read_drivers
from regularized_iv.moments import ArmMoments, Flags, Floats, Ints
from regularized_iv.settings import Settings


@dataclass(frozen=True)
class Fitted:
    analysis: str
    settings: Settings
    scenarios: dict[str, Floats]
    sample: Sample
    frames: Frames
    driver_frames: Frames | None
    _estimates: dict[str, Estimate] = field(default_factory=dict)

    @property
    def outcome(self) -> str:
        return self.settings.outcome

    @property
    def drivers(self) -> tuple[str, ...]:
        return self.settings.drivers

    @property
    def confidence_level(self) -> float:
        return self.settings.confidence_level

    @property
    def arms(self) -> ArmMoments:
        """Arms with every metric. Each experiment has its own copy of a shared control."""
        return self.sample.arms

    @cached_property
    def driver_arms(self) -> ArmMoments:
        """The drivers alone, of every arm that has them."""
        return read_drivers(self.frames, self.driver_frames, self.settings)

    @cached_property
    def _merged(self) -> tuple[ArmMoments, Ints]:
        return merge_copies(self.arms, self.sample.copies)

    @cached_property
    def contrasts(self) -> Contrasts:
        """What the estimators see: a shared control counts once."""
        return build_contrasts(self._merged[0])

    @cached_property
    def experiments(self) -> dict[str, int]:
        """The experiments that give a contrast, and their numbers in `contrasts`."""
        number = self._merged[1]
        used = np.isin(number, self.contrasts.experiment)
        return dict(zip(self.arms.experiment_id[used], number[used], strict=True))

    @cached_property
    def obstacle(self) -> str | None:
        """Why nothing can be estimated, if so."""
        if not len(self.contrasts):
            return "No experiment has two arms to compare. See riv_exclusions and filters."
        if (self.arms.n == 1).all():
            return "Every arm has one unit, so the noise is unknown. Check the arm and unit ids."
        # An event that nobody has had yet would otherwise give a certain effect of zero.
        if not (
            self.contrasts.effect[:, -1].any() or self.contrasts.noise_variances()[:, -1].any()
        ):
            return f"{self.outcome} does not vary in any experiment. Check how it is computed."
        return None

    @property
    def can_fit(self) -> bool:
        return self.obstacle is None

    @property
    def unknown(self) -> Flags | None:
        return self._merged[0].unknown

    @property
    def estimators(self) -> tuple[str, ...]:
        """Those asked for. Effect estimates have no units to regress."""
        has_units = not np.isnan(self.arms.n).any()
        return tuple(e for e in self.settings.estimators if has_units or e != "observational")

    @property
    def default_estimator(self) -> str:
        names = self.estimators or self.settings.estimators
        return "adaptive" if "adaptive" in names else names[0]

    @property
    def default(self) -> Estimate:
        return self.estimate(self.default_estimator)

    @cached_property
    def adaptive(self) -> AdaptiveFit | None:
        """Missing covariances stand at the values that `arms.covariance` holds for them."""
        if not self.can_fit:
            return None
        return adaptive(self.contrasts, self.confidence_level, blend=self.unknown is None)

    @cached_property
    def jive(self) -> Estimate:
        """At the covariances as they stand: the yardstick for the biased estimators."""
        return jive(self.contrasts, self.confidence_level)

    def equation(self, name: str, drivers: Flags | None = None) -> Equation:
        """The noise-corrected equation that stands for an estimator."""
        drivers = np.ones(len(self.drivers), dtype=bool) if drivers is None else drivers
        fit = self.adaptive if name == "adaptive" else None
        return corrected_equation(self.contrasts, fit, drivers)

    def estimate(self, name: str) -> Estimate:
        """What is published for an estimator."""
        if name not in self._estimates:
            lacks_units = self.unknown is not None or np.isnan(self.arms.n).any()
            if not self.can_fit or (name == "observational" and lacks_units):
                estimate = Estimate.unidentified(len(self.drivers))
            elif self.unknown is None:
                estimate = self._judged(name, self.as_given(name))
            else:
                estimate = self._under_unknown_noise(name, self.as_given(name))
            self._estimates[name] = estimate
        return self._estimates[name]

    def as_given(self, name: str) -> Estimate:
        """The estimator's own result, taking the covariances at face value."""
        if name == "adaptive" and self.adaptive is not None:
            exact = solve_tsls(self.contrasts).identified
            return self.adaptive.estimate.demoted(~exact, NOT_IDENTIFIED)
        if name == "l0":
            return l0(self.contrasts, self.confidence_level, self.settings.l0_loss)
        if name == "jive":
            return self.jive
        estimators = {"observational": observational, "tsls": tsls, "liml": liml}
        return estimators[name](self.contrasts, self.confidence_level)

    @cached_property
    def eventless(self) -> Floats:
        return eventless_share(self.contrasts)

    def _judged(self, name: str, estimate: Estimate) -> Estimate:
        """`jive` needs the fewest assumptions, so the other three are ok only if it agrees."""
        if self.eventless.any():
            estimate = spanning(estimate, self.jive) if name == "adaptive" else estimate
            return estimate.demoted(estimate.identified, WEAK)
        if name == "liml":
            return estimate.demoted(self.jive.status != OK, WEAK)
        if name not in ("tsls", "l0"):
            return estimate
        is_biased = np.abs(estimate.beta - self.jive.beta) > TOLERABLE_BIAS * estimate.std_error
        # Agreement with a far noisier estimate is luck.
        is_unchecked = (self.jive.status != OK) | (self.jive.std_error > 2 * estimate.std_error)
        return estimate.demoted(is_biased | is_unchecked, WEAK)

    @cached_property
    def radius(self) -> Contrasts:
        """How far each missing covariance can be from the value that stands for it."""
        assert self.unknown is not None
        return noise_radius(self.contrasts, self.unknown)

    def _union(self, name: str) -> Estimate:
        union = bounded(self.equation(name), self.radius, self.confidence_level)
        moved = moved_drivers(self.contrasts)
        if union.identified.all() or moved.all():
            return union
        # A driver that nothing moves makes the system singular, but has no part in the others.
        return bounded(self.equation(name, moved), self.radius, self.confidence_level)

    def _under_unknown_noise(self, name: str, given: Estimate) -> Estimate:
        if name in ("adaptive", "jive"):
            union = self._union(name)
            without = None if given.without is None else given.without + union.beta - given.beta
            path = tuple(replace(step, estimate=union.beta) for step in given.path)
            estimate = replace(union, path=path, without=without)
        else:
            estimate = widened(given, self.estimate("jive"))
        return matching_covariance(estimate, self.confidence_level)
