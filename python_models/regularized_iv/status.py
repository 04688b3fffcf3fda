"""Every rule that sets a status. `ok` means that no check gives a reason to doubt the answer."""

from collections.abc import Iterable

import numpy as np

from regularized_iv.checks.check import TOLERABLE_BIAS, Check
from regularized_iv.checks.direct import has_direct_effects, has_shared_direct_effect
from regularized_iv.core.estimate import Estimate
from regularized_iv.core.moments import Flags, Floats
from regularized_iv.estimation import Estimation

OK = "ok"
WEAK = "weak"
DOUBTFUL = "doubtful"
NOISE_UNKNOWN = "noise_unknown"
NOT_IDENTIFIED = "not_identified"
CYCLE = "cycle"
# From the mildest to the gravest.
STATUSES = (OK, WEAK, DOUBTFUL, NOISE_UNKNOWN, NOT_IDENTIFIED, CYCLE)

# A warning makes the answer doubtful, unless it is listed here. Those listed as OK only explain
# a status that the estimate has anyway, and are left out of `warnings` where that is `ok`.
_VERDICTS = {
    "identification": OK,
    "collinear_drivers": OK,
    "unknown_noise": NOISE_UNKNOWN,
    "rare_events": WEAK,
    "first_stage_f": WEAK,
    "conditional_f": WEAK,
    "tsls_bias": WEAK,
}

# Given to a fit as checks on its inputs are, but they bear only on figures that take a slope.
OF_SLOPES = ("drift", "curvature")

# With fewer independent experiments, the spread of their gains is too uncertain for an interval.
_ENOUGH_CLUSTERS = 20


def gravest(statuses: Iterable[str]) -> str:
    return max(statuses, key=STATUSES.index, default=OK)


def judge(own: str, checks: Iterable[Check]) -> tuple[str, list[Check]]:
    """An estimate's status, from its own and the checks on it, and the checks that explain it."""
    failed = [check for check in checks if check.is_warning]
    status = gravest([own, *(_VERDICTS.get(check.diagnostic, DOUBTFUL) for check in failed)])
    return status, [] if status == OK else failed


def own_status(estimation: Estimation, name: str, changes: Floats, estimate: Estimate) -> list[str]:
    """What an estimator's result shows by itself."""
    if not estimate.identified.any():
        return [NOT_IDENTIFIED] * len(changes)
    is_weak = estimate.is_weak | _may_be_biased(estimation, name, changes, estimate)
    rules = {
        NOT_IDENTIFIED: ~estimate.identified,
        NOISE_UNKNOWN: np.full(len(changes), estimation.radius is not None),
        WEAK: is_weak,
    }
    return np.select(list(rules.values()), list(rules), OK).tolist()


def prediction_status(slopes: Iterable[str], has_prediction: Flags, is_sound: Flags) -> list[str]:
    """A prediction that leaves out a direction is at best weak."""
    status = gravest(WEAK if status == NOT_IDENTIFIED else status for status in slopes)
    return np.where(has_prediction, arm_status(is_sound, status), NOT_IDENTIFIED).tolist()


def policy_status(
    checks: Iterable[Check], *, clusters: int, is_bounded: bool, has_control: bool
) -> str:
    """Launch rules are judged on the measured outcome, so only checks on the data bear on them."""
    rules = {
        NOT_IDENTIFIED: clusters < 2,
        NOISE_UNKNOWN: is_bounded,
        DOUBTFUL: not has_control,
        WEAK: clusters < _ENOUGH_CLUSTERS,
    }
    return gravest([input_status(checks), *(status for status, holds in rules.items() if holds)])


def input_status(checks: Iterable[Check]) -> str:
    """Of figures that take no coefficient, and so are the same whichever way causes run."""
    return judge(OK, (c for c in checks if c.diagnostic not in (CYCLE, *OF_SLOPES)))[0]


def arm_status(is_sound: Flags, otherwise: str) -> list[str]:
    """An arm is not sound if it is broken, or has no known control to give it a sign."""
    return np.where(is_sound, otherwise, gravest([otherwise, DOUBTFUL])).tolist()


def _may_be_biased(
    estimation: Estimation, name: str, changes: Floats, estimate: Estimate
) -> Flags | bool:
    """The estimators other than `adaptive` each ignore something."""
    if name == "adaptive":
        return False
    if name == "observational" or has_shared_direct_effect(estimation):
        return True
    if estimation.adaptive.trust.is_set_aside.any():
        return True
    if name == "jive":
        return False
    jive = estimation.yardstick.estimate(changes, estimation.settings.confidence_level)
    if name == "liml":
        return jive.is_weak | has_direct_effects(estimation)
    is_biased = np.abs(estimate.value - jive.value) > TOLERABLE_BIAS * estimate.std_error
    # Agreement with a far noisier estimate is luck.
    return is_biased | jive.is_weak | (jive.std_error > 2 * estimate.std_error)
