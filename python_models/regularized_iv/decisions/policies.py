"""riv_policy_comparison: the true gain of each launch rule, on experiments that it has not seen.

A rule launches an arm when a score of its measured effects passes a threshold. `launch_gain` takes
out what that choice owes to noise shared with the outcome, so every rule is judged at full size.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from regularized_iv.analysis import Fit
from regularized_iv.core.linalg import group_sums, ratio
from regularized_iv.core.moments import ArmMoments, Flags, Floats, Ints
from regularized_iv.decisions.effects import Effects, against_controls
from regularized_iv.decisions.folds import Folds
from regularized_iv.decisions.proxy import learn_proxy, nearest_size, round_sizes
from regularized_iv.decisions.scores import HeldOut, launch_gain
from regularized_iv.status import policy_status

PROXY, OUTCOME = "proxy", "outcome"
# The test that platforms run by default: two-sided, at 5%.
_SIGNIFICANT = float(ndtri(0.975))
# The fit's checks that put the noise in doubt. The others bear on coefficients alone.
_ON_NOISE = ("implausible_spread", "rare_events", "overstated_noise", "noise_sensitivity")


@dataclass(frozen=True)
class Gains:
    """What a rule gains on each of N arms. It is NaN for an arm that the rule cannot judge."""

    value: Floats
    slack: Floats  # how far missing covariances can move the value
    unsteadiness: Floats  # its variance over the experiments that the rule might have learned from

    def __sub__(self, other: "Gains") -> "Gains":
        return Gains(
            self.value - other.value,
            self.slack + other.slack,
            self.unsteadiness + other.unsteadiness,
        )


@dataclass(frozen=True)
class Mean:
    value: float = np.nan  # NaN if covariances are missing
    std_error: float = np.nan
    ci_lower: float = np.nan
    ci_upper: float = np.nan


def policy_comparison(fit: Fit, folds: Folds, compare_to: Mapping[str, ArmMoments]) -> pd.DataFrame:
    """`compare_to` holds, for each metric, its moments and the outcome's."""
    effects = against_controls(folds.sample.arms)
    if not len(effects):
        return pd.DataFrame()
    # A second control is nothing to launch.
    is_scored = effects.is_treated | ~effects.is_treated.any()
    proxy = _proxy_gains(effects, folds)
    rules: list[tuple[str, str | None, Gains, Gains]] = [(PROXY, None, proxy, proxy)]
    others = [(name, against_controls(arms)) for name, arms in compare_to.items()]
    for name, own in [(OUTCOME, effects), *others]:
        column = -1 if own is effects else 0
        gains, untested = (_metric_gains(own, column, z, effects) for z in (_SIGNIFICANT, 0))
        is_taken = own is not effects and name in (PROXY, OUTCOME)
        policy = f"{name} (metric)" if is_taken else name
        rules.append((policy, own.arms.metrics[column], gains, untested))

    def mean(gains: Gains) -> Mean:
        return _mean(gains, is_scored, effects.cluster, fit.settings.confidence_level)

    checks = [*fit.input_checks, *(c for c in fit.checks if c.diagnostic in _ON_NOISE)]
    rows = []
    for policy, metric, gains, untested in rules:
        has_gain = is_scored & ~np.isnan(gains.value)
        gain, gap = mean(gains), mean(gains - proxy)
        if gains is proxy and not np.isnan(gain.ci_lower):
            gap = Mean(0, 0, 0, 0)
        rows.append(
            {
                "policy": policy,
                "metric": metric,
                "gain": gain.value,
                "std_error": gain.std_error,
                "gap_to_proxy": gap.value,
                "gap_ci_lower": gap.ci_lower,
                "gap_ci_upper": gap.ci_upper,
                "gain_at_any_rise": mean(untested).value,
                "n_experiments": len(np.unique(effects.control[has_gain])),
                "status": policy_status(
                    checks,
                    clusters=len(np.unique(effects.cluster[has_gain & ~np.isnan(proxy.value)])),
                    is_bounded=bool((gains - proxy).slack[has_gain].any()),
                    has_control=bool(effects.is_treated.any()),
                ),
            }
        )
    return pd.DataFrame(rows)


