"""The default estimator: shrunk instruments with Stein's bias correction. See docs/estimators.md.

Without direct effects the residual is pure noise, and tells how much of the drivers' noise to take
out. Taking all of it out of a linear instrument gives LIML. The *blend* is how much is taken out
here, before the instrument is shrunk.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from regularized_iv.core.contrasts import Contrasts
from regularized_iv.core.direct import (
    DirectEffects,
    DirectTest,
    direct_test,
    fit_direct_effects,
    variance_error,
)
from regularized_iv.core.estimate import Candidate, Model
from regularized_iv.core.inference import Inference
from regularized_iv.core.instrument import Instrument, build_instrument, weighted_equation
from regularized_iv.core.moments import Floats
from regularized_iv.core.noise import pool_noise
from regularized_iv.core.solve import Solution, solve
from regularized_iv.core.trust import Trust, weigh_experiments
from regularized_iv.core.variances import moderated_variance

# The z-score at which the blend is one half, by the number of contrasts. In a large collection a
# middling score is more often chance, since direct effects of a usual size would score far higher.
_CONTRASTS, _HALFWAY = (50, 5000), (0.3, 2.0)
_HALF_WIDTH = 1.4
_ALLOWANCE = 0.7
_LISTED_WEIGHT = 1e-3
# In standard errors: the effect that counts as much as any larger one, where slopes vary.
_PILOT_BOUND = 5.0


@dataclass(frozen=True)
class Adaptive:
    """The model, and what fitting it showed about the experiments."""

    model: Model
    inference: Inference
    direct: DirectEffects
    direct_test: DirectTest
    blend: float
    trust: Trust


def adaptive(contrasts: Contrasts) -> Adaptive:
    """Fit one or more contrasts."""
    noise = pool_noise(contrasts)
    drivers, outcome = np.split(np.eye(contrasts.effect.shape[1]), [-1], axis=1)
    shrunk = build_instrument(contrasts, noise, drivers)
    trust = weigh_experiments(contrasts, noise, shrunk)
    if (trust.weight < 1).any():
        contrasts = trust.applied(contrasts)
        noise = pool_noise(contrasts)
        shrunk = build_instrument(contrasts, noise, drivers)

    residual = moderated_variance(contrasts, outcome)
    # Where slopes vary, a pilot that one large effect decides would hide that from the next step.
    bound = trust.slopes_vary * float(np.median(residual.variance / shrunk.level)) / _PILOT_BOUND**2
    pilot = solve(weighted_equation(contrasts, shrunk, residual, growth=bound), "plausible", noise)
    direct = fit_direct_effects(pilot, shrunk)

    # The test is made at the slopes that fit best if there are no direct effects.
    cleaned = _cleaned_instrument(pilot, 1.0)
    del pilot  # an equation can take hundreds of megabytes, so hold one at a time
    pilot = solve(weighted_equation(contrasts, cleaned, direct.noise), "plausible", noise)
    test = direct_test(pilot, cleaned)
    # Cleaning takes the very covariances that may be missing.
    blend = _choose_blend(test, contrasts) if contrasts.arms.unknown is None else 0.0

    instrument, weights = shrunk, (direct.noise, direct.base, direct.growth)
    if blend:
        residual = moderated_variance(contrasts, pilot.vector[:-1, None])
        instrument = _cleaned_instrument(pilot, blend)
        weights = residual, (1 - blend) * direct.variance, 0.0
    del pilot
    solution = solve(weighted_equation(contrasts, instrument, *weights), "moved", noise)
    inference = Inference(solution, (1 - blend) * direct.variance, _hidden_bias(solution, test))
    path = Candidate("liml_blend", blend), *_components(shrunk, contrasts.arms.metrics)
    return Adaptive(inference.model(path), inference, direct, test, blend, trust)


def _choose_blend(test: DirectTest, contrasts: Contrasts) -> float:
    """From one to zero, as the z-score of the test for direct effects rises."""
    halfway = np.interp(np.log(contrasts.count.sum()), np.log(_CONTRASTS), _HALFWAY)
    return float(np.interp(-ndtri(test.p_value) - halfway, [-_HALF_WIDTH, _HALF_WIDTH], [1, 0]))


def _cleaned_instrument(pilot: Solution, blend: float) -> Instrument:
    """Shrink the drivers less `blend` times the part of their noise that the residual predicts."""
    b = pilot.vector[:-1]
    reading = np.eye(len(b)) - blend * np.outer(b, pilot.noise.residual_slope(b))
    return build_instrument(pilot.equation.contrasts, pilot.noise, reading[:, :-1])


def _hidden_bias(solution: Solution, test: DirectTest) -> Floats:
    """(D + 1,): the bias from direct effects that are small enough to have escaped the test."""
    equation = solution.equation
    error = variance_error(equation.variance, equation.contrasts.count)
    # Their variance, in standard errors, could be somewhat above what the test's z-score shows.
    plausible = _ALLOWANCE * np.clip(1.5 - ndtri(test.p_value), 0, 4)
    return solution.inverse @ equation.direct_bias * error * plausible


def _components(instrument: Instrument, metrics: tuple[str, ...]) -> list[Candidate]:
    """The prior's, by variance over a typical contrast's noise."""
    prior, noise = instrument.prior, np.median(instrument.level)
    shape, drivers = prior.shape.sum() / max(len(prior.shape), 1), metrics[: len(prior.axes)]
    components = [("prior_variance", scale * shape) for scale in prior.scales]
    components += [(f"prior_variance_{d}", v) for v in prior.axis_variances for d in drivers]
    return [
        Candidate(name, variance / noise, weight=weight)
        for (name, variance), weight in zip(components, prior.weights, strict=True)
        if weight >= _LISTED_WEIGHT
    ]
