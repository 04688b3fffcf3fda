"""What the drivers leave unexplained: a direct effect that treatments share, and each arm's own."""

from dataclasses import dataclass

import numpy as np

from regularized_iv.core.direct import regress_variance, variance_error, variance_features
from regularized_iv.core.moments import Flags, Floats
from regularized_iv.decisions.effects import Effects
from regularized_iv.decisions.spread import Spread

# A fitted variance is often exactly zero, which would claim more than the data show. With a flat
# prior on the standard deviation, the posterior mean is then about half a standard error.
_LEAST_IN_ERRORS = 0.5


@dataclass(frozen=True)
class Unexplained:
    common: float  # shared by the treated arms of experiments with a known control
    common_variance: float  # its sampling variance, were the coefficients exact
    centre: Floats  # (D,) the driver effects at which it was measured
    sources: Floats  # (3,) variance of an arm's own: constant, per noise level, per strength

    def variance(self, level: Floats, strength: Floats) -> Floats:
        return variance_features(level, strength) @ self.sources


def fit_unexplained(
    effects: Effects, is_trusted: Flags, beta: Floats, spread: Spread
) -> Unexplained:
    """Where covariances are missing, as much as they allow is put down to direct effects."""
    x, b, treated = effects.value[:, :-1], np.append(-beta, 1), effects.is_treated
    level, sets_common = spread.levels(effects), treated & is_trusted
    residual, shared = effects.value @ b, effects.noise_times(b)
    noise, slack = (shared @ b).clip(0), effects.slack(b, b)
    floor = 1e-6 * np.median(noise + residual**2) or 1e-100
    least_noise = np.maximum(noise - slack, 0) + floor

    def fit_sources(features: Floats, total: Floats) -> Floats:
        centred = residual - treated * (_shares(sets_common / total) @ residual)
        df = max(len(x) - int(np.count_nonzero(beta) + treated.any()), 1)
        excess, count = centred**2 * len(x) / df - least_noise, np.full(len(x), df / len(x))
        unit = np.median(total)
        sources = regress_variance(excess / unit, least_noise / unit, features, count, total / unit)
        sources *= unit
        error = variance_error(least_noise + features @ sources, count)
        fitted = np.median(features @ sources)
        sources[0] += np.hypot(fitted, _LEAST_IN_ERRORS * error) - fitted
        return sources

    features = variance_features(level)
    total = least_noise + features @ fit_sources(features, noise + floor + residual.var())
    # Noise that the drivers share with the residual would pass for growth with strength.
    cleaned = x - shared[:, :-1] * (residual / np.maximum(total, noise))[:, None]
    features = variance_features(level, spread.strength(cleaned, level))
    sources = fit_sources(features, total)

    total = noise + slack + floor + features @ sources
    share, from_control = _shares(sets_common / total), effects.control_noise(b)
    variance = share**2 @ (total - from_control)
    variance += (effects.cluster_sums(share * np.sqrt(from_control)) ** 2).sum()
    return Unexplained(share @ residual, variance, share @ x, sources)


def _shares(weight: Floats) -> Floats:
    return weight / (weight.sum() or 1)
