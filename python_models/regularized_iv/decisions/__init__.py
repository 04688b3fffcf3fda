"""Tables that turn a fit into decisions. See docs/decisions.md."""

from functools import cached_property

import pandas as pd

from regularized_iv.decisions.arm_effects import arm_effects
from regularized_iv.decisions.backtest import backtest
from regularized_iv.decisions.effect_covariance import effect_covariance
from regularized_iv.decisions.effects import Effects, against_controls
from regularized_iv.decisions.graph import causal_graph
from regularized_iv.decisions.next_experiments import next_experiments
from regularized_iv.decisions.predictions import no_predictions, predictions
from regularized_iv.decisions.scenario_effects import scenario_effects
from regularized_iv.decisions.slopes import usable_slopes
from regularized_iv.decisions.spread import Spread, measure_spread
from regularized_iv.fitted import Fitted

__all__ = ["Decisions", "causal_graph"]


class Decisions:
    """The rows of one analysis's tables, before they are labelled and typed."""

    def __init__(self, fitted: Fitted) -> None:
        self._fitted = fitted

    def arm_effects(self) -> pd.DataFrame:
        return arm_effects(self._effects) if len(self._effects) else pd.DataFrame()

    def effect_covariance(self) -> pd.DataFrame:
        return effect_covariance(self._effects) if len(self._effects) > 1 else pd.DataFrame()

    def predictions(self) -> pd.DataFrame:
        arms = against_controls(self._fitted.driver_arms)
        if self._spread is None:
            return no_predictions(arms, self._effects)
        slopes = usable_slopes(self._fitted, self._spread)
        return predictions(arms, self._effects, slopes, self._spread)

    def backtest(self) -> pd.DataFrame:
        if self._spread is None:
            return pd.DataFrame()
        return backtest(self._fitted, self._effects, self._spread)

    def scenario_effects(self) -> pd.DataFrame:
        return scenario_effects(self._fitted, self._spread)

    def next_experiments(self) -> pd.DataFrame:
        if self._spread is None:
            return pd.DataFrame()
        return next_experiments(self._fitted, self._spread)

    @cached_property
    def _effects(self) -> Effects:
        return against_controls(self._fitted.arms)

    @cached_property
    def _spread(self) -> Spread | None:
        return measure_spread(self._effects) if self._fitted.can_fit else None
