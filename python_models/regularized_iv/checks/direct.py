"""Do experiments move the outcome by routes that bypass the drivers?"""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from regularized_iv.checks.check import INFO, PASS, WARN, Check
from regularized_iv.core.bounds import unknown_radius
from regularized_iv.core.linalg import ratio
from regularized_iv.core.noise import pooling_weight
from regularized_iv.estimation import Estimation

_LEVEL = 0.01
# Direct effects that follow the drivers become part of the slopes, and no test can show that.
# At this share their spread is 1.7 times that of what the drivers explain, so that a correlation
# of about a half between the two would account for the whole estimate.
_LARGE_SHARE = 0.75
# They must also exceed the noise, at the slopes that fit best. Weak experiments explain so little
# of an outcome that any ordinary direct effect has a large share.
_LARGE_DISPERSION = 2.0


def has_direct_effects(estimation: Estimation) -> bool:
    return bool(estimation.adaptive.direct_test.p_value < _LEVEL)


def shared_direct_effect(estimation: Estimation) -> tuple[float, float]:
    """The treated intercept and its standard error, which is infinite if nothing measures it."""
    inference = estimation.adaptive.inference
    solution = inference.solution
    if not solution.inverse[-1].any():
        return 0.0, np.inf
    covariance = inference.covariance(np.eye(len(solution.coefficients))[-1:])[0]
    return solution.coefficients[-1], float(np.sqrt(covariance.item()))


def has_shared_direct_effect(estimation: Estimation) -> bool:
    size, std_error = shared_direct_effect(estimation)
    is_measured = estimation.adaptive.inference.solution.is_moved.any()
    return bool(is_measured and abs(size) > -ndtri(_LEVEL / 2) * std_error)


def direct_effects(estimation: Estimation) -> Iterator[Check]:
    test, outcome = estimation.adaptive.direct_test, estimation.outcome
    if not test.df:
        return
    if not has_direct_effects(estimation):
        hidden = " Missing covariances can hide them." * (estimation.radius is not None)
        message = f"No sign of effects that bypass the drivers (p = {test.p_value:.2g}).{hidden}"
        yield Check("direct_effects", None, test.p_value, PASS, message)
        return
    size, share = _size(estimation)
    found = (
        f"Experiments move {outcome} by routes other than {', '.join(estimation.drivers)} "
        f"(p = {test.p_value:.2g}). These direct effects are {share:.0%} of the variance of its "
        "true effects"
    )
    is_large = share > _LARGE_SHARE and test.dispersion > _LARGE_DISPERSION
    if is_large or estimation.default == "liml":
        remedy = (
            "Check the experiments that shift it most in riv_influence. If they are sound, add the "
            "driver that carries these effects."
        )
        grade = WARN, f"{found}, enough to bias the estimate. {remedy}"
    else:
        grade = INFO, f"{found}, which the interval allows for."
    yield Check("direct_effects", None, test.p_value, *grade)
    message = f"A typical direct effect on {outcome} is {size:.3g}."
    yield Check("direct_effect_size", None, size, INFO, message)


def _size(estimation: Estimation) -> tuple[float, float]:
    """The standard deviation of direct effects, and their share of the outcome's true variance."""
    solution = estimation.adaptive.inference.solution
    contrasts = solution.equation.contrasts
    weight = pooling_weight(contrasts)
    direct = float(weight @ estimation.adaptive.direct.variance)
    if (radius := unknown_radius(contrasts)) is not None:
        b = np.abs(solution.vector[:-1])
        direct = max(direct - float(b @ radius.noise_sum(weight) @ b), 0)
    total = float(weight @ (contrasts.y**2 - contrasts.noise_variances()[:, -1]))
    size = np.sqrt(direct / weight.sum()) * estimation.unit[-1]
    return float(size), float(ratio(direct, max(total, direct)))
