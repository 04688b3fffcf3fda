"""Does the answer rest on a few experiments?"""

from collections.abc import Iterator

import numpy as np

from regularized_iv.checks.check import INFO, PASS, WARN, Check, few
from regularized_iv.checks.subject import Subject
from regularized_iv.core.contrasts import independent_groups
from regularized_iv.core.inference import effective_number
from regularized_iv.core.influence import leave_one_out
from regularized_iv.core.linalg import ratio

_FEW = 10
# One experiment then holds over four fifths of the information.
_ONE = 1.5
_NOTABLE_SHIFT = 1.0


def influential_experiment(subject: Subject) -> Iterator[Check]:
    """One experiment decides an estimate that would lie outside its interval without it."""
    if subject.solution is None:
        return
    contrasts, estimate = subject.solution.equation.contrasts, subject.estimate
    group = independent_groups(contrasts)
    shifts = leave_one_out(subject.solution, group)
    is_lost = np.isnan(shifts) @ (subject.changes != 0).T
    shifts = np.where(is_lost, np.inf, np.nan_to_num(shifts) @ subject.changes.T)
    for n, name in subject.identified():
        worst = np.abs(shifts[:, n]).argmax()
        without = estimate.value[n] + shifts[worst, n]
        size = float(ratio(abs(shifts[worst, n]), estimate.std_error[n]))
        which = few(contrasts.arms.experiment_id[contrasts.arm[group == worst]])
        found = (
            f"Without experiment {which} the estimate would be "
            f"{without * subject.unit[n]:.3g}, "
            f"{size:.2g} standard errors away"
        )
        if np.isinf(without):
            grade = WARN, f"Without experiment {which} there is no estimate. Repeat it."
        elif not estimate.ci_lower[n] <= without <= estimate.ci_upper[n]:
            grade = WARN, f"{found} and outside the interval. Check that experiment's data."
        elif size > _NOTABLE_SHIFT:
            grade = INFO, f"{found}, which the interval allows for."
        else:
            grade = PASS, f"No experiment moves the estimate by over {size:.2g} standard errors."
        yield Check("influential_experiment", name, size, *grade)


def effective_experiments(subject: Subject) -> Iterator[Check]:
    if subject.solution is None:
        return
    contrasts, solution = subject.solution.equation.contrasts, subject.solution
    numbers = effective_number(solution, subject.with_intercept, independent_groups(contrasts))
    information = solution.loading(subject.with_intercept).T ** 2 * solution.equation.variance
    largest = contrasts.arms.experiment_id[contrasts.arm[information.argmax(axis=1)]]
    for n, name in subject.identified():
        found = (
            f"The estimate rests on the equivalent of {numbers[n]:.3g} equal experiments, "
            f"most of all on {largest[n]}."
        )
        if numbers[n] < _ONE:
            grade = WARN, f"{found} A direct effect there would go unseen. Run others as large."
        elif numbers[n] < _FEW:
            grade = INFO, found
        else:
            grade = PASS, found
        yield Check("effective_experiments", name, numbers[n], *grade)
