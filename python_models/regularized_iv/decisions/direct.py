"""What the drivers leave unexplained: a direct effect that treatments share, and each arm's own."""

from dataclasses import dataclass

import numpy as np

from regularized_iv.decisions.effects import Effects
from regularized_iv.decisions.spread import Spread
from regularized_iv.moments import Floats

# Their variance may be constant, or follow an arm's noise, or its strength, or half of each of two.
_MIXES = np.array([[2, 0, 0], [0, 2, 0], [0, 0, 2], [1, 1, 0], [1, 0, 1], [0, 1, 1]]) / 2
# Standard deviations to try, over that of the residuals.
_SIZES = np.geomspace(1e-3, 4, 80)


@dataclass(frozen=True)
class DirectEffects:
    common: float  # shared by the treated arms of experiments with a known control
    common_variance: float  # its sampling variance, were the coefficients exact
    centre: Floats  # (D,) the driver effects at which it was measured
    sources: Floats  # (3,) variance of an arm's own: constant, per noise level, per strength

    def variance(self, level: Floats, strength: Floats) -> Floats:
        return _features(level, strength) @ self.sources


def fit_direct_effects(effects: Effects, beta: Floats, spread: Spread) -> DirectEffects:
    """Where covariances are missing, as much as they allow is put down to direct effects."""
    x, b, treated = effects.value[:, :-1], np.append(-beta, 1), effects.has_control
    residual, shared = effects.value @ b, effects.noise_times(b)
    noise, slack = (shared @ b).clip(0), effects.slack(b, b)
    floor = 1e-6 * np.median(noise + residual**2) or 1e-100
    least_noise = np.maximum(noise - slack, 0) + floor

    def fit_sources(features: Floats, total: Floats) -> Floats:
        centred = residual - treated * (_shares(treated / total) @ residual)
        df = max(len(x) - int(np.count_nonzero(beta) + treated.any()), 1)
        return _posterior_sources(centred**2 * len(x) / df, least_noise, features, df / len(x))

    features = _features(spread.level, np.ones(len(x)))
    total = least_noise + features @ fit_sources(features, noise + floor + residual.var())
    # Noise that the drivers share with the residual would pass for growth with strength.
    cleaned = x - shared[:, :-1] * (residual / np.maximum(total, noise))[:, None]
    features = _features(spread.level, spread.strength(cleaned, spread.level))
    sources = fit_sources(features, total)

    total = noise + slack + floor + features @ sources
    share, from_control = _shares(treated / total), effects.control_noise(b)
    variance = share**2 @ (total - from_control)
    variance += (effects.cluster_sums(share * np.sqrt(from_control)) ** 2).sum()
    return DirectEffects(share @ residual, variance, share @ x, sources)


def _features(level: Floats, strength: Floats) -> Floats:
    return np.column_stack([np.ones(len(level)), level, strength])


def _shares(weight: Floats) -> Floats:
    return weight / (weight.sum() or 1)


def _posterior_sources(squares: Floats, noise: Floats, features: Floats, power: float) -> Floats:
    """The mean over a grid, with a flat prior on the standard deviation.

    The best-fitting variance is often exactly zero, which would claim more than the data show.
    """
    mixes = _MIXES / features.mean(axis=0) * (squares.mean() + noise.min())
    log_weight = np.empty((len(mixes), len(_SIZES)))
    for row, mix in enumerate(mixes):
        total = noise + np.outer(_SIZES**2, features @ mix)
        log_weight[row] = np.log(_SIZES) - power / 2 * (np.log(total) + squares / total).sum(axis=1)
    weight = _shares(np.exp(log_weight - log_weight.max()))
    return weight @ _SIZES**2 @ mixes
