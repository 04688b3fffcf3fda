"""The steps of `adaptive`, in order."""

import numpy as np

from regularized_iv.contrasts import Contrasts
from regularized_iv.estimators.adaptive.blend import choose_blend, cleaned_instrument
from regularized_iv.estimators.adaptive.direct import direct_p_value, fit_direct_effects
from regularized_iv.estimators.adaptive.equation import Moment, build_equation
from regularized_iv.estimators.adaptive.instrument import build_instrument
from regularized_iv.estimators.adaptive.noise import pool_noise
from regularized_iv.estimators.adaptive.result import AdaptiveFit
from regularized_iv.estimators.adaptive.solve import solve
from regularized_iv.estimators.adaptive.steady import steady_variance
from regularized_iv.moments import Floats


def adaptive(
    contrasts: Contrasts, confidence_level: float = 0.95, *, blend: bool = True
) -> AdaptiveFit:
    """Fit one or more contrasts. `blend=False` never moves toward LIML."""
    noise = pool_noise(contrasts)
    drivers, outcome = np.split(np.eye(contrasts.effect.shape[1]), [-1], axis=1)
    instrument = build_instrument(contrasts, noise, drivers)

    first = Moment(contrasts, instrument, steady_variance(contrasts, outcome))
    pilot = solve(build_equation(first), noise, screen=False)
    direct = fit_direct_effects(pilot)
    robust = Moment(contrasts, instrument, direct.noise, direct.base, direct.growth)

    # The test is made at the slopes that fit best if there are no direct effects.
    liml = Moment(contrasts, cleaned_instrument(pilot, 1.0), direct.noise)
    del pilot  # an equation can take hundreds of megabytes, so hold one at a time
    pilot = solve(build_equation(liml), noise, screen=False)
    p_value = direct_p_value(pilot)
    share = choose_blend(p_value, contrasts.count.sum()) if blend else 0.0

    moment = robust
    if share:
        residual = steady_variance(contrasts, pilot.vector[:-1, None])
        cleaned = cleaned_instrument(pilot, share)
        moment = Moment(contrasts, cleaned, residual, (1 - share) * direct.variance)
    del pilot
    solution = solve(build_equation(moment), noise)
    return AdaptiveFit(solution, robust, direct, p_value, share, confidence_level)


def adaptive_slopes(contrasts: Contrasts) -> Floats:
    """(D + 1,): the slopes and the treated intercept, with none of the work of inference."""
    return adaptive(contrasts).coefficients
