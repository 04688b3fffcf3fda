"""riv_predictions: each arm's effect on the outcome, from its drivers alone.

    prediction = common direct effect + E[true driver effects | measured ones] @ beta

Its error comes from the driver effects, from the coefficients, and from the arm's direct effect.
"""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from regularized_iv.analysis import Fit
from regularized_iv.core.linalg import blocks, ratio
from regularized_iv.core.moments import Flags, Floats
from regularized_iv.decisions.best_arm import prob_best
from regularized_iv.decisions.effects import Effects
from regularized_iv.decisions.shrinkage import Posterior, shrink
from regularized_iv.decisions.slopes import Slopes, usable_slopes
from regularized_iv.decisions.spread import Spread
from regularized_iv.decisions.unexplained import Unexplained, fit_unexplained
from regularized_iv.status import NOT_IDENTIFIED, prediction_status


def predictions(
    fit: Fit, arms: Effects, past: Effects, is_trusted: Flags, spread: Spread | None
) -> pd.DataFrame:
    """`arms` holds effects on the drivers alone, and `past` those that the fit saw."""
    if spread is None or not (slopes := usable_slopes(fit, spread)).can_predict:
        return _no_predictions(arms, past)
    # Broken tests that fit in the interval's tails would only widen it. More than that must.
    counts = is_trusted | (1 - is_trusted.mean() > (1 - fit.settings.confidence_level) / 2)
    direct = fit_unexplained(past.subset(counts), is_trusted[counts], slopes.beta, spread)
    mean, sd, shared = _forecast(arms, direct, slopes, spread)
    rows = _with_observed(arms, past)
    blind = slopes.is_blind(arms, rows["observed_effect"].isna().to_numpy())
    experiment = arms.arms.experiment[arms.treated]
    has_blind_rival = np.bincount(experiment, blind)[experiment] > 0
    best = prob_best(mean, sd, shared, experiment)
    mean[blind] = np.nan
    columns = {
        "predicted_effect": mean,
        "ci_lower": mean - slopes.z * sd,
        "ci_upper": mean + slopes.z * sd,
        "prob_positive": ndtr(ratio(mean, sd)),
        "prob_best": np.where(has_blind_rival, np.nan, best),
        "is_extrapolation": blind | spread.is_extrapolation(arms.value, spread.levels(arms)),
    }
    is_broken = rows["experiment_id"].isin(past.labels["experiment_id"][~is_trusted]).to_numpy()
    status = prediction_status(slopes.effect.status, ~blind, arms.has_control & ~is_broken)
    return rows.assign(**columns, status=status)


def _no_predictions(arms: Effects, past: Effects) -> pd.DataFrame:
    """The same rows when there is no fit."""
    figures = ["predicted_effect", "ci_lower", "ci_upper", "prob_positive", "prob_best"]
    rows = _with_observed(arms, past).assign(**dict.fromkeys(figures, np.nan))
    return rows.assign(is_extrapolation=True, status=NOT_IDENTIFIED)


def _forecast(
    arms: Effects, direct: Unexplained, slopes: Slopes, spread: Spread
) -> tuple[Floats, Floats, Floats]:
    """The mean, its standard error, and the part of that which an experiment's arms share."""
    drivers = shrink(arms.value, arms.noise(), arms.is_treated)
    from_drivers, from_control = _driver_variance(arms, drivers, slopes.beta)

    # The common direct effect makes up for any error in the coefficients at its own centre.
    lever = drivers.mean - np.outer(arms.is_treated, direct.centre)
    errors = slopes.errors
    from_slopes = ((lever @ errors) ** 2).sum(axis=1)
    for rows in blocks(drivers.covariance):
        from_slopes[rows] += (drivers.covariance[rows] @ errors * errors).sum(axis=(1, 2))

    level, common = spread.levels(arms), arms.is_treated * direct.common_variance
    from_direct = common + direct.variance(level, spread.strength(arms.value, level))
    sd = np.sqrt((from_drivers + from_slopes + from_direct).clip(0))
    return (
        drivers.mean @ slopes.beta + arms.is_treated * direct.common,
        sd + slopes.worst_error(lever) / slopes.z,
        np.sqrt(from_control + common),
    )


def _driver_variance(arms: Effects, drivers: Posterior, beta: Floats) -> tuple[Floats, Floats]:
    """Of `true driver effects @ beta`, and its part from the control's noise."""
    moved, level = drivers.covariance @ beta, drivers.level.clip(1e-300)
    whitened = moved @ drivers.basis
    # How the prediction follows the measured effects (Tweedie's formula).
    gain = whitened @ drivers.basis.T / level[:, None]
    # The prior gives all noise one shape; an arm's own may be larger along the gain.
    misfit = arms.noise_between(gain, gain) - (whitened**2).sum(axis=1) / level
    # A missing covariance misstates both the noise that is kept and the signal that is dropped.
    doubt = arms.slack(gain, gain) + arms.slack(beta - gain, beta - gain)
    return moved @ beta + misfit.clip(0) + doubt, arms.control_noise(gain)


def _with_observed(arms: Effects, past: Effects) -> pd.DataFrame:
    observed = pd.DataFrame(past.labels).assign(
        observed_effect=past.value[:, -1], observed_std_error=np.sqrt(past.variance[:, -1])
    )
    return pd.DataFrame(arms.labels).merge(observed, how="left", on=list(past.labels))
