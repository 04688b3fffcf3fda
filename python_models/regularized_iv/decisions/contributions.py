"""riv_arm_contributions: each arm's effect on the outcome, split among the drivers and the rest.

    contribution = coefficient * measured effect on the driver
    direct effect = measured effect on the outcome - the contributions

Nothing is shrunk, so the parts add up, and the usual interval holds however large the true part
is. It does not hold for an arm that was picked for its large measured part. The empirical Bayes
interval does, and fails in the other case, so the one given spans both.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from regularized_iv.analysis import Fit
from regularized_iv.core.moments import Flags, Floats
from regularized_iv.decisions.effects import Effects
from regularized_iv.decisions.shrinkage import shrink
from regularized_iv.decisions.slopes import interval_reach, usable_slopes
from regularized_iv.decisions.spread import Spread
from regularized_iv.status import NOT_IDENTIFIED, arm_status, prediction_status

_ARM = ["experiment_id", "arm_id"]
_FIGURES = ["contribution", "ci_lower", "ci_upper"]
_NET = ["net_effect", "net_ci_lower", "net_ci_upper"]


def arm_contributions(
    fit: Fit, arms: Effects, past: Effects, is_trusted: Flags, spread: Spread | None
) -> pd.DataFrame:
    """`arms` holds effects on the drivers alone, and gives those of arms with no outcome yet."""
    old, every = (pd.MultiIndex.from_frame(pd.DataFrame(e.labels)[_ARM]) for e in (past, arms))
    new = arms.subset(~every.isin(old))
    labels = pd.concat([pd.DataFrame(e.labels)[_ARM] for e in (past, new)], ignore_index=True)
    is_broken = labels["experiment_id"].isin(past.labels["experiment_id"][~is_trusted]).to_numpy()
    is_sound = np.append(past.has_control, new.has_control) & ~is_broken

    names, drivers = [*fit.settings.drivers, None], len(fit.settings.drivers)
    figures = np.full((len(labels), len(names), len(_FIGURES + _NET)), np.nan)
    status = np.full(figures.shape[:2], NOT_IDENTIFIED, dtype=object)
    if spread is not None:
        shared = past.noise_times(np.eye(drivers + 1)[-1])
        for j in np.flatnonzero(fit.coefficients.identified).tolist():
            figures[:, j, :3] = _through(fit, j, past, new)
            figures[: len(past), j, 3:] = _net_of(fit, j, past, shared[:, j])
            status[:, j] = arm_status(is_sound, fit.coefficients.status[j])
        if (slopes := usable_slopes(fit, spread)).can_predict:
            on_drivers = replace(past, arms=past.arms.select(np.arange(drivers + 1) < drivers))
            is_known = ~slopes.is_blind(on_drivers, np.zeros(len(past), dtype=bool))
            x, b = on_drivers.value, np.append(-slopes.beta, 1)
            from_slopes = slopes.z * np.linalg.norm(x @ slopes.errors, axis=1)
            noise = past.noise_between(b, b) + past.slack(b, b)
            direct = _remainder(fit, past, b, noise, from_slopes + slopes.worst_error(x))
            figures[: len(past), -1, :3] = np.where(is_known[:, None], direct, np.nan)
            status[: len(past), -1] = prediction_status(
                slopes.effect.status, is_known, is_sound[: len(past)]
            )
    rows = labels.iloc[labels.index.repeat(len(names))].reset_index(drop=True)
    rows[_FIGURES + _NET] = figures.reshape(-1, figures.shape[-1])
    return rows.assign(
        driver=np.tile(np.array(names, dtype=object), len(labels)), status=status.ravel()
    )


def _through(fit: Fit, j: int, *parts: Effects) -> Floats:
    """(N, 3): a driver's contribution and its interval."""
    x = np.concatenate([part.value[:, j] for part in parts])
    noise = np.concatenate([part.variance[:, j] * _inflation(fit, part) for part in parts])
    is_treated = np.concatenate([part.is_treated for part in parts])
    beta, reach = fit.coefficients.estimate[j], interval_reach(fit.coefficients)[j]
    ends = np.sort(beta * _spanning_ends(fit, x, noise, is_treated), axis=1)
    return _widened(fit, beta * x, ends, _slope_error(reach, x, noise))


def _net_of(fit: Fit, j: int, past: Effects, shared: Floats) -> Floats:
    """(N, 3): the effect less one driver's part. `shared` is their noise's covariance."""
    b = np.zeros(past.value.shape[1])
    b[[j, -1]] = -fit.coefficients.estimate[j], 1
    noise = past.variance[:, -1] + b[j] * (2 * shared + b[j] * past.variance[:, j])
    reach = interval_reach(fit.coefficients)[j]
    error = _slope_error(reach, past.value[:, j], past.variance[:, j])
    return _remainder(fit, past, b, noise + past.slack(b, b), error)


def _slope_error(reach: float, x: Floats, noise: Floats) -> Floats:
    """It multiplies the true effect, which may be larger than the measured one."""
    return reach * np.sqrt(x**2 + noise) if np.isfinite(reach) else np.full(len(x), np.inf)


def _remainder(fit: Fit, past: Effects, b: Floats, noise: Floats, slope_error: Floats) -> Floats:
    value = past.value @ b
    ends = _spanning_ends(fit, value, noise.clip(0) * _inflation(fit, past), past.is_treated)
    return _widened(fit, value, ends, slope_error)


def _spanning_ends(fit: Fit, value: Floats, noise: Floats, is_treated: Flags) -> Floats:
    """(N, 2): an interval that spans the usual one and the posterior's."""
    z = ndtri((1 + fit.settings.confidence_level) / 2)
    posterior = shrink(value[:, None], noise[:, None, None].copy(), is_treated)
    centres = np.array([value, posterior.mean[:, 0]])
    reach = z * np.sqrt(np.array([noise, posterior.covariance[:, 0, 0]]).clip(0))
    return np.column_stack([(centres - reach).min(axis=0), (centres + reach).max(axis=0)])


def _widened(fit: Fit, value: Floats, ends: Floats, slope_error: Floats) -> Floats:
    """Where covariances are missing the slopes' error is bias, and so adds in full."""
    combine = np.add if fit.is_bounded else np.hypot
    below, above = combine(np.abs(ends.T - value), slope_error)
    return np.column_stack([value, value - below, value + above])


def _inflation(fit: Fit, effects: Effects) -> Floats:
    """(N,): takes a normal interval's variance to that of Welch's, for arms of few units."""
    arms, tail = effects.arms, (1 + fit.settings.confidence_level) / 2
    if not arms.has_units:
        return np.ones(len(effects))
    # An arm of one unit was given the pooled variance.
    df = np.where(arms.is_single, arms.variance_df, arms.n - 1).clip(1)
    pair = np.array([effects.treated, effects.control])
    welch = (1 / arms.n)[pair].sum(axis=0) ** 2 / (1 / arms.n**2 / df)[pair].sum(axis=0)
    return (stdtrit(welch, tail) / ndtri(tail)) ** 2
