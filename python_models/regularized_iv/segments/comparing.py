"""One driver's slopes in several segments: whether they differ, and how far to pool them."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtri, softmax

from regularized_iv.core.linalg import outer, ratio, scales
from regularized_iv.core.moments import Floats

# Quantiles of a half-Cauchy prior for the spread of the true slopes (Gelman 2006). Its median is
# this share of their size, which keeps two or three segments from being pooled completely.
_SPREADS = np.tan(np.pi / 2 * np.linspace(0.01, 0.99, 50))
_USUAL_SPREAD = 0.5
# In standard errors. It protects a segment that is unlike the rest; see benchmarks.segments.
_MOST_SHIFT = 0.75
_ROUNDS = 4


class Slopes(NamedTuple):
    """Each segment's own, (S,). They are NaN where it is not identified."""

    estimate: Floats
    ci_lower: Floats
    ci_upper: Floats
    confidence_level: float

    def errors_about_centre(self) -> tuple[float, Floats]:
        """The common slope, and each standard error as the interval gives it on that side.

        Weak experiments give lopsided intervals. The error is infinite where there is no bound.
        """
        critical = ndtri((1 + self.confidence_level) / 2)
        sides = np.abs([self.ci_lower, self.ci_upper] - self.estimate) / critical
        below, above = np.where(sides > 0, sides, np.inf)
        estimate, error = np.nan_to_num(self.estimate), (below + above) / 2
        for _ in range(_ROUNDS):
            weight = ratio(error.min(), np.where(np.isinf(error), np.nan, error)) ** 2
            centre = float(ratio(np.nansum(weight * estimate), np.nansum(weight)))
            error = np.where(centre < estimate, below, above)
        return centre, error


def p_difference(slopes: Slopes, cluster_errors: Floats) -> float:
    """Cochran's (1954) Q, for errors that are correlated through experiments' direct effects.

    `cluster_errors` (clusters, S) are each cluster's part in them, in any units.
    """
    centre, error = slopes.errors_about_centre()
    used = np.isfinite(error)
    if used.sum() < 2:
        return np.nan
    parts = cluster_errors[:, used] / scales(cluster_errors.T @ cluster_errors)[used]
    # Few clusters measure a correlation badly, and too high a one would give false alarms.
    clusters = 1 / (parts**4).sum(axis=0).max(initial=1e-9)
    correlation = parts.T @ parts * clusters / (clusters + 2 * used.sum())
    np.fill_diagonal(correlation, 1)
    unit = error[used].min()
    precision = np.linalg.inv(correlation) / outer(error[used] / unit)
    gap = (slopes.estimate[used] - centre) / unit
    statistic = gap @ precision @ gap - (precision @ gap).sum() ** 2 / precision.sum()
    return float(chdtrc(used.sum() - 1, max(statistic, 0)))


def shrunk(slopes: Slopes) -> Floats:
    """Posterior means, with a limit on how far they move (Efron and Morris 1972)."""
    centre, error = slopes.errors_about_centre()
    used, result = np.isfinite(error), slopes.estimate.copy()
    if used.sum() < 2:
        return result
    unit = np.hypot(centre, error.min())
    value, noise = (slopes.estimate[used] - centre) / unit, (error[used] / unit) ** 2
    weight = 1 / (noise + (_USUAL_SPREAD * _SPREADS[:, None]) ** 2)
    total = weight.sum(axis=1)
    gap = (weight @ value / total)[:, None] - value
    posterior = softmax(((np.log(weight) - weight * gap**2).sum(axis=1) - np.log(total)) / 2)
    shift = posterior @ (noise * weight * gap) * unit
    limit = _MOST_SHIFT * ((slopes.ci_upper - slopes.ci_lower) / 4).clip(max=error)[used]
    result[used] += shift.clip(-limit, limit)
    return result.clip(slopes.ci_lower, slopes.ci_upper)
