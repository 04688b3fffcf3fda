"""Signs of a fault in the moments themselves."""

from collections.abc import Iterator

import numpy as np

from regularized_iv.checks.check import INFO, MOST_NAMED, PASS, WARN, Check, few
from regularized_iv.core.linalg import diagonals, ratio
from regularized_iv.core.moments import ArmMoments, Flags
from regularized_iv.core.noise import variance_excess
from regularized_iv.core.variances import least_variance
from regularized_iv.estimation import Estimation

# In standard deviations between units. Real tests seldom reach a tenth of this.
_HUGE_EFFECT = 0.5
_OVERDISPERSED = 5
# Over eight contrasts, chance gives so small a mean square under once in a thousand.
_TOO_QUIET = 0.1
_ENOUGH_UNITS = 30
_ENOUGH_CONTRASTS = 8


def implausible_spread(estimation: Estimation) -> Iterator[Check]:
    """Standard errors given as standard deviations make effects look huge; the reverse, absent."""
    contrasts, arms = estimation.contrasts, estimation.contrasts.arms
    variance = contrasts.noise_variances().clip(0)
    squares, varies = ratio(contrasts.effect**2, variance), (variance > 0).mean(axis=0) > 0.5
    quiet = np.average(squares, axis=0, weights=contrasts.count)
    is_quiet = varies & (quiet < _TOO_QUIET) & (contrasts.count.sum() >= _ENOUGH_CONTRASTS)
    size, is_huge = np.full(len(varies), np.nan), np.zeros_like(varies)
    if arms.has_units and np.median(arms.n) >= _ENOUGH_UNITS:
        size = np.sqrt(np.median(squares / contrasts.size[:, None], axis=0))
        is_huge = varies & (size > _HUGE_EFFECT)
    # Strong experiments also have large effects, but their noise behaves as stated.
    test = estimation.adaptive.direct_test
    if is_huge.any() and test.df and test.dispersion < _OVERDISPERSED:
        is_huge &= _falls_with_n(arms)

    metrics = np.array(arms.metrics, dtype=object)
    if is_huge.any():
        message = (
            f"The spread of {', '.join(metrics[is_huge])} is implausibly small: the median effect "
            f"is {size[is_huge].max():.2g} standard deviations. If the input holds standard "
            "errors, map that column as std_error."
        )
    elif is_quiet.any():
        message = (
            f"The spread of {', '.join(metrics[is_quiet])} is implausibly large: arms differ far "
            "less than their noise. If the input holds standard deviations, map that column as "
            "std_dev."
        )
    else:
        message = "The spread of every metric is plausible."
    status = WARN if (is_huge | is_quiet).any() else PASS
    yield Check("implausible_spread", None, size[varies].max(initial=0), status, message)


def _falls_with_n(arms: ArmMoments) -> Flags:
    """A variance between units does not depend on their number. That of a mean goes as 1 / n."""
    variance = diagonals(arms.covariance)
    rows = variance.all(axis=1)
    log_n = np.log(arms.n[rows])
    centred = log_n - log_n.sum() / max(len(log_n), 1)
    return ratio(centred @ np.log(variance[rows]), centred @ centred + 1e-3) < -0.7


def extreme_variances(estimation: Estimation) -> Iterator[Check]:
    """Reported only when found."""
    contrasts, arms = estimation.contrasts, estimation.contrasts.arms
    variance = contrasts.noise_variances().clip(0)
    least = np.column_stack([least_variance(contrasts, column) for column in variance.T])
    # No variance at all is what a metric of rare events has until the first one.
    faults = {
        "far above": (variance_excess(contrasts), "Look for a huge unit, and cap the metric."),
        "far below": (ratio(least * (variance > 0), variance), "Check how it was computed."),
    }
    for side, (factor, remedy) in faults.items():
        worst = factor.max(axis=1)
        found = np.argsort(-worst)[: (worst > 1).sum()]
        if not len(found):
            continue
        names = arms.experiment_id[contrasts.arm[found]]
        metrics = few(arms.metrics[m] for m in factor[found].argmax(axis=1))
        message = (
            f"The variance of {metrics} is {side} that of the other experiments in "
            f"{few(names, MOST_NAMED)}. The default estimator limits their influence. {remedy}"
        )
        yield Check("extreme_variances", None, len(set(names)), INFO, message)


def rare_events(estimation: Estimation) -> Iterator[Check]:
    """Reported only when found."""
    share = estimation.eventless
    if share.any():
        metric = estimation.contrasts.arms.metrics[share.argmax()]
        message = (
            f"{metric} has no event in {share.max():.0%} of "
            "comparisons and few in the rest, which can bias the estimates. Use a more common "
            "event or a longer window."
        )
        yield Check("rare_events", None, share.max(), WARN, message)
