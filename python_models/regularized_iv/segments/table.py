"""The rows of riv_segment_coefficients."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from regularized_iv.analysis import Fit, fit_analysis
from regularized_iv.checks import Check
from regularized_iv.checks.choice import check_choice
from regularized_iv.core.contrasts import Contrasts
from regularized_iv.core.linalg import group_sums
from regularized_iv.core.moments import Floats, Labels
from regularized_iv.inputs.columns import lookup
from regularized_iv.inputs.sample import Frames, Sample, read_sample
from regularized_iv.segments.borrowing import with_borrowed_effects
from regularized_iv.segments.comparing import Slopes, p_difference, shrunk
from regularized_iv.segments.local import DriverEquation, Membership
from regularized_iv.segments.splits import DRIFT, SharpSplit
from regularized_iv.segments.stability import Stability, checked
from regularized_iv.status import NOT_IDENTIFIED, OF_SLOPES, OK, WEAK, judge

Row = dict[str, object]


@dataclass(frozen=True)
class Segments:
    dates: pd.Series  # days since 1970, by experiment id
    units: dict[str, dict[str, Frames]]  # by attribute and segment
    tags: dict[str, Labels]  # (A,) of the sample's arms


class _Slope(NamedTuple):
    own_estimate: float
    ci_lower: float
    ci_upper: float
    status: str
    n_experiments: int


class _Fitted(NamedTuple):
    """What is kept of a segment's fit, which can take gigabytes."""

    slopes: list[_Slope]  # by driver
    errors: Floats  # (clusters of the whole, D)


def segment_coefficients(fit: Fit, sample: Sample, segments: Segments) -> list[Row]:
    if fit.obstacle:
        return []
    rows: list[Row] = []
    for name, frames in segments.units.items():
        samples = [read_sample(each, fit.settings) for each in frames.values()]
        parts = with_borrowed_effects(fit, sample, samples) if samples else iter(())
        fitted = [_refit(fit, sample, *part, segments.dates, _disputes(fit)) for part in parts]
        rows += _compared(fit, name, dict(zip(frames, fitted, strict=True)))
    for name, values in segments.tags.items():
        subsets = ((value, sample.subset(values == value)) for value in sorted(set(values)))
        found = {v: _refit(fit, sample, s, s.contrasts, segments.dates) for v, s in subsets}
        rows += _compared(fit, name, found)
    unasked = _unasked(Stability(fit, sample, segments.dates))
    return rows + sorted(unasked, key=lambda row: (row["segment_by"] != DRIFT, row["segment_by"]))


def _disputes(fit: Fit) -> list[Check]:
    """Segments of units lack what the whole set aside, so cannot show its disagreement."""
    names = (*OF_SLOPES, "two_answers") if fit.is_set_aside.any() else ()
    return [check for check in fit.checks if check.diagnostic in names]


def _refit(
    fit: Fit,
    whole: Sample,
    sample: Sample,
    contrasts: Contrasts,
    dates: pd.Series | None,
    inherited: Iterable[Check] = (),
) -> _Fitted:
    """With `dates`, the segment is checked for drift and curvature in its turn."""
    checks = [check for check in fit.input_checks if check.diagnostic not in OF_SLOPES]
    checks += check_choice(fit.selection) if fit.selection else []
    own = fit_analysis(contrasts, fit.settings, [*checks, *inherited])
    effect = (own if dates is None else checked(own, sample, dates)).coefficients
    figures = zip(effect.estimate, effect.ci_lower, effect.ci_upper, effect.status, strict=True)

    errors = np.zeros((whole.arms.cluster.max() + 1, len(fit.settings.drivers)))
    if (of_own := own.cluster_errors()) is not None:
        cluster = pd.Series(whole.arms.cluster, lookup(whole.arms.experiment_id))
        first = np.unique(contrasts.arms.cluster, return_index=True)[1]
        of_whole = cluster[~cluster.index.duplicated()][lookup(contrasts.arms.experiment_id[first])]
        errors = group_sums(of_own, of_whole.to_numpy(), len(errors))
    return _Fitted([_Slope(*each, len(sample.experiments)) for each in figures], errors)


def _compared(fit: Fit, name: str, segments: dict[str, _Fitted]) -> Iterator[Row]:
    for j, driver in enumerate(fit.settings.drivers if segments else ()):
        own = {segment: fitted.slopes[j] for segment, fitted in segments.items()}
        estimate, lower, upper = np.array([slope[:3] for slope in own.values()], dtype=float).T
        slopes = Slopes(estimate, lower, upper, fit.settings.confidence_level)
        errors = np.column_stack([fitted.errors[:, j] for fitted in segments.values()])
        yield from _rows(name, driver, own, shrunk(slopes), p_difference(slopes, errors))


def _unasked(stability: Stability) -> Iterator[Row]:
    fit, sample = stability.fit, stability.sample

    @cache
    def refit(flags: bytes) -> _Fitted:
        own = sample.subset(np.frombuffer(flags, dtype=bool))
        return _refit(fit, sample, own, own.contrasts, None)

    for j in stability.drivers:
        equation = stability.equation(j)
        for finding in stability.findings(equation):
            split = finding.split
            if not isinstance(split, SharpSplit):
                own = {name: _local(fit, equation, part) for name, part in split.segments.items()}
            elif stability.warns(finding) or (split.name == DRIFT and (sample.copies >= 0).any()):
                # The whole may have set aside the very experiments that differ, or merged those of
                # several dates.
                own = {name: refit(a.tobytes()).slopes[j] for name, a in split.segments.items()}
            else:
                own = {
                    name: _local(fit, equation, stability.membership(arms))._replace(
                        n_experiments=len(set(sample.arms.experiment_id[arms]))
                    )
                    for name, arms in split.segments.items()
                }
            estimates = [slope.own_estimate for slope in own.values()]
            yield from _rows(split.name, fit.settings.drivers[j], own, estimates, finding.p_value)


def _local(fit: Fit, equation: DriverEquation, membership: Membership) -> _Slope:
    found = equation.slope(equation.score(membership), fit.settings.confidence_level)
    count, driver = round(membership.share.sum()), fit.settings.drivers[equation.driver]
    if not found.identified[0]:
        return _Slope(np.nan, np.nan, np.nan, NOT_IDENTIFIED, count)
    checks = [c for c in fit.checks if c.driver in (None, driver) and c.diagnostic not in OF_SLOPES]
    unit = fit.estimation.slope_unit[equation.driver]
    value, lower, upper = unit * np.concatenate([found.value, found.ci_lower, found.ci_upper])
    return _Slope(value, lower, upper, judge(WEAK if found.is_weak[0] else OK, checks)[0], count)


def _rows(
    name: str, driver: str, slopes: dict[str, _Slope], estimates: Iterable[float], p_value: float
) -> Iterator[Row]:
    shared = {"segment_by": name, "driver": driver, "p_difference": p_value}
    for rank, (segment, estimate) in enumerate(zip(slopes, estimates, strict=True), 1):
        own = {"segment": segment, "estimate": estimate, "rank": rank}
        yield shared | own | slopes[segment]._asdict()