def _gains(effects: Effects, weights: Floats, intercept: Floats | float = 0, z: float = 0) -> Gains:
    """Of launching where `intercept + weights @ effect` exceeds `z` of its standard errors."""
    outcome = np.eye(effects.value.shape[1])[-1]
    variance = effects.noise_between(weights, weights).clip(0) + effects.slack(weights, weights)
    sd = np.sqrt(variance)
    margin = intercept + (effects.value * weights).sum(axis=1) - z * sd
    arms = HeldOut(effects.value[:, -1], np.sqrt(effects.variance[:, -1]), margin, sd)
    shared, slack = effects.noise_between(weights, outcome), effects.slack(weights, outcome)
    value, lowest = launch_gain(arms, np.array([shared, shared + slack]))
    return Gains(value, np.abs(value - lowest), np.zeros(len(value)))


def _proxy_gains(effects: Effects, folds: Folds) -> Gains:
    """An arm in a fold that learned nothing is not launched."""
    sizes, has_proxy = round_sizes(effects), False
    size, gains, is_held_out = nearest_size(effects, sizes), [], []
    for fold in folds:
        held_out = fold.is_held_out[effects.treated]
        is_broken = fold.fit.is_set_aside[folds.sample.number[effects.treated]]
        trusted = effects.subset(~held_out & ~is_broken).select(fold.has_driver)
        proxy = learn_proxy(fold.fit, trusted, sizes)
        weights = np.zeros(effects.value.shape)
        weights[:, :-1][:, fold.has_driver] = proxy.weights[size]
        gains.append(_gains(effects, weights, proxy.intercept[size]))
        is_held_out.append(held_out)
        has_proxy |= bool(proxy.weights.any())
    if not has_proxy:
        return Gains(np.full(len(effects), np.nan), *np.zeros((2, len(effects))))
    own = np.argmax(is_held_out, axis=0), np.arange(len(effects))
    values, slacks = np.array([each.value for each in gains]), np.array([e.slack for e in gains])
    # Each fold helps to train the others' weights, which ties their gains together. Their
    # covariance is at most the variance that training causes, here by the jackknife.
    unsteadiness = np.minimum((len(gains) - 1) * values.var(axis=0), (values**2).mean(axis=0))
    return Gains(values[own], slacks[own], unsteadiness)


def _metric_gains(own: Effects, column: int, z: float, effects: Effects) -> Gains:
    """Of launching on one of `own`'s metrics, for the arms of `effects`."""
    arms, wanted = (pd.MultiIndex.from_arrays(list(e.labels.values())) for e in (own, effects))
    row = arms.get_indexer(wanted)
    gains = _gains(own, np.eye(own.value.shape[1])[column], z=z)
    return Gains(
        np.append(gains.value, np.nan)[row], np.append(gains.slack, 0)[row], np.zeros(len(row))
    )


def _mean(gains: Gains, is_scored: Flags, cluster: Ints, confidence_level: float) -> Mean:
    kept = is_scored & ~np.isnan(gains.value)
    clusters, cluster = np.unique(cluster[kept], return_inverse=True)
    if len(clusters) < 2:
        return Mean()
    value, slack = gains.value[kept].mean(), gains.slack[kept].mean()
    squares = group_sums(gains.value[kept] - value, cluster) ** 2 / (1 - 1 / len(clusters))
    squares += group_sums(gains.unsteadiness[kept], cluster)
    std_error = np.sqrt(squares.sum()) / kept.sum()
    # Satterthwaite's degrees of freedom, which are few where a few large effects make the gain.
    shares = ratio(squares, squares.sum())
    df = np.clip(ratio(2, ((shares - shares.mean()) ** 2).sum()), 1, len(clusters) - 1)
    reach = slack + stdtrit(df, (1 + confidence_level) / 2) * std_error
    mean = Mean(value, std_error, value - reach, value + reach)
    return replace(mean, value=np.nan, std_error=np.nan) if slack else mean
