"""riv_backtest: each method is fitted on most experiments and scored on the rest, fold by fold."""

import numpy as np
import pandas as pd
from scipy.special import erfcx

from regularized_iv.core.contrasts import Contrasts
from regularized_iv.core.linalg import diagonals
from regularized_iv.core.moments import Floats, Labels
from regularized_iv.decisions.effects import Effects, against_controls
from regularized_iv.decisions.folds import Folds
from regularized_iv.decisions.scores import HeldOut, launch_gain, sign_agreement
from regularized_iv.decisions.slopes import usable_slopes
from regularized_iv.decisions.spread import Spread, measure_spread

_MEASURES = ("squared_error", "sign_agreement", "launch_gain")
_FIGURES = ("value", "std_error", "value_min", "value_max")
_BASELINES = ("best_single_driver", "zero")
# A squared error whose standard error is this many times the median method's is mostly noise.
_NOISY = 2.0


def backtest(folds: Folds, broken: Labels) -> pd.DataFrame:
    """Experiments with an id in `broken` are not scored."""
    effects = against_controls(folds.sample.arms)
    effects = effects.subset(~pd.Index(effects.labels["experiment_id"]).isin(broken))
    if not (len(effects) and folds.settings.drivers):
        return pd.DataFrame()
    spread = measure_spread(effects)
    found = held_out_coefficients(folds, effects, spread)
    figures = np.full((len(found), len(_MEASURES), len(_FIGURES)), np.nan)
    for own, coefficients in zip(figures, found.values(), strict=True):
        if coefficients is not None:
            own[:] = [_summary(ends, effects) for ends in _scores(coefficients, effects, spread)]
    _discount_luck(figures[:, 0])
    n_experiments = len(np.unique(effects.control))
    rows = [
        (method, name, *row, 0 if coefficients is None else n_experiments)
        for (method, coefficients), own in zip(found.items(), figures, strict=True)
        for name, row in zip(_MEASURES, own, strict=True)
    ]
    return pd.DataFrame(rows, columns=["method", "measure", *_FIGURES, "n_experiments"])


def held_out_coefficients(
    folds: Folds, effects: Effects, spread: Spread
) -> dict[str, Floats | None]:
    """For each method, (N, D + 1): each arm's slopes and intercept, from the other folds.

    They are those that predictions would use: zero along what is not identified. A method that
    identifies nothing in any fold has none.
    """
    methods = folds.settings.estimators_for(effects.arms.has_units)
    found = {name: np.zeros(effects.value.shape) for name in (*methods, *_BASELINES)}
    for is_held_out, has_driver, training in folds:
        if training.obstacle:
            continue
        cells = np.ix_(is_held_out[effects.treated], np.append(has_driver, True))
        own = spread
        if not has_driver.all():
            own = measure_spread(effects.select(has_driver))
        for method in map(training.using, methods):
            if (beta := usable_slopes(method, own).beta).any():
                found[method.estimator][cells] = np.append(beta, method.intercept(beta))
        found["best_single_driver"][cells] = np.append(_best_single_driver(training.contrasts), 0)
    return {name: rows if rows.any() or name == "zero" else None for name, rows in found.items()}


def _discount_luck(squared_errors: Floats) -> None:
    """Wild slopes multiply the noise, and can come out far below zero by chance.

    No true squared error is negative, so such a score is replaced, in place, by the mean of what
    it may be: a normal truncated at zero.
    """
    value, std_error = squared_errors[:, :2].T
    if (std_error > 0).any():
        is_noisy = std_error > _NOISY * np.quantile(std_error[std_error > 0], 0.5, method="lower")
        z = value[is_noisy] / std_error[is_noisy]
        mean = std_error[is_noisy] * (z + np.sqrt(2 / np.pi) / erfcx(-z / np.sqrt(2)))
        squared_errors[np.ix_(is_noisy, np.not_equal(_FIGURES, "std_error"))] = mean[:, None]


def _best_single_driver(training: Contrasts) -> Floats:
    """The noise-corrected slope of the driver that explains most of the outcome's true effects."""
    noise, signal = training.within, training.between - training.within
    # No variance is taken to be below twice its standard error, or an unmoved driver might win.
    floor = diagonals(noise) * np.sqrt(8 / training.count.sum())
    slope = signal[:-1, -1] / np.maximum(diagonals(signal), floor)[:-1].clip(1e-300)
    return slope * (np.arange(len(slope)) == np.argmax(slope * signal[:-1, -1]))


def _scores(coefficients: Floats, effects: Effects, spread: Spread) -> list[Floats]:
    """For each measure, (2, N): the scores at the two extremes that missing covariances allow."""
    beta, intercept = coefficients[:, :-1], coefficients[:, -1] * effects.is_treated
    sides, outcome = np.array([[-1], [1]]), np.eye(coefficients.shape[1])[-1]

    b = np.column_stack([-beta, np.ones(len(beta))])
    noise = (effects.noise_between(b, b) + sides * effects.slack(b, b)).clip(0)
    squared_error = ((effects.value * b).sum(axis=1) - intercept) ** 2 - noise

    # Decisions use driver effects shrunk toward their mean, in the same way for every method.
    gain = (beta @ spread.prior.inverse_basis.T * spread.kept(spread.level)) @ spread.prior.basis.T
    x, treated = effects.value[:, :-1], effects.is_treated
    centre = np.outer(treated, treated @ x / max(treated.sum(), 1))
    prediction = intercept + (centre * beta + (x - centre) * gain).sum(axis=1)
    gain = np.pad(gain, [(0, 0), (0, 1)])
    variance = effects.noise_between(gain, gain).clip(0) + effects.slack(gain, gain)
    arms = HeldOut(
        effects.value[:, -1], np.sqrt(effects.variance[:, -1]), prediction, np.sqrt(variance)
    )
    shared = effects.noise_between(gain, outcome) + sides * effects.slack(gain, outcome)
    return [squared_error, sign_agreement(arms, shared), launch_gain(arms, shared)]


def _summary(ends: Floats, effects: Effects) -> tuple[float, float, float, float]:
    lowest, highest = np.sort(ends.mean(axis=1))
    if lowest < highest:
        return np.nan, np.nan, lowest, highest
    sums = effects.cluster_sums(ends[0] - lowest) / len(effects)
    std_error = np.hypot.reduce(sums) / np.sqrt(1 - 1 / len(sums)) if len(sums) > 1 else np.nan
    return lowest, std_error, lowest, highest
