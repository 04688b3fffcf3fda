"""Experiments that lost units in a way that depends on the arm, as the arms' sizes show."""

from collections.abc import Iterable, Iterator
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import bdtrc, chdtrc, expit, logit, logsumexp, ndtri

from regularized_iv.inputs.columns import labels, numbers

MISMATCH_LEVEL = 0.001
# With no plan, an even split is only a guess, and one experiment must be clearly off it.
_LEVEL_WITH_NO_PLAN = 0.0001
# Where many experiments are off, one with this chance of being like them goes too, if it is this
# many standard errors off itself. A lossy one that stays costs far more than a sound one that goes.
_LIKELY_LOSSY, _LEAST_SCORE = 0.15, 1.5
# Largest arm over smallest. Between these, a split may be an even one that lost units. The buckets
# of a platform's hash can explain less, and 2:1 is a plan.
_EVEN_ENOUGH, _NEAR_EVEN = 1.01, 1.6
# Shares of units seen in two arms. Below the first, no bias matters. Up to the second, the loss
# is taken as blind to the arm for as long as the arms that are left fit their split.
FEW_IN_TWO_ARMS, _MANY_IN_TWO_ARMS = 0.01, 0.05


def judge_splits(frames: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """One row for each arm in frames shaped like riv_arm_stats.

    `reason` says why its experiment is left out, or is empty. `expected` is the size that the plan
    or an even split gives it, where either is thought to apply.
    """
    arms = pd.concat(map(_sizes, frames)).groupby(["experiment_id", "arm_id"]).max()
    arms["size"] = arms["n_assigned"].fillna(arms["n"])
    has_plan = _each(arms["n_planned"], "count") > 0
    even = _each(arms["size"], "mean")
    imbalance = _each(arms["size"], "max") / _each(arms["size"], "min")
    even_p_value = _p_values(arms["size"], even)
    fits_even = (even_p_value > MISMATCH_LEVEL) | (imbalance < _EVEN_ENOUGH)
    is_near = imbalance < _NEAR_EVEN
    is_near &= ~_has_round_split(arms["size"][~fits_even & ~has_plan], arms.index)
    arms["expected"] = arms["n_planned"].where(has_plan, even.where(is_near))

    p_value = _p_values(arms["size"], arms["expected"])
    is_even_usual = (
        fits_even[~has_plan & even_p_value.notna()].groupby(level=0).first().mean() > 0.5
    )
    is_tested = has_plan | (is_even_usual & (imbalance >= _EVEN_ENOUGH))
    is_clear = p_value < np.where(has_plan, MISMATCH_LEVEL, _LEVEL_WITH_NO_PLAN)
    is_off = is_tested & (is_clear | _among_many(p_value.where(is_tested), arms["size"]))
    # Dropping m of n units can move an effect by m / sqrt(n) standard errors.
    share = arms["share_in_two_arms"].fillna(0)
    arms["n_all"] = _each(arms[["size", "n"]].max(axis=1), "sum") / (1 - share)
    could_bias = (share > FEW_IN_TWO_ARMS) & (share * np.sqrt(arms["n_all"]) > 0.5)
    is_thinned = could_bias & ((share > _MANY_IN_TWO_ARMS) | (p_value < 0.05))
    arms["reason"] = np.select([is_thinned, is_off], ["multiple_arms", "sample_ratio_mismatch"], "")
    return arms


def left_out(splits: pd.DataFrame) -> dict[str, str]:
    """{experiment: reason}, from `judge_splits`."""
    reasons = splits["reason"].groupby(level=0).first()
    return {str(name): reason for name, reason in reasons.items() if reason}


def _sizes(frame: pd.DataFrame) -> pd.DataFrame:
    ids = {name: labels(frame[name]) for name in ("experiment_id", "arm_id")}
    columns = ("n", "n_assigned", "n_planned", "share_in_two_arms")
    sizes = pd.DataFrame({name: numbers(frame[name]) for name in columns if name in frame})
    sizes = sizes.reindex(columns=columns).groupby([codes for codes, _ in ids.values()]).max()
    named = {
        name: found[sizes.index.get_level_values(level)]
        for level, (name, (_, found)) in enumerate(ids.items())
    }
    return sizes.assign(**named).reset_index(drop=True)


def _each(values: pd.Series, statistic: Literal["count", "max", "mean", "min", "sum"]) -> pd.Series:
    """A statistic of each arm's experiment."""
    return values.groupby(level=0).transform(statistic)


def _p_values(size: pd.Series, expected: pd.Series) -> pd.Series:
    """Pearson's test for each arm's experiment; NaN where there is nothing to test."""
    size = size.where(expected.notna())
    # A planned arm that got no units has no row, and shows as too few being expected.
    absent = (_each(size, "sum") - _each(expected, "sum")).clip(lower=0).round(6)
    statistic = _each((size - expected) ** 2 / expected, "sum") + absent
    freedom = _each(expected > 0, "sum") - 1 + (absent > 0)
    return pd.Series(chdtrc(freedom.clip(lower=1), statistic), size.index).where(
        (freedom > 0) | (statistic > 0)
    )


def _among_many(p_value: pd.Series, size: pd.Series) -> pd.Series:
    """If more experiments are off than chance explains, the others that are likely to be.

    A two-groups model (Efron 2008): an experiment is sound, or has lost a share of its units like
    those of the ones that are clearly off.
    """
    tested = p_value.groupby(level=0).first().dropna()
    is_clear, likely = (tested < MISMATCH_LEVEL).to_numpy(), []
    if (
        is_clear.sum() > 1
        and bdtrc(is_clear.sum() - 1, len(tested), MISMATCH_LEVEL) < MISMATCH_LEVEL
    ):
        score = -ndtri(tested.to_numpy().clip(1e-300) / 2)
        root = np.sqrt(size.groupby(level=0).sum()[tested.index].to_numpy())
        losses = np.quantile((score / root)[is_clear], np.linspace(0.1, 0.9, 5))
        mean = np.outer(root, np.concatenate([losses, -losses]))
        evidence = logsumexp(mean * score[:, None] - mean**2 / 2, axis=1, b=1 / mean.shape[1])
        chance = is_clear.astype(float)
        for _ in range(10):  # EM for the share that is lossy
            chance = expit(logit(chance.mean()) + evidence)
        likely = list(tested.index[is_clear | (chance > _LIKELY_LOSSY) & (score > _LEAST_SCORE)])
    return pd.Series(p_value.index.get_level_values(0).isin(likely), p_value.index)


def _has_round_split(size: pd.Series, index: pd.Index) -> pd.Series:
    """Which of these uneven experiments follow a split that people choose, such as 60/40.

    A lossy experiment can land near such a split by chance. So a split counts only if those that
    are nearest to it also fit it together, by Fisher's method.
    """
    nearest: dict[tuple[int, ...], dict[object, float]] = {}
    for name, arms in size[size > 0].groupby(level=0):
        p_value, plan = max(_round_splits(np.sort(arms.to_numpy())), default=(0.0, ()))
        nearest.setdefault(plan, {})[name] = p_value
    names = []
    for p_values in nearest.values():
        statistic = -2 * np.log(np.maximum(list(p_values.values()), MISMATCH_LEVEL)).sum()
        if chdtrc(2 * len(p_values), statistic) > MISMATCH_LEVEL:
            names += [name for name, p_value in p_values.items() if p_value > MISMATCH_LEVEL]
    return pd.Series(index.get_level_values(0).isin(names), index)


def _round_splits(counts: np.ndarray) -> Iterator[tuple[float, tuple[int, ...]]]:
    """(p-value, percentages) for the nearest split in steps of 10, or of 5 with more than two
    arms, and for those like 34/33/33."""
    steps, place = (10,) if len(counts) == 2 else (10, 5), np.arange(len(counts))[::-1]
    whole, spare = divmod(100, len(counts))
    plans = [step * np.round(100 / step * counts / counts.sum()) for step in steps]
    for plan in [*plans, whole + (place < spare), whole + spare * (place == 0)]:
        if plan.sum() == 100 and plan.min() > 0:
            expected = counts.sum() * plan / 100
            statistic = ((counts - expected) ** 2 / expected).sum()
            yield chdtrc(len(plan) - 1, statistic), tuple(map(int, plan))
