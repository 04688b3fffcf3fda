"""Do experiments move the outcome by routes that bypass the drivers?"""

from collections.abc import Iterator

import numpy as np
from scipy.special import fdtrc

from regularized_iv.contrasts import Contrasts
from regularized_iv.diagnostics.check import PASS, WARN, Check
from regularized_iv.estimators.inference import within_df
from regularized_iv.estimators.liml import liml_root
from regularized_iv.estimators.linear import solve
from regularized_iv.fitted import Fitted
from regularized_iv.linalg import cross, ratio, whitener
from regularized_iv.moments import Floats

_LEVEL = 0.01
_LARGE_SHARE = 0.25


def direct_effects(fitted: Fitted) -> Iterator[Check]:
    contrasts = fitted.contrasts
    if residual_df(contrasts) < 1:
        return
    p_value = overidentification(fitted)[1]
    is_found = p_value < _LEVEL
    if is_found:
        message = (
            f"Experiments move {fitted.outcome} by more than the drivers explain "
            f"(p = {p_value:.2g}). That biases liml, and the others too if these direct effects "
            "are related to how the drivers move. Add the missing driver, or filter them out."
        )
    else:
        message = f"No sign of effects that bypass the drivers (p = {p_value:.2g})."
    yield Check("direct_effects", None, p_value, WARN if is_found else PASS, message)

    size, share = _size(fitted)
    message = (
        f"A typical direct effect on {fitted.outcome} is {size:.3g}, {share:.0%} of the variance "
        "of its true effects."
    )
    if is_found and share > _LARGE_SHARE:
        yield Check("direct_effect_size", None, size, WARN, f"{message} A driver may be missing.")
    else:
        yield Check("direct_effect_size", None, size, PASS, message)


def residual_df(contrasts: Contrasts) -> int:
    rank = whitener(cross(contrasts.x, contrasts.weight)).shape[1]
    return round(contrasts.count.sum()) - rank


def overidentification(fitted: Fitted) -> tuple[float, float]:
    """Sargan's test at the best-fitting coefficients, as an F and its p-value.

    Each contrast has its own noise, so the degrees of freedom are Satterthwaite's.
    """
    contrasts, weight = fitted.contrasts, fitted.contrasts.weight
    between, noise = cross(contrasts.effect, weight), contrasts.noise_sum(weight)
    b = solve(between - liml_root(between, noise) * noise, between).b
    squares, variance = _residuals(fitted, b)
    free = residual_df(contrasts) / contrasts.count.sum()
    # Rounding error is no direct effect, even where there is no noise.
    expected = weight @ variance + 1e-12 * between[-1, -1]
    f = float(ratio(weight @ squares, free * expected))
    df = ratio((weight @ variance) ** 2, (weight * variance) ** 2 @ (1 / contrasts.count))
    return f, float(fdtrc(max(free * float(df), 1), within_df(contrasts), f))


def _size(fitted: Fitted) -> tuple[float, float]:
    """The standard deviation of direct effects, and their share of the outcome's true variance."""
    contrasts, weight = fitted.contrasts, fitted.contrasts.weight
    estimate = fitted.default if fitted.default_estimator == "adaptive" else fitted.jive
    squares, variance = _residuals(fitted, np.append(-estimate.beta, 1))
    direct = max(float(weight @ (squares - variance)), 0)
    total = float(weight @ (contrasts.y**2 - contrasts.noise_variances()[:, -1]))
    return float(np.sqrt(direct / weight.sum())), float(ratio(direct, max(total, direct)))


def _residuals(fitted: Fitted, b: Floats) -> tuple[Floats, Floats]:
    """Squared residuals, and the most that noise can give them on average."""
    variance = (fitted.contrasts.noise_times(b) @ b).clip(0)
    if fitted.unknown is not None:
        variance += fitted.radius.noise_times(np.abs(b)) @ np.abs(b)
    return (fitted.contrasts.effect @ b) ** 2, variance
