"""Could a direct effect that treatments share, such as novelty, be hiding in the answer?"""

from collections.abc import Iterator

import numpy as np

from regularized_iv.checks.check import INFO, TOLERABLE_BIAS, WARN, Check, few
from regularized_iv.checks.direct import shared_direct_effect
from regularized_iv.checks.subject import Subject
from regularized_iv.core.direct import variance_error
from regularized_iv.core.moments import Floats
from regularized_iv.estimation import Estimation

HOW_TO_NAME = "Name the controls with riv_control_arms, or mark them with is_control."
# Standard errors that the shared effect may lie above its estimate.
_MARGIN = 2


def unknown_controls(subject: Subject) -> Iterator[Check]:
    """The most that such an effect can shift the estimate, whichever arms are the controls."""
    solution, arms = subject.solution, subject.estimation.contrasts.arms
    starts = np.flatnonzero(np.diff(arms.experiment, prepend=-1))
    is_unknown = np.bincount(arms.experiment, arms.is_control) == 0
    is_unknown &= np.bincount(arms.experiment) > 1
    if solution is None or not is_unknown.any():
        return
    loading = solution.loading(subject.with_intercept)
    # Lifting all arms but one is the same as lowering that one.
    on_means = solution.equation.contrasts.to_arms(loading) * np.sqrt(arms.n)[:, None]
    exposure: Floats = np.maximum.reduceat(np.abs(on_means), starts)[is_unknown].sum(axis=0)
    bias = exposure * _largest_shared_effect(subject.estimation)
    found = (
        f"No control is known in {is_unknown.sum():,} of {len(starts):,} experiments "
        f"({few(arms.experiment_id[starts[is_unknown]])}), so an effect that all treatments share, "
        "such as novelty,"
    )
    for n, name in subject.identified():
        shift = bias[n] * subject.unit[n]
        if bias[n] > TOLERABLE_BIAS * subject.estimate.std_error[n]:
            grade = WARN, f"{found} could shift the estimate by {shift:.3g}. {HOW_TO_NAME}"
        else:
            grade = INFO, f"{found} goes unseen there. It would be too small to matter."
        yield Check("unknown_controls", name, shift, *grade)


def _largest_shared_effect(estimation: Estimation) -> float:
    """That where controls are known; but no more than the outcome's true effects as a whole."""
    contrasts = estimation.contrasts
    noise = contrasts.noise_variances()[:, -1].clip(0)
    total = noise + np.average(contrasts.y**2, weights=contrasts.weight)
    square = np.average(
        contrasts.y**2 - noise, weights=contrasts.count * (total.min() / total) ** 2
    )
    largest = np.sqrt(max(square, 0) + _MARGIN * variance_error(total, contrasts.count))
    size, std_error = shared_direct_effect(estimation)
    return float(min(largest, abs(size) + _MARGIN * std_error))
