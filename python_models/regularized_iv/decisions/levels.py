"""A metric's mean in the control arms, where a percentage of it means something."""

from typing import NamedTuple

import numpy as np

from regularized_iv.analysis import Fit
from regularized_iv.core.moments import control_means

# Chance takes a mean of zero this many standard errors away once in 16,000 times.
_CLEAR_OF_ZERO = 4
# Below this share of the control arms' mean size, their means mostly cancel.
_UNCANCELLED = 0.5


class Level(NamedTuple):
    mean: float  # NaN if it is of no use
    obstacle: str | None = None


def control_level(fit: Fit, metric: str) -> Level:
    """Of the outcome, a driver or a candidate."""
    arms = fit.contrasts.arms
    if not arms.has_units:
        return Level(np.nan, "effect estimates have no levels")
    if not arms.is_control.any():
        return Level(np.nan, "no arm in the analysis is known to be a control")
    if metric in arms.metrics:
        m = arms.metrics.index(metric)
        columns = [arms.mean[:, m], np.abs(arms.mean[:, m]), arms.covariance[:, m, m]]
        mean, size, variance = control_means(arms, np.column_stack(columns))
        error = np.sqrt(variance / arms.n[arms.is_control].sum())
    else:
        assert fit.selection is not None
        wide = fit.selection.wide
        m = wide.metrics.index(metric)
        mean, variances = wide.control_mean[m], wide.variance[:, m]
        size, error = abs(mean), np.sqrt(np.nansum(variances)) / max(len(variances), 1)
    if np.isnan(mean):
        return Level(np.nan, "no control arm has it")
    if abs(mean) <= max(_CLEAR_OF_ZERO * error, _UNCANCELLED * size):
        return Level(np.nan, f"its mean in the control arms, {mean:.3g}, is too near zero")
    return Level(float(mean))
