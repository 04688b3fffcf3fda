"""What a fit of `adaptive` can be asked. Everything is computed on demand."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from regularized_iv.contrasts import group_sums
from regularized_iv.estimators.adaptive.blend import hidden_bias
from regularized_iv.estimators.adaptive.direct import DirectEffects
from regularized_iv.estimators.adaptive.equation import Moment
from regularized_iv.estimators.adaptive.influence import leave_one_out
from regularized_iv.estimators.adaptive.intervals import is_identified, score_test
from regularized_iv.estimators.adaptive.prior import Prior
from regularized_iv.estimators.adaptive.solve import Solution
from regularized_iv.estimators.adaptive.variance import Uncertainty
from regularized_iv.estimators.estimate import NOT_IDENTIFIED, OK, WEAK, Candidate, Estimate
from regularized_iv.moments import Flags, Floats

_FAR_WIDER = 1.3
_LISTED_WEIGHT = 1e-3


@dataclass(frozen=True)
class AdaptiveFit:
    solution: Solution
    robust: Moment  # the weighted instrument before any move toward LIML
    direct: DirectEffects
    direct_p_value: float
    blend: float
    confidence_level: float

    @property
    def coefficients(self) -> Floats:
        """(D + 1,): the slopes, then the treated intercept. Meaningless where not identified."""
        return self.solution.coefficients

    @cached_property
    def estimate(self) -> Estimate:
        slopes = self.combine(np.eye(len(self.coefficients) - 1))
        return replace(slopes, path=self._path, without=leave_one_out(self.solution))

    def combine(self, changes: Floats) -> Estimate:
        """The effects of a few changes (N, D) of the drivers, each judged as a driver is."""
        padded = np.pad(changes, [(0, 0), (0, 1)])
        effect, bias = padded @ self.coefficients, padded @ self._bias
        covariance, df = self._uncertainty.covariance(padded)
        test = score_test(self.solution, padded, np.diag(covariance), df, bias)
        lower, upper = test.interval(self.confidence_level)
        known = self.is_identified(changes) & (upper - lower < np.inf)
        wald = 2 * stdtrit(df, (1 + self.confidence_level) / 2) * np.sqrt(np.diag(covariance))
        status = np.where(
            upper - lower > _FAR_WIDER * (wald + np.ptp(test.offsets, axis=0)), WEAK, OK
        )
        return Estimate(
            beta=effect,
            covariance=covariance + np.outer(bias, bias),
            ci_lower=np.where(known, effect + lower, -np.inf),
            ci_upper=np.where(known, effect + upper, np.inf),
            p_value=np.where(known, test.p_value(-effect), np.nan),
            status=np.where(known, status, NOT_IDENTIFIED).astype(object),
        )

    def is_identified(self, changes: Floats) -> Flags:
        return is_identified(self.solution, changes)

    @property
    def covariance(self) -> Floats:
        """(D + 1, D + 1), of `coefficients`. It says nothing of directions not identified."""
        return self._overall[0] + np.outer(self._bias, self._bias)

    @property
    def df(self) -> float:
        return float(self._overall[1].min())

    @property
    def influence(self) -> Floats:
        """(clusters, D + 1): each cluster's share of the error in `coefficients`."""
        equation = self.solution.equation
        cluster = equation.contrasts.cluster[equation.first_contrast]
        pull = equation.terms @ self.solution.vector @ self.solution.inverse.T
        return group_sums(pull, cluster, equation.contrasts.arms.cluster.max() + 1)

    @property
    def direct_variance(self) -> float:
        """Of a contrast's direct effect, on average."""
        return float(np.average(self.direct.variance, weights=self.robust.contrasts.count))

    @property
    def prior(self) -> Prior:
        return self.robust.instrument.prior

    @cached_property
    def instrument(self) -> Floats:
        """(K, D): the weighted instrument of the equation that allows for direct effects."""
        return self.robust.values[:, :-1] @ self.prior.unbasis

    def jacobian(self, rows: slice) -> Floats:
        """(k, D, D): how `instrument` moves with the drivers' observed effects."""
        return self.prior.unbasis.T @ self.robust.jacobian(rows)[:, :-1] @ self.prior.basis.T

    @cached_property
    def _uncertainty(self) -> Uncertainty:
        return Uncertainty(self.solution, (1 - self.blend) * self.direct.variance)

    @cached_property
    def _overall(self) -> tuple[Floats, Floats]:
        return self._uncertainty.covariance(np.eye(len(self.coefficients)))

    @cached_property
    def _bias(self) -> Floats:
        return hidden_bias(self.solution, self.direct_p_value)

    @property
    def _path(self) -> tuple[Candidate, ...]:
        """The blend, and the prior's components by variance over a typical contrast's noise."""
        prior, slopes = self.prior, self.coefficients[:-1]
        drivers = self.robust.contrasts.arms.metrics[: len(prior.axes)]
        shape = prior.shape.sum() / max(len(prior.shape), 1)
        components = [("prior_variance", scale * shape) for scale in prior.scales]
        components += [(f"prior_variance_{d}", v) for v in prior.axis_variances for d in drivers]
        noise = np.median(self.robust.instrument.level)
        listed = [
            Candidate(name, variance / noise, slopes, True, weight=weight)
            for (name, variance), weight in zip(components, prior.weights, strict=True)
            if weight >= _LISTED_WEIGHT
        ]
        return (Candidate("liml_blend", self.blend, slopes, True), *listed)
