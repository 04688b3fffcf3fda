"""riv_proxy_weights: the linear score of measured effects that best predicts the true outcome.

    weights = (signal + noise / size)^-1 signal beta

`signal` is the second moment of true driver effects, and `noise / size` that of a test's noise
(Tripuraneni et al. 2024). The weights near the coefficients as tests grow.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from regularized_iv.analysis import Fit
from regularized_iv.core.bounds import moved_drivers
from regularized_iv.core.moments import Floats, Ints
from regularized_iv.decisions.effects import Effects
from regularized_iv.decisions.shrinkage import common_lift
from regularized_iv.decisions.slopes import usable_slopes
from regularized_iv.decisions.spread import measure_spread
from regularized_iv.status import prediction_status

_ROUND_SIZES = np.outer(10.0 ** np.arange(18), [1, 2, 5]).ravel()


@dataclass(frozen=True)
class Proxy:
    """A score for each of S sizes of test."""

    weights: Floats  # (S, D) all zero if nothing is identified
    intercept: Floats  # (S,)


def proxy_weights(fit: Fit, effects: Effects, trusted: Effects) -> pd.DataFrame:
    sizes, drivers = round_sizes(effects), fit.settings.drivers
    proxy = learn_proxy(fit, trusted, sizes)
    has_weights = np.array([proxy.weights.any()])
    has_control = np.array([effects.has_control.any()])
    status = prediction_status(fit.coefficients.status, has_weights, has_control)
    columns = {
        "driver": list(drivers) * len(sizes),
        "units_per_arm": np.repeat(sizes if effects.arms.has_units else np.nan, len(drivers)),
        "weight": proxy.weights.ravel() if has_weights else np.nan,
        "intercept": proxy.intercept.repeat(len(drivers)) if has_weights else np.nan,
        "status": status[0],
    }
    return pd.DataFrame(columns)


def round_sizes(effects: Effects) -> Floats:
    """(S,) units per arm, from the smallest test to the largest. Effect estimates have one size."""
    size = _units_per_arm(effects)
    if not len(size):
        return np.ones(1)
    first = np.searchsorted(_ROUND_SIZES, size.min(), "right") - 1
    return _ROUND_SIZES[first : np.searchsorted(_ROUND_SIZES, size.max()) + 1]


def nearest_size(effects: Effects, sizes: Floats) -> Ints:
    """(N,) by ratio, as the macro riv_proxy_score chooses."""
    return np.searchsorted(np.sqrt(sizes[:-1] * sizes[1:]), _units_per_arm(effects), "right")


def learn_proxy(fit: Fit, trusted: Effects, sizes: Floats) -> Proxy:
    """From the effects that the fit trusts."""
    weights = _weights(fit, trusted, sizes)
    # Where most treatments do harm that the score misses, a launch has that much to make up.
    x, y = np.split(trusted.value[trusted.is_treated], [-1], axis=1)
    return Proxy(weights, common_lift(y - x @ weights.T) * weights.any() + 0.0)  # never -0


def _weights(fit: Fit, trusted: Effects, sizes: Floats) -> Floats:
    weights = np.zeros((len(sizes), len(fit.settings.drivers)))
    if fit.obstacle or not len(trusted):
        return weights
    spread = measure_spread(trusted)
    beta = usable_slopes(fit, spread).beta
    # A driver that nothing moved would still earn a weight, by cancelling the others' noise. The
    # first test that did move it would then be scored by a slope that nobody has measured.
    sound = fit.contrasts.subset(~fit.is_set_aside[fit.contrasts.experiment])
    used = fit.coefficients.identified | (moved_drivers(sound) & (beta != 0))
    if not used.any():
        return weights
    if not used.all():
        spread = measure_spread(trusted.select(used))
    level_of_one = np.median(spread.level * _units_per_arm(trusted))
    weights[:, used] = spread.weights(beta[used], level_of_one / sizes)
    return weights


def _units_per_arm(effects: Effects) -> Floats:
    """(N,): the size of two equal arms that would give the same noise."""
    n = effects.arms.n
    return 2 / (1 / n[effects.treated] + 1 / n[effects.control])
