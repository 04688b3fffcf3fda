"""Signs of a fault in the moments themselves."""

from collections.abc import Iterator

import numpy as np

from regularized_iv.diagnostics.check import PASS, WARN, Check
from regularized_iv.diagnostics.direct import overidentification, residual_df
from regularized_iv.fitted import Fitted
from regularized_iv.linalg import diagonals, ratio
from regularized_iv.moments import ArmMoments, Flags

_HUGE_EFFECT = 0.5
_OVERDISPERSED = 5
_TOO_QUIET = 0.1
_ENOUGH_UNITS = 30
_ENOUGH_CONTRASTS = 8
_SHARE = 0.01


def implausible_spread(fitted: Fitted) -> Iterator[Check]:
    """Standard errors given as standard deviations make effects look huge; the reverse, absent."""
    contrasts, arms = fitted.contrasts, fitted.contrasts.arms
    variance = contrasts.noise_variances().clip(0)
    squares, varies = ratio(contrasts.effect**2, variance), (variance > 0).mean(axis=0) > 0.5
    quiet = np.average(squares, axis=0, weights=contrasts.count)
    is_quiet = varies & (quiet < _TOO_QUIET) & (contrasts.count.sum() >= _ENOUGH_CONTRASTS)
    size, is_huge = np.full(len(varies), np.nan), np.zeros_like(varies)
    if np.median(arms.n) >= _ENOUGH_UNITS:
        size = np.sqrt(np.median(squares / contrasts.size[:, None], axis=0))
        is_huge = varies & (size > _HUGE_EFFECT)
    # Strong experiments also have large effects, but their noise behaves as stated.
    if is_huge.any() and residual_df(contrasts) and overidentification(fitted)[0] < _OVERDISPERSED:
        is_huge &= _falls_with_n(arms)

    metrics = np.array(arms.metrics, dtype=object)
    if is_huge.any():
        message = (
            f"The spread of {', '.join(metrics[is_huge])} is implausibly small: the median effect "
            f"is {size[is_huge].max():.2g} standard deviations. Were standard errors given as "
            "standard deviations?"
        )
    elif is_quiet.any():
        message = (
            f"The spread of {', '.join(metrics[is_quiet])} is implausibly large: arms differ far "
            "less than their noise. Were standard deviations given as standard errors?"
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


def rare_events(fitted: Fitted) -> Iterator[Check]:
    """Reported only when found."""
    share = fitted.eventless
    if share.any():
        message = (
            f"{fitted.arms.metrics[share.argmax()]} has no event in {share.max():.0%} of "
            "comparisons and few in the rest, which can bias the estimates. Use a more common "
            "event or a longer window."
        )
        yield Check("rare_events", None, share.max(), WARN, message)


def shared_controls(fitted: Fitted) -> Iterator[Check]:
    arms = fitted.arms
    first = np.flatnonzero(np.diff(arms.experiment, prepend=-1))
    cluster = arms.cluster[first]
    sharing = arms.experiment_id[first][np.bincount(cluster)[cluster] > 1]
    if len(sharing):
        message = (
            f"{len(sharing)} experiments, such as {sharing[0]}, share a control group with others. "
            "They count as one cluster, and identical controls count once."
        )
        yield Check("shared_controls", None, len(sharing), WARN, message)
    else:
        yield Check("shared_controls", None, 0, PASS, "No experiments share a control group.")


def incomplete_arms(fitted: Fitted) -> Iterator[Check]:
    """Reported only when found. A missing outcome is normal in a running experiment."""
    left_out = fitted.sample.exclusions
    faulty = left_out[~left_out["reason"].isin(["missing_outcome", "one_arm"])]
    if len(faulty):
        share = len(faulty) / (len(faulty) + len(fitted.arms.n))
        message = (
            f"{len(faulty)} arms, as in experiment {faulty['experiment_id'].iloc[0]}, lack a "
            "metric or a variance and are left out. riv_exclusions lists them."
        )
        yield Check("incomplete_arms", None, share, WARN if share > _SHARE else PASS, message)


def unequal_counts(fitted: Fitted) -> Iterator[Check]:
    """Reported only when found."""
    gap = fitted.sample.count_gap
    if gap:
        message = (
            f"Within an arm, n differs between metrics by up to {gap:.1%}. The fit assumes that "
            "they describe the same population: compute all of them on the same units."
        )
        yield Check("unequal_counts", None, gap, WARN if gap > _SHARE else PASS, message)


def covariate_adjustment(fitted: Fitted) -> Iterator[Check]:
    if not fitted.settings.covariates:
        return
    kept = fitted.sample.variance_kept
    if kept is None:
        message = (
            "Covariates were not used, since some of their covariances are missing. Give them."
        )
        yield Check("covariate_adjustment", None, np.nan, WARN, message)
        return
    message = f"Covariates remove {1 - kept[-1]:.0%} of the variance of {fitted.outcome}."
    yield Check("covariate_adjustment", None, 1 - kept[-1], PASS, message)
