"""The one test behind every p-value, and the interval that inverts it (Fieller 1954)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from regularized_iv.core.estimate import Estimate
from regularized_iv.core.moments import Flags, Floats

# An interval this much wider than Wald's has a first-stage z-score of about three.
_FAR_WIDER = 1.3


@dataclass(frozen=True)
class ScoreTest:
    """The test of a value t away from each of N estimates, the other directions profiled out.

    The score is `offset - slope * t`, with variance `variance - 2 * cross * t + curvature * t**2`.
    The offset is a range, which holds zero and any bias that may have gone undetected. With the
    defaults, this is Wald's test.
    """

    variance: Floats
    df: Floats
    slope: Floats | float = 1.0
    cross: Floats | float = 0.0
    curvature: Floats | float = 0.0
    offsets: Floats | float = 0.0  # (2, N) least and greatest

    def p_value(self, t: Floats) -> Floats:
        """Two rays are reported as the whole line, so this is at least the p-value at infinity."""
        score = np.clip(0, *(self._offsets - self.slope * t))
        variance = self.variance - 2 * self.cross * t + self.curvature * t**2
        z = np.abs(score) / np.sqrt(variance.clip(1e-300))
        at_infinity = np.abs(self.slope) / np.sqrt(np.maximum(self.curvature, 1e-300))
        return 2 * stdtr(self.df, -np.minimum(z, at_infinity))

    def interval(self, confidence_level: float) -> tuple[Floats, Floats]:
        """The ends of the set of t that is not rejected, infinite if it is unbounded."""
        critical, offsets = self._critical(confidence_level) ** 2, self._offsets
        leading = self.slope**2 - critical * self.curvature
        leading = np.where(leading > 0, leading, np.nan)
        middle = self.slope * offsets - critical * self.cross
        half = np.sqrt((middle**2 - leading * (offsets**2 - critical * self.variance)).clip(0))
        lower, upper = (middle - half).min(0) / leading, (middle + half).max(0) / leading
        return np.where(leading > 0, lower, -np.inf), np.where(leading > 0, upper, np.inf)

    def estimate(
        self, value: Floats, covariance: Floats, identified: Flags, confidence_level: float
    ) -> Estimate:
        lower, upper = self.interval(confidence_level)
        wald = 2 * self._critical(confidence_level) * np.sqrt(self.variance)
        is_weak = upper - lower > _FAR_WIDER * (wald + np.ptp(self._offsets, axis=0))
        p_value = self.p_value(-value)
        return Estimate(
            value, covariance, value + lower, value + upper, p_value, identified, is_weak
        )

    @property
    def _offsets(self) -> Floats:
        return np.broadcast_to(self.offsets, (2, len(self.variance)))

    def _critical(self, confidence_level: float) -> Floats:
        return stdtrit(self.df, (1 + confidence_level) / 2).astype(float)
