"""Where analyses of one outcome disagree about a driver.

Fitted alone, a metric that merely follows a cause gets a precise coefficient, and no check on that
fit can tell. An analysis that also holds the cause fixed can.
"""

from collections.abc import Sequence
from typing import NamedTuple

from regularized_iv.analysis import Fit
from regularized_iv.decisions.edges import Analysis
from regularized_iv.status import DOUBTFUL, OK, STATUSES, WEAK


class Dispute(NamedTuple):
    status: str  # the best that the coefficient can now have
    analysis: str | None = None


def dispute(own: Fit, driver: str, analyses: Sequence[Analysis]) -> Dispute:
    """The gravest objection to one of a fit's coefficients."""
    found = [Dispute(_verdict(own, driver, other.fit), other.analysis) for other in analyses]
    objections = sorted(each for each in found if each.status != OK)
    return max(objections, key=lambda each: STATUSES.index(each.status), default=Dispute(OK))


def considered(fit: Fit) -> set[str]:
    """The metrics that the analysis holds fixed, or found no need to."""
    return {*fit.settings.drivers, *fit.settings.candidates}


def _verdict(own: Fit, driver: str, other: Fit) -> str:
    if other.settings.outcome != own.settings.outcome or other.obstacle:
        return OK
    if driver not in considered(other) or considered(other) <= considered(own):
        return OK
    value, lower, upper = _coefficient(own, driver)
    # Comparisons with the NaN of a coefficient that is not identified are all false.
    claims_effect = lower > 0 or upper < 0
    if driver not in other.settings.drivers:
        return DOUBTFUL if claims_effect else OK
    joint, joint_lower, joint_upper = _coefficient(other, driver)
    # The fits share their noise, so a test of the difference that adds variances would be too lax.
    if (value < joint_lower or value > joint_upper) and (joint < lower or joint > upper):
        return DOUBTFUL
    return WEAK if claims_effect and not (joint_lower > 0 or joint_upper < 0) else OK


def _coefficient(fit: Fit, driver: str) -> tuple[float, float, float]:
    effect, j = fit.coefficients, fit.settings.drivers.index(driver)
    return effect.estimate[j], effect.ci_lower[j], effect.ci_upper[j]
