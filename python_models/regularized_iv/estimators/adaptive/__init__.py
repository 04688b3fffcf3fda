"""The default estimator: shrunk instruments with Stein's bias correction. See docs/adaptive.md."""

from regularized_iv.estimators.adaptive.estimator import adaptive, adaptive_slopes
from regularized_iv.estimators.adaptive.prior import Prior, fit_prior
from regularized_iv.estimators.adaptive.result import AdaptiveFit

__all__ = ["AdaptiveFit", "Prior", "adaptive", "adaptive_slopes", "fit_prior"]
