"""riv_backtest: each method is fitted on most experiments and scored on the rest, fold by fold."""

import numpy as np
import pandas as pd

from regularized_iv.contrasts import Contrasts
from regularized_iv.decisions.effects import Effects
from regularized_iv.decisions.scores import HeldOut, launch_gain, sign_agreement
from regularized_iv.decisions.spread import Spread
from regularized_iv.estimators import slopes
from regularized_iv.estimators.adaptive import adaptive_slopes
from regularized_iv.fitted import Fitted
from regularized_iv.folds import assign_folds
from regularized_iv.linalg import cross, diagonals
from regularized_iv.moments import Floats

_MEASURES = ("squared_error", "sign_agreement", "launch_gain")
_FIGURES = ("value", "std_error", "value_min", "value_max")
_FOLDS = 5
# From here on, half of the experiments are enough to fit on, for a quarter of the work.
_MANY_EXPERIMENTS = 4000


def backtest(fitted: Fitted, effects: Effects, spread: Spread) -> pd.DataFrame:
    rows, n_experiments = [], len(np.unique(effects.control))
    for method in (*fitted.estimators, "best_single_driver", "zero"):
        coefficients = _held_out_coefficients(method, fitted, effects)
        figures = np.full((len(_MEASURES), len(_FIGURES)), np.nan)
        if coefficients is not None:
            figures[:] = [
                _summary(ends, effects) for ends in _scores(coefficients, effects, spread)
            ]
        scored = 0 if coefficients is None else n_experiments
        rows += [(method, name, *row, scored) for name, row in zip(_MEASURES, figures, strict=True)]
    return pd.DataFrame(rows, columns=["method", "measure", *_FIGURES, "n_experiments"])


def _held_out_coefficients(method: str, fitted: Fitted, effects: Effects) -> Floats | None:
    """(N, D + 1): each arm's slopes and intercept, from the folds that it is not in."""
    coefficients = np.zeros(effects.value.shape)
    if method == "zero":
        return coefficients
    if method in fitted.estimators and not fitted.estimate(method).identified.any():
        return None
    contrasts = fitted.contrasts
    fold = assign_folds(contrasts, _FOLDS if len(fitted.experiments) < _MANY_EXPERIMENTS else 2)
    for name in np.unique(fold):
        training = contrasts.subset(fold != name)
        found = _refit(method, training, fitted.settings.l0_loss) if len(training) else None
        if found is None:
            return None
        coefficients[np.isin(effects.cluster, contrasts.cluster[fold == name]), : len(found)] = (
            found
        )
    return coefficients


def _refit(method: str, training: Contrasts, l0_loss: str) -> Floats | None:
    if method == "adaptive":
        return adaptive_slopes(training)
    if method == "best_single_driver":
        return _best_single_driver(training)
    return slopes(method, training, l0_loss)


def _best_single_driver(training: Contrasts) -> Floats:
    """The noise-corrected slope of the driver that explains most of the outcome's true effects."""
    noise = training.noise_sum(training.weight)
    signal = cross(training.effect, training.weight) - noise
    # No variance is taken to be below twice its standard error, or an unmoved driver might win.
    floor = diagonals(noise) * np.sqrt(8 / training.count.sum())
    slope = signal[:-1, -1] / np.maximum(diagonals(signal), floor)[:-1].clip(1e-300)
    return slope * (np.arange(len(slope)) == np.argmax(slope * signal[:-1, -1]))


def _scores(coefficients: Floats, effects: Effects, spread: Spread) -> list[Floats]:
    """For each measure, (2, N): the scores at the two extremes that missing covariances allow."""
    beta, intercept = coefficients[:, :-1], coefficients[:, -1] * effects.has_control
    sides, outcome = np.array([[-1], [1]]), np.eye(coefficients.shape[1])[-1]

    b = np.column_stack([-beta, np.ones(len(beta))])
    noise = (effects.noise_between(b, b) + sides * effects.slack(b, b)).clip(0)
    squared_error = ((effects.value * b).sum(axis=1) - intercept) ** 2 - noise

    # Decisions use driver effects shrunk toward their mean, in the same way for every method.
    gain = (beta @ spread.unbasis.T * spread.kept(spread.level)) @ spread.basis.T
    x, treated = effects.value[:, :-1], effects.has_control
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
    std_error = np.sqrt(len(sums) * sums.var(ddof=1)) if len(sums) > 1 else np.nan
    return lowest, std_error, lowest, highest
