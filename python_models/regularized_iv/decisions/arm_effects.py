"""riv_arm_effects: each treated arm's effects, raw and shrunk."""

import numpy as np
import pandas as pd

from regularized_iv.checks.check import Check
from regularized_iv.decisions.effects import Effects
from regularized_iv.decisions.shrinkage import shrink
from regularized_iv.status import arm_status, input_status


def arm_effects(effects: Effects, input_checks: list[Check]) -> pd.DataFrame:
    """Each metric is shrunk on its own, which needs no covariances and no coefficients."""
    metrics = effects.arms.metrics
    shrunk = [
        shrink(effects.value[:, [m]], effects.variance[:, [m], None], effects.is_treated).mean
        for m in range(len(metrics))
    ]
    labels = {name: values.repeat(len(metrics)) for name, values in effects.labels.items()}
    return pd.DataFrame(labels).assign(
        metric=list(metrics) * len(effects),
        is_outcome=np.tile(np.equal(metrics, metrics[-1]), len(effects)),
        effect=effects.value.ravel(),
        std_error=np.sqrt(effects.variance).ravel(),
        shrunk_effect=np.hstack(shrunk).ravel(),
        status=np.repeat(arm_status(effects.has_control, input_status(input_checks)), len(metrics)),
    )
