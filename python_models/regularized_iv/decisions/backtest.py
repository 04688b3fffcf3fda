"""riv_backtest: each method is fitted on most experiments and scored on the rest, fold by fold."""

import numpy as np
import pandas as pd

from regularized_iv.analysis import Fit, fit_analysis
from regularized_iv.core.contrasts import Contrasts
from regularized_iv.core.folds import assign_folds
from regularized_iv.core.linalg import diagonals
from regularized_iv.core.moments import Floats
from regularized_iv.decisions.effects import Effects
from regularized_iv.decisions.scores import HeldOut, launch_gain, sign_agreement
from regularized_iv.decisions.slopes import usable_slopes
from regularized_iv.decisions.spread import Spread

_MEASURES = ("squared_error", "sign_agreement", "launch_gain")
_FIGURES = ("value", "std_error", "value_min", "value_max")
_BASELINES = ("best_single_driver", "zero")
_FOLDS = 5
# From here on, half of the experiments are enough to fit on, for a quarter of the work.
_MANY_EXPERIMENTS = 4000


def backtest(fit: Fit, effects: Effects, spread: Spread) -> pd.DataFrame:
    rows, n_experiments = [], len(np.unique(effects.control))
    for method, coefficients in held_out_coefficients(fit, effects, spread).items():
        figures = np.full((len(_MEASURES), len(_FIGURES)), np.nan)
        if coefficients is not None:
            figures[:] = [
                _summary(ends, effects) for ends in _scores(coefficients, effects, spread)
            ]
        scored = 0 if coefficients is None else n_experiments
        rows += [(method, name, *row, scored) for name, row in zip(_MEASURES, figures, strict=True)]
    return pd.DataFrame(rows, columns=["method", "measure", *_FIGURES, "n_experiments"])


def held_out_coefficients(fit: Fit, effects: Effects, spread: Spread) -> dict[str, Floats | None]:
    """For each method, (N, D + 1): each arm's slopes and intercept, from the other folds.

    They are those that predictions would use: zero along what is not identified. A method that
    identifies nothing in any fold has none.
    """
    contrasts = fit.contrasts
    fold = assign_folds(contrasts, _FOLDS if contrasts.experiment[-1] < _MANY_EXPERIMENTS else 2)
    found = {name: np.zeros(effects.value.shape) for name in (*fit.estimators, *_BASELINES)}
    for name in np.unique(fold) if np.ptp(fold) else ():
        training = fit_analysis(contrasts.subset(fold != name), fit.settings)
        held_out = np.isin(effects.cluster, contrasts.cluster[fold == name])
        for method in map(training.using, fit.estimators):
            if (beta := usable_slopes(method, spread).beta).any():
                found[method.estimator][held_out] = np.append(beta, method.intercept(beta))
        found["best_single_driver"][held_out, :-1] = _best_single_driver(training.contrasts)
    return {name: rows if rows.any() or name == "zero" else None for name, rows in found.items()}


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
