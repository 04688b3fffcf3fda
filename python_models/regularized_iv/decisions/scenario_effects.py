"""riv_scenario_effects: what a given change of the drivers would do to the outcome."""

import numpy as np
import pandas as pd

from regularized_iv.decisions.slopes import gravest
from regularized_iv.decisions.spread import Spread
from regularized_iv.estimators.estimate import NOISE_UNKNOWN, NOT_IDENTIFIED, WEAK
from regularized_iv.fitted import Fitted
from regularized_iv.moments import Floats

_FAR = "This change is unlike any that the experiments made, so it assumes that effects are linear."
_CAVEATS = {
    NOT_IDENTIFIED: (
        "No experiment moved the drivers in this direction enough to tell its effect. "
        "See riv_next_experiments for what to run."
    ),
    NOISE_UNKNOWN: "The interval allows for any noise correlation. Give covariances to narrow it.",
    WEAK: "The experiments moved the drivers only weakly in this direction.",
}


def scenario_effects(fitted: Fitted, spread: Spread | None) -> pd.DataFrame:
    """`spread` is None if there is no fit."""
    rows = []
    for name, change in fitted.scenarios.items():
        effect, lower, upper, status = _effect(fitted, change)
        known = status != NOT_IDENTIFIED
        far = spread is not None and spread.is_extrapolation(change[None], np.zeros(1))[0]
        messages = [_CAVEATS.get(status), _FAR if far and known else None]
        rows.append(
            {
                "scenario": name,
                "predicted_effect": effect if known else np.nan,
                "ci_lower": lower if known else np.nan,
                "ci_upper": upper if known else np.nan,
                "is_extrapolation": far or not known,
                "status": status,
                "message": " ".join(filter(None, messages)) or None,
            }
        )
    return pd.DataFrame(rows)


def _effect(fitted: Fitted, change: Floats) -> tuple[float, float, float, str]:
    moved = change != 0
    if moved.sum() > 1 and fitted.adaptive is not None and fitted.unknown is None:
        joint = fitted.adaptive.combine(change[None])
        return joint.beta[0], joint.ci_lower[0], joint.ci_upper[0], joint.status[0]
    # Missing covariances can put every coefficient at the end of its interval at once.
    estimate, change = fitted.estimate("adaptive"), change[moved]
    ends = change * np.array([estimate.ci_lower, estimate.ci_upper])[:, moved]
    lower, upper = np.sort(ends, axis=0).sum(axis=1)
    return change @ estimate.beta[moved], lower, upper, gravest(estimate.status[moved])
