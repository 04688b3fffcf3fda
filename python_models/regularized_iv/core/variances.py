"""Moderated noise variances, which are safe to build weights on (after Smyth 2004).

A variance from few or skewed units errs together with the mean, which biases whatever it weights.
So variances are pooled within each experiment, and drawn toward the median of all experiments:
the harder the more contrasts there are, since a smaller standard error hides less bias.
"""

from dataclasses import dataclass

import numpy as np

from regularized_iv.core.contrasts import Contrasts
from regularized_iv.core.linalg import ratio
from regularized_iv.core.moments import ArmMoments, Floats

# The prior degrees of freedom of a variance, per root of the number of contrasts.
_POOLING = 0.5
# Degrees of freedom, per unit of excess kurtosis, at which the likelihood is halved.
_TEMPERING = 8.0
# No contrast counts as more than a million times as precise as a typical one of its size.
_FLOOR = 1e-6
# Under the lowest decile of the variances between units. Effect estimates get its square, since
# theirs also vary with the size of the experiment.
_FAR_BELOW = 10.0


@dataclass(frozen=True)
class Moderated:
    """All are (K,)."""

    variance: Floats  # for weights
    level: Floats  # for shrinkage: an outlying unit raises it in its own arm, so is not a signal
    shortfall: Floats  # share by which estimated noise, divided by `variance`, is too low
    normality: Floats  # 1 for normal noise, less as single units come to matter


def moderated_variance(contrasts: Contrasts, loadings: Floats) -> Moderated:
    """For the mean noise variance of the columns of `effect @ loadings`."""
    form = loadings @ loadings.T / max(loadings.shape[1], 1)
    reported = np.tensordot(contrasts.arms.covariance, form, 2).clip(0)
    reported += form[-1, -1] * _unseen_variance(contrasts.arms)
    variance, level, shortfall, normality = _pool_arms(contrasts, reported)
    variance, level = contrasts.mix(variance), contrasts.mix(level)
    spread = contrasts.weight @ (contrasts.effect @ loadings) ** 2 / contrasts.count.sum()
    typical = np.median(variance * contrasts.size) + _FLOOR**2 * spread.sum()
    floor = least_variance(contrasts, variance).clip(_FLOOR * (typical or 1.0) / contrasts.size)
    arm = contrasts.arm
    return Moderated(variance.clip(floor), level.clip(floor), shortfall[arm], normality[arm])


def least_variance(contrasts: Contrasts, variance: Floats) -> Floats:
    """(K,): a floor that rises toward the median as a variance sinks far below nearly all others.

    Such a variance is more often a fault than a precise result.
    """
    has_units = contrasts.arms.has_units
    size = contrasts.size if has_units else np.ones(len(variance))
    low, median = np.sort(variance * size)[[(len(size) + 8) // 10, len(size) // 2]]
    fence = low / (_FAR_BELOW if has_units else _FAR_BELOW**2)
    return np.minimum(fence * ratio(fence, variance.clip(0) * size), median) / size


def _unseen_variance(arms: ArmMoments) -> Floats:
    """(A,): the outcome's typical variance, in the experiments where it shows none.

    They have only had no rare event yet. Taken as exact, they would prove every slope zero.
    """
    total = np.bincount(arms.experiment, arms.covariance[:, -1, -1])
    mean = (total / np.bincount(arms.experiment))[arms.experiment]
    return np.where(mean > 0, 0, np.median(mean[mean > 0]) if mean.any() else 0)


def _pool_arms(contrasts: Contrasts, reported: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The fields of `Moderated` for each arm. Effect estimates keep their variances."""
    experiment, arm_df = contrasts.arms.experiment, contrasts.arms.n - 1
    if not reported @ arm_df:
        return reported, reported, np.zeros(len(reported)), np.ones(len(reported))
    df = np.bincount(experiment, arm_df)[experiment].clip(1e-9)
    pooled = np.bincount(experiment, arm_df * reported)[experiment] / df
    overall = np.median(pooled[pooled > 0])
    # Arms of one experiment disagree by more than chi-square when units have heavy tails.
    ratio = np.divide(reported, pooled, out=np.ones_like(pooled), where=pooled > 0)
    tails = max(1.0, arm_df @ (ratio - 1) ** 2 / (2 * (len(df) - experiment[-1] - 1)))
    # A low variance may only mean that no rare event came, but a high one is real noise.
    doubt = _POOLING * np.sqrt(len(contrasts)) * np.where(pooled > overall, 1, tails)
    trust = df / (df + doubt)
    # The square lets a large experiment keep a variance far below the others'.
    own, borrowed = trust * pooled, (1 - trust) ** 2 * overall
    variance = (own + borrowed) / (trust + (1 - trust) ** 2)
    level = variance + trust * (1 - 1 / tails) * (reported - pooled)
    return (
        variance,
        level,
        2 * own / (own + borrowed) / df,
        df / (df + 2 * _TEMPERING * (tails - 1)),
    )
