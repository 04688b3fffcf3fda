"""One analysis, fitted. Whatever is published comes from `Fit.effect`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regularized_iv.checks import Check, Subject, check_analysis, check_effects
from regularized_iv.checks.choice import check_choice
from regularized_iv.core.contrasts import Contrasts
from regularized_iv.core.estimate import Candidate, Estimate, Model
from regularized_iv.core.influence import cluster_errors, leave_one_out
from regularized_iv.core.linalg import outer, scales
from regularized_iv.core.moments import Flags, Floats
from regularized_iv.estimation import Estimation
from regularized_iv.selection import Selection
from regularized_iv.settings import Settings
from regularized_iv.status import judge, own_status


def fit_analysis(
    contrasts: Contrasts,
    settings: Settings,
    checks: Iterable[Check] = (),
    selection: Selection | None = None,
) -> "Fit":
    """`checks` are those already made on the inputs. They bear on the status as any other does.

    `selection` is the choice among candidates that gave these drivers.
    """
    estimation = Estimation.of(contrasts, settings)
    return Fit(
        contrasts, estimation, estimation.default, _Checks(estimation, list(checks), selection)
    )


@dataclass(frozen=True)
class Fit:
    """The answers of one estimator. Nothing is computed until it is read."""

    contrasts: Contrasts
    estimation: Estimation
    estimator: str
    _checks: "_Checks"

    @property
    def settings(self) -> Settings:
        return self.estimation.settings

    @property
    def selection(self) -> Selection | None:
        return self._checks.selection

    @property
    def estimators(self) -> tuple[str, ...]:
        return self.estimation.estimators

    @property
    def obstacle(self) -> str | None:
        """Why nothing can be estimated, if so."""
        return self.estimation.obstacle

    def using(self, estimator: str) -> "Fit":
        """The same analysis under another estimator."""
        return self if estimator == self.estimator else replace(self, estimator=estimator)

    def with_checks(self, checks: Iterable[Check]) -> "Fit":
        """The same answers, judged by further checks on the inputs."""
        return replace(self, _checks=replace(self._checks, given=[*self.input_checks, *checks]))

    def effect(self, changes: Floats) -> "Effect":
        """What each row of `changes` (N, D) to the drivers does to the outcome.

        Further columns may change the candidates that were not chosen, in their settings' order.
        """
        return Effect(self, changes)

    @cached_property
    def coefficients(self) -> "Effect":
        return self.effect(np.eye(len(self.settings.drivers)))

    @property
    def checks(self) -> list[Check]:
        """Causes come before their symptoms."""
        unchosen = set(self.settings.candidates)
        checks = [*self._checks.of_analysis, *self._checks.of_coefficients]
        return [check for check in checks if check.driver not in unchosen]

    @property
    def input_checks(self) -> list[Check]:
        return self._checks.given

    @property
    def path(self) -> Iterator[tuple[Candidate, Floats]]:
        """The hyperparameters that the estimator weighed, each with its coefficients."""
        final, estimation = self.coefficients, self.estimation
        for step in self._model.path:
            slopes = final.estimate if step.slopes is None else step.slopes * estimation.slope_unit
            loss = step.cv_loss * estimation.unit[-1] ** 2
            yield replace(step, cv_loss=loss), np.where(final.identified, slopes, np.nan)

    def intercept(self, slopes: Floats) -> float:
        """The direct effect that treatments share at these slopes, if the estimator fits one."""
        if self._model.solution is None:
            return 0.0
        *row, weight = self._model.solution.equation.total[-1]
        b = np.append(-slopes, 1) * self.estimation.unit
        return float(b @ row / weight) if weight > 0 else 0.0

    @property
    def is_bounded(self) -> bool:
        """Whether intervals are mostly bounds for missing covariances, not sampling error."""
        return self.contrasts.arms.unknown is not None

    @property
    def weights(self) -> Floats:
        """(experiments,): how far the estimator trusts each, from 0 to 1."""
        if self.estimator == "adaptive" and not self.obstacle:
            return self.estimation.adaptive.trust.weight
        return np.ones(self.contrasts.arms.experiment.max(initial=-1) + 1)

    @property
    def is_set_aside(self) -> Flags:
        """(experiments,): those that the estimator takes to be broken."""
        if self.estimator == "adaptive" and not self.obstacle:
            return self.estimation.adaptive.trust.is_set_aside
        return self.weights == 0

    def leave_one_out(self) -> Floats | None:
        """(experiments, D): how the coefficients shift without each; NaN where none is left."""
        solution = self._model.solution
        if solution is None:
            return None
        shifts = leave_one_out(solution, solution.equation.contrasts.experiment)
        shifts *= self.estimation.slope_unit
        # An estimator may have used only some of the experiments.
        return np.pad(shifts, [(0, self.contrasts.experiment[-1] + 1 - len(shifts)), (0, 0)])

    def cluster_errors(self) -> Floats | None:
        """(clusters, D): each cluster's part in the coefficients' errors, in arbitrary units."""
        return None if self._model.solution is None else cluster_errors(self._model.solution)

    @cached_property
    def _model(self) -> Model:
        if self.estimator == self.estimation.default:
            return self.estimation.published
        if self.estimator == "jive":
            return self.estimation.yardstick
        return self.estimation.model(self.estimator)


class Effect:
    """The effects of N changes. Every figure of one that is not identified is NaN."""

    def __init__(self, fit: Fit, changes: Floats) -> None:
        # Holding the fit, which holds its coefficients, would keep both from being freed.
        self._model, self._checks, self._changes = fit._model, fit._checks, changes
        self._estimation, self._estimator = fit.estimation, fit.estimator
        self._rescaled, unit = fit.estimation.rescaled(changes[:, : len(fit.settings.drivers)])
        self._scaled_changes = changes / unit[:, None]
        solution = fit._model.solution
        # Where identification takes no interval, a backtest is spared most of the work.
        if solution is not None and solution.is_exact and not fit.is_bounded:
            value = self._rescaled @ solution.coefficients[:-1]
            self.identified = solution.is_identified(self._rescaled)
        else:
            value, self.identified = self._found.value, self._found.identified
        self._unit = np.where(self.identified, unit, np.nan)
        self.estimate = value * self._unit

    @property
    def std_error(self) -> Floats:
        return self._found.std_error * self._unit

    @property
    def ci_lower(self) -> Floats:
        return self._found.ci_lower * self._unit

    @property
    def ci_upper(self) -> Floats:
        return self._found.ci_upper * self._unit

    @property
    def p_value(self) -> Floats:
        return np.where(self.identified, self._found.p_value, np.nan)

    @property
    def correlation(self) -> Floats:
        covariance = self._found.covariance
        return covariance * outer(np.where(self.identified, 1 / scales(covariance), np.nan))

    @property
    def status(self) -> np.ndarray:
        return np.array([status for status, _ in self._verdicts], dtype=object)

    @property
    def warnings(self) -> list[str]:
        """For each change, the names of the checks that did not pass."""
        return [
            ", ".join(dict.fromkeys(c.diagnostic for c in found)) for _, found in self._verdicts
        ]

    @property
    def causes(self) -> list[str | None]:
        """For each change, the message of the first check that did not pass."""
        return [failed[0].message if failed else None for _, failed in self._verdicts]

    @cached_property
    def _found(self) -> Estimate:
        level, selection = self._estimation.settings.confidence_level, self._checks.selection
        found = self._model.estimate(self._rescaled, level)
        # The other estimators are there to show their bias, which a wider interval would hide.
        if selection is None or self._estimator != self._estimation.default:
            return found
        return selection.allowing_for_choice(found, self._scaled_changes, level)

    @cached_property
    def _verdicts(self) -> list[tuple[str, list[Check]]]:
        own = own_status(self._estimation, self._estimator, self._rescaled, self._found)
        return list(map(judge, own, self._checks.bearing_on(self._changes)))


@dataclass(frozen=True)
class _Checks:
    """They are made on the published estimator, and hold for the others too."""

    estimation: Estimation
    given: list[Check]
    selection: Selection | None

    @cached_property
    def of_analysis(self) -> list[Check]:
        of_choice = check_choice(self.selection) if self.selection else []
        return [*self.given, *of_choice, *check_analysis(self.estimation)]

    @cached_property
    def of_coefficients(self) -> list[Check]:
        drivers = self.estimation.drivers
        return check_effects(self._subject(np.eye(len(drivers)), drivers))

    def bearing_on(self, changes: Floats) -> list[list[Check]]:
        drivers = self.estimation.drivers
        metrics = (drivers + self.estimation.settings.candidates)[: changes.shape[1]]
        if np.array_equal(changes, np.eye(len(drivers))):
            names, own = drivers, self.of_coefficients
        else:
            names = tuple(_describe(change, metrics) for change in changes)
            own = check_effects(self._subject(changes[:, : len(drivers)], names))
        moved = [{None, *np.array(metrics, dtype=object)[change != 0]} for change in changes]
        # That a changed candidate was not chosen says more than any other cause.
        unchosen = set(metrics[len(drivers) :])
        shared = sorted(self.of_analysis, key=lambda check: check.driver not in unchosen)
        return [
            [check for check in shared if check.driver in concerned]
            + [check for check in own if check.driver == name]
            for name, concerned in zip(names, moved, strict=True)
        ]

    def _subject(self, changes: Floats, names: tuple[str, ...]) -> Subject:
        return Subject(self.estimation, *self.estimation.rescaled(changes), names)


def _describe(change: Floats, drivers: tuple[str, ...]) -> str:
    steps = (f"{driver} by {step:g}" for driver, step in zip(drivers, change, strict=True) if step)
    return f"changing {' and '.join(steps) or 'nothing'}"
