"""Do some experiments disagree with the rest?"""

from collections.abc import Iterator

import numpy as np

from regularized_iv.checks.check import INFO, MOST_NAMED, PASS, WARN, Check, few
from regularized_iv.checks.subject import Subject
from regularized_iv.core.linalg import ratio
from regularized_iv.core.moments import Ints
from regularized_iv.estimation import Estimation

# In standard errors. A second or third driver that moved this far is named too.
_CLEAR_MOVE = 3.0


def set_aside(estimation: Estimation) -> Iterator[Check]:
    found = np.flatnonzero(estimation.adaptive.trust.is_set_aside)
    if not len(found):
        yield Check("set_aside", None, 0, PASS, "No experiment is set aside.")
        return
    notes = _oddities(estimation, found)
    listed = "; ".join(notes[:MOST_NAMED]) + "; ..." * (len(notes) > MOST_NAMED)
    count = "1 experiment disagrees" if len(found) == 1 else f"{len(found):,} experiments disagree"
    if estimation.default == "adaptive":
        status, use = INFO, "The estimate gives them little or no weight (see riv_influence)."
    else:
        status, use = WARN, f"{estimation.default} trusts them, so use the default estimator."
    message = f"{count} with the rest. {use} Check their data: {listed}."
    yield Check("set_aside", None, len(found), status, message)


def _oddities(estimation: Estimation, experiments: Ints) -> list[str]:
    """What is odd about each, from its contrast that is furthest off. The oddest come first."""
    fitted, outcome = estimation.adaptive, estimation.outcome
    contrasts = estimation.contrasts.subset(np.isin(estimation.contrasts.experiment, experiments))
    vector = fitted.inference.solution.vector
    b = vector[:-1]
    # Signs are those of a treated arm against its control, where that is known.
    sign = np.where(contrasts.treated < 0, -1, 1)
    residual = sign * (contrasts.effect @ b + vector[-1] * contrasts.treated)
    off = ratio(residual, np.sqrt((contrasts.noise_times(b) @ b).clip(0)))
    errors = np.sqrt(contrasts.noise_variances()[:, :-1].clip(0))
    moves = ratio(sign[:, None] * contrasts.x, errors)

    order, notes = np.argsort(-np.abs(off)), []
    for k in order[np.sort(np.unique(contrasts.experiment[order], return_index=True)[1])]:
        number, (j, *others) = contrasts.experiment[k], np.argsort(-np.abs(moves[k]))
        moved = f"{estimation.drivers[j]} moved by {moves[k, j]:+.1f} standard errors"
        for j in others[:2]:
            if abs(moves[k, j]) > _CLEAR_MOVE:
                moved += f", {estimation.drivers[j]} by {moves[k, j]:+.1f}"
        if fitted.trust.is_mislogged[number]:
            what = f"{moved} and {outcome} did not follow, as if its logging changed"
        else:
            side = "above" if off[k] > 0 else "below"
            what = f"{moved}, and {outcome} is {abs(off[k]):.1f} {side} what the drivers explain"
        notes.append(f"{_named(estimation, number)} ({what})")
    return notes


def two_answers(subject: Subject) -> Iterator[Check]:
    """Reported only when found: a rival's estimate that lies outside the best one's interval."""
    estimation = subject.estimation
    trust = estimation.adaptive.trust
    if estimation.default != "adaptive" or not trust.rivals:
        return
    own = subject.as_given
    values = own.value + np.array([subject.changes @ rival.shift for rival in trust.rivals])
    outside = np.maximum(own.ci_lower - values, values - own.ci_upper)
    for n, name in subject.identified():
        furthest = outside[:, n].argmax()
        if outside[furthest, n] <= 0:
            continue
        # The experiments that one answer trusts most and the other least.
        doubt = np.abs(trust.rivals[furthest].weight - trust.weight)
        disputed = np.argsort(-doubt)[: max((doubt > 0.5).sum(), 1)]
        first, second = np.array([own.value[n], values[furthest, n]]) * subject.unit[n]
        message = (
            f"The experiments support two answers, {first:.3g} and "
            f"{second:.3g}, and the interval spans both. It turns on whether to trust "
            f"{_named(estimation, disputed)}. Find what sets those apart, then add it as a driver "
            "or filter them out."
        )
        yield Check("two_answers", name, second, WARN, message)


def _named(estimation: Estimation, numbers: Ints) -> str:
    """In the order given. Experiments that share a control group share a number."""
    arms = estimation.contrasts.arms
    first = np.ravel(numbers)[:MOST_NAMED]
    return few(name for number in first for name in arms.experiment_id[arms.experiment == number])
