"""riv_scenario_effects: what a given change of the drivers would do to the outcome."""

import numpy as np
import pandas as pd

from regularized_iv.analysis import Fit
from regularized_iv.core.moments import Floats
from regularized_iv.decisions.spread import Spread

_FAR = "This change is unlike any that the experiments made, so it assumes that effects are linear."


def scenario_effects(fit: Fit, scenarios: dict[str, Floats], spread: Spread | None) -> pd.DataFrame:
    """`spread` is None if there is no fit."""
    changes = np.array(list(scenarios.values()))
    effect = fit.effect(changes)
    is_far = effect.identified.copy()
    if spread is not None:
        is_far &= spread.is_extrapolation(changes[:, : len(spread.unit)], np.zeros(len(changes)))
    messages = [
        " ".join(filter(None, [cause, _FAR if far else None])) or None
        for cause, far in zip(effect.causes, is_far, strict=True)
    ]
    columns = {
        "scenario": list(scenarios),
        "predicted_effect": effect.estimate,
        "ci_lower": effect.ci_lower,
        "ci_upper": effect.ci_upper,
        "is_extrapolation": is_far | ~effect.identified,
        "status": effect.status,
        "message": messages,
    }
    return pd.DataFrame(columns)
