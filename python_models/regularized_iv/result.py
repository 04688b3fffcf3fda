"""The result tables of one analysis."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import cached_property

import numpy as np
import pandas as pd

from regularized_iv.analysis import Fit, fit_analysis
from regularized_iv.checks import Check
from regularized_iv.core.linalg import ratio
from regularized_iv.core.moments import ArmMoments, Flags
from regularized_iv.decisions.arm_effects import arm_effects
from regularized_iv.decisions.backtest import backtest
from regularized_iv.decisions.contributions import arm_contributions
from regularized_iv.decisions.effect_covariance import effect_covariance
from regularized_iv.decisions.effects import Effects, against_controls
from regularized_iv.decisions.folds import Folds, split
from regularized_iv.decisions.next_experiments import next_experiments
from regularized_iv.decisions.policies import policy_comparison
from regularized_iv.decisions.predictions import predictions
from regularized_iv.decisions.proxy import proxy_weights
from regularized_iv.decisions.ranking import driver_ranking
from regularized_iv.decisions.scenario_effects import WhatIfs, scenario_effects
from regularized_iv.decisions.spread import Spread, measure_spread
from regularized_iv.decisions.stand_ins import with_stand_ins
from regularized_iv.inputs.sample import Sample
from regularized_iv.report.notebook import NOTEBOOK_TABLES, render_fragment
from regularized_iv.segments import Segments, segment_coefficients
from regularized_iv.settings import Settings
from regularized_iv.tables import shape

Rows = list[dict[str, object]]


class FitResult:
    """One frame per result table, named without `riv_`. Each is computed when first read."""

    def __init__(
        self,
        analysis: str,
        fit: Fit,
        sample: Sample,
        read_drivers: Callable[[], ArmMoments],
        read_sample: Callable[[Settings], Sample],
        scenarios: WhatIfs,
        compare_to: dict[str, ArmMoments],
        segments: Segments | None = None,
    ) -> None:
        self.analysis, self.fit, self.sample = analysis, fit, sample
        self._read_drivers, self._scenarios = read_drivers, scenarios
        self._compare_to, self._segments = compare_to, segments
        self._read_sample = read_sample
        self._fitted_at = datetime.now(UTC).replace(tzinfo=None)
        self.coefficients = self._table("coefficients", self._coefficient_rows(fit))
        self.diagnostics = self._table("diagnostics", [check._asdict() for check in fit.checks])

    def __repr__(self) -> str:
        if self.coefficients.empty:
            return str(self.fit.obstacle)
        shown = ["driver", "estimate", "ci_lower", "ci_upper", "status", "warnings"]
        return self.coefficients[shown].to_string(index=False)

    def _repr_html_(self) -> str:
        return render_fragment({name: getattr(self, name) for name in NOTEBOOK_TABLES})

    def with_checks(self, checks: list[Check]) -> "FitResult":
        """The same result, judged by further checks on its inputs."""
        if not checks:
            return self
        fit, readers = self.fit.with_checks(checks), (self._read_drivers, self._read_sample)
        return FitResult(
            self.analysis,
            fit,
            self.sample,
            *readers,
            self._scenarios,
            self._compare_to,
            self._segments,
        )

    @cached_property
    def driver_ranking(self) -> pd.DataFrame:
        return self._table("driver_ranking", driver_ranking(self.fit))

    @cached_property
    def segment_coefficients(self) -> pd.DataFrame:
        segments = self._segments
        rows = segment_coefficients(self.fit, self.sample, segments) if segments else None
        return self._table("segment_coefficients", rows)

    @cached_property
    def estimator_comparison(self) -> pd.DataFrame:
        return self._table("estimator_comparison", self._comparison[0])

    @cached_property
    def regularization_path(self) -> pd.DataFrame:
        return self._table("regularization_path", self._comparison[1])

    @cached_property
    def exclusions(self) -> pd.DataFrame:
        return self._table("exclusions", self.sample.exclusions)

    @cached_property
    def influence(self) -> pd.DataFrame:
        shifts, slopes, experiments = (
            self.fit.leave_one_out(),
            self.fit.coefficients,
            self.sample.experiments,
        )
        if shifts is None:
            return self._table("influence", None)
        numbers = list(experiments.values())
        shifts = shifts[numbers]
        columns = {
            "experiment_id": np.repeat(np.array(list(experiments), object), shifts.shape[1]),
            "driver": list(self.fit.settings.drivers) * len(shifts),
            "estimate_without": (slopes.estimate + shifts).ravel(),
            "shift_in_std_errors": (ratio(shifts, slopes.std_error) + 0 * slopes.estimate).ravel(),
            "weight": np.repeat(self.fit.weights[numbers], shifts.shape[1]),
        }
        return self._table("influence", pd.DataFrame(columns))

    @cached_property
    def arm_effects(self) -> pd.DataFrame:
        rows = arm_effects(self._effects, self.fit.input_checks) if len(self._effects) else None
        return self._table("arm_effects", rows)

    @cached_property
    def effect_covariance(self) -> pd.DataFrame:
        rows = effect_covariance(self._effects) if len(self._effects) > 1 else None
        return self._table("effect_covariance", rows)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        return self._table("predictions", predictions(*self._for_arms()))

    @cached_property
    def arm_contributions(self) -> pd.DataFrame:
        return self._table("arm_contributions", arm_contributions(*self._for_arms()))

    def _for_arms(self) -> tuple[Fit, Effects, Effects, Flags, Spread | None]:
        """The drivers of arms with no outcome yet are read anew, as they can be large to keep."""
        has_drivers = bool(self.fit.settings.drivers)
        arms = against_controls(self._read_drivers()) if has_drivers else self._effects
        return self.fit, arms, self._effects, self._is_trusted, self.spread

    @cached_property
    def backtest(self) -> pd.DataFrame:
        if not self._has_data:
            return self._table("backtest", None)
        broken = self._effects.labels["experiment_id"][~self._is_trusted]
        return self._table("backtest", backtest(self._folds, broken))

    @cached_property
    def scenario_effects(self) -> pd.DataFrame:
        rows = scenario_effects([self, *self._scenarios.upstream], [self._scenarios.scenarios])
        return self._table("scenario_effects", rows)

    @cached_property
    def next_experiments(self) -> pd.DataFrame:
        return self._table(
            "next_experiments", next_experiments(self.fit, self._trusted, self.spread)
        )

    @property
    def _has_data(self) -> bool:
        """A fit that chose no driver has an obstacle, but its folds may choose some."""
        return bool(len(self._effects)) and not (self.fit.obstacle and self.fit.settings.drivers)

    @cached_property
    def _folds(self) -> Folds:
        return split(self.fit, self.sample, self._read_sample)

    @cached_property
    def proxy_weights(self) -> pd.DataFrame:
        own = self._with_stand_ins or self
        return self._table("proxy_weights", proxy_weights(own.fit, own._effects, own._trusted))

    @cached_property
    def policy_comparison(self) -> pd.DataFrame:
        if not self._has_data:
            return self._table("policy_comparison", None)
        own = self._with_stand_ins or self
        choices = {n: s and with_stand_ins(s) for n, s in self._folds.selections.items()}
        # With no proxy to launch on, what the folds' proxies gain is of no use.
        choices = choices if self.proxy_weights["weight"].notna().any() else {}
        folds = split(own.fit, own.sample, self._read_sample, choices)
        return self._table("policy_comparison", policy_comparison(own.fit, folds, self._compare_to))

    @cached_property
    def _with_stand_ins(self) -> "FitResult | None":
        """The analysis of the proxy's metrics, where they are more than the drivers."""
        selection = self.fit.selection and with_stand_ins(self.fit.selection)
        if selection is None or selection.drivers == self.fit.settings.drivers:
            return None
        settings = self.fit.settings.with_drivers(selection.drivers)
        sample = self._read_sample(settings)
        fit = fit_analysis(sample.contrasts, settings, self.fit.input_checks, selection)
        return FitResult(
            self.analysis, fit, sample, self._read_drivers, self._read_sample, WhatIfs(), {}
        )

    @cached_property
    def _effects(self) -> Effects:
        return against_controls(self.sample.arms)

    @cached_property
    def _is_trusted(self) -> Flags:
        return ~self.fit.is_set_aside[self.sample.number[self._effects.treated]]

    @cached_property
    def _trusted(self) -> Effects:
        return self._effects.subset(self._is_trusted)

    @cached_property
    def spread(self) -> Spread | None:
        return None if self.fit.obstacle else measure_spread(self._trusted)

    @cached_property
    def _comparison(self) -> tuple[Rows, Rows]:
        """Both tables in one pass, since a fit can be too large to keep."""
        selection, coefficients = self.fit.selection, []
        path = [
            vars(step) | {"estimator": "selection", "driver": None, "estimate": np.nan}
            for step in (selection.path if selection else ())
        ]
        for fit in map(self.fit.using, self.fit.estimators):
            coefficients += self._coefficient_rows(fit)
            path += [
                vars(step) | {"estimator": fit.estimator, "driver": driver, "estimate": slope}
                for step, slopes in fit.path
                for driver, slope in zip(fit.settings.drivers, slopes, strict=True)
            ]
        return coefficients, path

    def _coefficient_rows(self, fit: Fit) -> Rows:
        effect = fit.coefficients
        figures = ("estimate", "std_error", "ci_lower", "ci_upper", "p_value", "status", "warnings")
        return [
            {
                "outcome": fit.settings.outcome,
                "driver": driver,
                "estimator": fit.estimator,
                **{name: getattr(effect, name)[j] for name in figures},
                "n_experiments": len(self.sample.experiments),
                "confidence_level": fit.settings.confidence_level,
                "fitted_at": self._fitted_at,
            }
            for j, driver in enumerate(fit.settings.drivers)
        ]

    def _table(self, name: str, rows: pd.DataFrame | Rows | None) -> pd.DataFrame:
        table = shape(name, pd.DataFrame(rows).assign(analysis=self.analysis))
        # NaN, unlike pd.NA, can be compared, plotted and passed to NumPy.
        return table.astype(dict.fromkeys(table.select_dtypes("Float64"), float))
