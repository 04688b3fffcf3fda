"""Does the answer rest on a few experiments?"""

from collections.abc import Iterator

import numpy as np

from regularized_iv.contrasts import group_sums
from regularized_iv.diagnostics.check import PASS, WARN, Check
from regularized_iv.fitted import Fitted
from regularized_iv.linalg import cross, pseudo_inverse, ratio

_FEW = 10
_SHIFT_IN_STD_ERRORS = 1.0


def effective_experiments(fitted: Fitted) -> Iterator[Check]:
    """Kish's effective number, of the clusters' shares of the information on each driver."""
    contrasts = fitted.contrasts
    instrument = contrasts.weight[:, None] * contrasts.x
    if fitted.default_estimator == "adaptive" and fitted.adaptive is not None:
        instrument = fitted.adaptive.instrument
    own_part = instrument @ pseudo_inverse(cross(instrument, 1 / contrasts.weight))
    share = group_sums(own_part**2 / contrasts.weight[:, None], contrasts.cluster)
    numbers = ratio(share.sum(axis=0) ** 2, (share**2).sum(axis=0))
    for j in np.flatnonzero(fitted.default.identified):
        found = f"The estimate rests on the equivalent of {numbers[j]:.3g} equal experiments."
        if numbers[j] < _FEW:
            grade = WARN, f"{found} Check the largest in riv_influence, and add more like them."
        else:
            grade = PASS, found
        yield Check("effective_experiments", fitted.drivers[j], numbers[j], *grade)


def influential_experiment(fitted: Fitted) -> Iterator[Check]:
    estimate = fitted.default
    if estimate.without is None:
        return
    names, numbers = list(fitted.experiments), list(fitted.experiments.values())
    without = estimate.without[numbers]
    shifts = np.nan_to_num(ratio(np.abs(without - estimate.beta), estimate.std_error), nan=np.inf)
    if len(set(numbers)) == 1:
        shifts[:] = np.inf
    for j in np.flatnonzero(estimate.identified):
        worst = shifts[:, j].argmax()
        shift, name = shifts[worst, j], names[worst]
        if numbers.count(numbers[worst]) > 1:
            name += " and those that share its control"
        if np.isinf(shift):
            grade = WARN, f"Without experiment {name} there is no estimate. Check its data."
        elif shift > _SHIFT_IN_STD_ERRORS:
            message = (
                f"Without experiment {name} the estimate would be {without[worst, j]:.3g}, "
                f"{shift:.2g} standard errors away. Check its data, and whether it acts directly."
            )
            grade = WARN, message
        else:
            grade = PASS, f"No experiment moves the estimate by over {shift:.2g} standard errors."
        yield Check("influential_experiment", fitted.drivers[j], shift, *grade)
