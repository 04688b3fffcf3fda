"""The instrument for a segment of units starts from what the treatment did in the other segments.

Their noise is independent of this segment's, so they cannot bias it. They only centre the prior:
a treatment that moved one segment alone is still seen there.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from regularized_iv.analysis import Fit
from regularized_iv.core.contrasts import Contrasts, build_contrasts
from regularized_iv.core.instrument import build_instrument
from regularized_iv.core.linalg import group_sums, ratio
from regularized_iv.core.moments import ArmMoments, Flags, Floats, Ints
from regularized_iv.core.noise import pool_noise
from regularized_iv.estimation import Estimation
from regularized_iv.inputs.sample import Sample

# In standard errors. A segment whose driver moved this far from the others' was treated apart.
_APART = 3.0


def with_borrowed_effects(
    fit: Fit, whole: Sample, samples: list[Sample]
) -> Iterator[tuple[Sample, Contrasts]]:
    """Each segment's sample and contrasts. Their arms must all be in `whole`."""
    index = arm_index(whole.arms)
    places = [index.get_indexer(arm_index(sample.arms)) for sample in samples]

    def sums(sample: Sample, place: Ints) -> list[Floats]:
        arms, number = sample.arms, whole.number[place]
        n = arms.n[:, None]
        centre = group_sums(n * arms.mean, number)[number] / group_sums(n, number)[number]
        values = arms.n, n * (arms.mean - centre), n[:, None] * arms.covariance
        return [group_sums(each, place, len(index)) for each in values]

    totals = sums(samples[0], places[0])
    for sample, place in zip(samples[1:], places[1:], strict=True):
        totals = [a + b for a, b in zip(totals, sums(sample, place), strict=True)]
    for sample, place in zip(samples, places, strict=True):
        rest = [total - own for total, own in zip(totals, sums(sample, place), strict=True)]
        if not len(sample.contrasts) or rest[0][place].max() < 1:
            yield sample, sample.contrasts
            continue
        # The whole shows a fault far more clearly than a segment does. But a test that was aimed
        # at one segment may have been set aside only because that segment's slope is another.
        is_broken = fit.is_set_aside[whole.number[place]]
        is_broken &= ~_is_apart(sample.arms, _others(sample.arms, rest, place))
        sample = sample.subset(~is_broken)
        contrasts = sample.contrasts
        if len(contrasts):
            others = _others(contrasts.arms, rest, index.get_indexer(arm_index(contrasts.arms)))
            expected = _expected(contrasts, others, fit.estimation)
            contrasts = replace(contrasts, arms=replace(contrasts.arms, expected=expected))
        yield sample, contrasts


def arm_index(arms: ArmMoments) -> pd.MultiIndex:
    return pd.MultiIndex.from_arrays([arms.experiment_id, arms.arm_id])


def _others(arms: ArmMoments, sums: list[Floats], place: Ints) -> ArmMoments:
    """The same arms' other units. Where there are none, two stand in that show no effect."""
    n, total, spread = (each[place] for each in sums)
    is_empty, n = n < 2, n.clip(2)
    mean = np.where(is_empty[:, None], 0, total / n[:, None])
    covariance = np.where(is_empty[:, None, None], arms.covariance, spread / n[:, None, None])
    return replace(arms, n=n, mean=mean, covariance=covariance, unknown=None, supplied=None)


def _is_apart(arms: ArmMoments, others: ArmMoments) -> Flags:
    """(A,): whether the experiment moved this segment otherwise than the rest, or had no rest."""
    noise = arms.covariance + others.covariance * (arms.n / others.n)[:, None, None]
    gaps = build_contrasts(replace(arms, mean=arms.mean - others.mean, covariance=noise))
    is_far = (gaps.x**2 > _APART**2 * gaps.noise_variances()[:, :-1]).any(axis=1)
    is_far |= others.n[gaps.arm] <= 2
    return np.isin(arms.experiment, gaps.experiment[is_far])


def _expected(own: Contrasts, others: ArmMoments, estimation: Estimation) -> Floats:
    """(A, M): the others' shrunk effects, times how much of them this segment usually shows."""
    unit = estimation.unit
    own, rest = own.in_units(unit), build_contrasts(others).in_units(unit)
    shrunk = build_instrument(rest, pool_noise(rest), np.eye(len(unit))[:, :-1])
    effects = np.zeros((len(others.n), len(unit) - 1))
    effects[rest.arm] = rest.count[:, None] * shrunk.mean @ shrunk.prior.inverse_basis
    guess = own.compare(effects)
    # A prior of one, worth as much as an effect of one standard error.
    prior = own.weight @ own.noise_variances()[:, :-1] / own.count.sum()
    share = ratio(own.weight @ (guess * own.x) + prior, own.weight @ guess**2 + prior)
    return np.pad(effects * share, [(0, 0), (0, 1)]) * unit
