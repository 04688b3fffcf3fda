"""The result tables of one analysis."""

from datetime import UTC, datetime
from functools import cached_property

import numpy as np
import pandas as pd

from regularized_iv.decisions import Decisions
from regularized_iv.diagnostics import Check, diagnose, warnings_for
from regularized_iv.fitted import Fitted
from regularized_iv.linalg import ratio
from regularized_iv.tables import shape


class FitResult:
    """One frame per result table, named without `riv_`. Each is computed when first read."""

    def __init__(self, fitted: Fitted, given_checks: list[Check]) -> None:
        self.fitted = fitted
        self._checks = [*diagnose(fitted), *given_checks]
        self._decisions = Decisions(fitted)
        self._fitted_at = datetime.now(UTC).replace(tzinfo=None)

    def __repr__(self) -> str:
        shown = ["driver", "estimate", "ci_lower", "ci_upper", "status", "warnings"]
        return self.coefficients[shown].to_string(index=False)

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        return self._table("coefficients", self._coefficient_rows(self.fitted.default_estimator))

    @cached_property
    def estimator_comparison(self) -> pd.DataFrame:
        rows = [row for name in self.fitted.estimators for row in self._coefficient_rows(name)]
        return self._table("estimator_comparison", rows)

    @cached_property
    def diagnostics(self) -> pd.DataFrame:
        return self._table("diagnostics", [check._asdict() for check in self._checks])

    @cached_property
    def regularization_path(self) -> pd.DataFrame:
        fitted = self.fitted
        estimates = {e: fitted.estimate(e) for e in fitted.estimators if e in ("adaptive", "l0")}
        rows = [
            vars(candidate) | {"estimator": name, "driver": driver, "estimate": value}
            for name, estimate in estimates.items()
            for candidate in estimate.path
            for driver, value in zip(
                fitted.drivers, estimate.published(candidate.estimate), strict=True
            )
        ]
        return self._table("regularization_path", rows)

    @cached_property
    def exclusions(self) -> pd.DataFrame:
        return self._table("exclusions", self.fitted.sample.exclusions)

    @cached_property
    def influence(self) -> pd.DataFrame:
        estimate, experiments = self.fitted.default, self.fitted.experiments
        if estimate.without is None:
            return self._table("influence", [])
        without = estimate.published(estimate.without[list(experiments.values())])
        columns = {
            "experiment_id": np.repeat(np.array(list(experiments), object), without.shape[1]),
            "driver": list(self.fitted.drivers) * len(without),
            "estimate_without": without.ravel(),
            "shift_in_std_errors": ratio(without - estimate.beta, estimate.std_error).ravel(),
        }
        return self._table("influence", pd.DataFrame(columns))

    @cached_property
    def arm_effects(self) -> pd.DataFrame:
        return self._table("arm_effects", self._decisions.arm_effects())

    @cached_property
    def effect_covariance(self) -> pd.DataFrame:
        return self._table("effect_covariance", self._decisions.effect_covariance())

    @cached_property
    def predictions(self) -> pd.DataFrame:
        return self._table("predictions", self._decisions.predictions())

    @cached_property
    def backtest(self) -> pd.DataFrame:
        return self._table("backtest", self._decisions.backtest())

    @cached_property
    def scenario_effects(self) -> pd.DataFrame:
        return self._table("scenario_effects", self._decisions.scenario_effects())

    @cached_property
    def next_experiments(self) -> pd.DataFrame:
        return self._table("next_experiments", self._decisions.next_experiments())

    def _coefficient_rows(self, estimator: str) -> list[dict[str, object]]:
        fitted, estimate = self.fitted, self.fitted.estimate(estimator)
        figures = {
            "estimate": estimate.beta,
            "std_error": estimate.std_error,
            "ci_lower": estimate.ci_lower,
            "ci_upper": estimate.ci_upper,
            "p_value": estimate.p_value,
        }
        return [
            {
                "outcome": fitted.outcome,
                "driver": driver,
                "estimator": estimator,
                **{name: estimate.published(values)[j] for name, values in figures.items()},
                "status": estimate.status[j],
                "warnings": warnings_for(self._checks, driver),
                "n_experiments": len(fitted.experiments),
                "confidence_level": fitted.confidence_level,
                "fitted_at": self._fitted_at,
            }
            for j, driver in enumerate(fitted.drivers)
        ]

    def _table(self, name: str, rows: pd.DataFrame | list[dict[str, object]]) -> pd.DataFrame:
        table = shape(name, pd.DataFrame(rows).assign(analysis=self.fitted.analysis))
        # NaN, unlike pd.NA, can be compared, plotted and passed to NumPy.
        return table.astype(dict.fromkeys(table.select_dtypes("Float64"), float))
