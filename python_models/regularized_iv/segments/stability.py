"""The checks `drift` and `curvature`: does one slope hold for all of the experiments?"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from regularized_iv.analysis import Fit
from regularized_iv.checks.check import INFO, PASS, WARN, Check
from regularized_iv.core.linalg import group_sums, ratio
from regularized_iv.core.moments import Flags, Floats, Ints
from regularized_iv.inputs.columns import lookup
from regularized_iv.inputs.sample import Sample
from regularized_iv.segments import splits
from regularized_iv.segments.local import DriverEquation, Membership, Solved
from regularized_iv.segments.splits import CURVATURE, DRIFT, SharpSplit, SmoothSplit

# Of each check, over all of an analysis's drivers. A false alarm costs an answer its `ok`.
_FALSE_ALARMS = 0.015
# Each split's part of them.
_WEIGHTS = {DRIFT: 1.0, splits.LEVEL: 0.6, splits.SIZE: 0.2, splits.SIGN: 0.2}
# And within a comparison, the part of the test on which experiments were set aside.
_SET_ASIDE_WEIGHT = 0.2
# No slope is exactly constant. A gap under this share of it changes no decision.
_MATERIAL = 0.15
_LEAST_EXPERIMENTS, _LEAST_IN_SEGMENT = 12, 4
# In standard errors.
_CLEAR_MOVE = 2.0

_ADVICE = {
    DRIFT: "If the product or its logging changed, keep the recent experiments with `where`.",
    CURVATURE: "Use the slope that fits your change, or transform the driver, as with a logarithm.",
}


class Finding(NamedTuple):
    split: SharpSplit | SmoothSplit
    p_value: float
    is_material: bool
    words: str

    @property
    def diagnostic(self) -> str:
        return splits.CHECKS[self.split.name]

    @property
    def adjusted(self) -> float:
        """For the other splits that its check tries (Bonferroni)."""
        return min(self.p_value / _WEIGHTS[self.split.name], 1)


def checked(fit: Fit, sample: Sample, dates: pd.Series) -> Fit:
    """The fit, judged by both checks too. `dates` are days since 1970, by experiment id."""
    return fit.with_checks(Stability(fit, sample, dates).checks())


@dataclass(frozen=True)
class Stability:
    fit: Fit
    sample: Sample
    dates: pd.Series

    @cached_property
    def drivers(self) -> list[int]:
        """Those that can be tested. The tests take the noise to be known, and about normal."""
        fit = self.fit
        if fit.obstacle or fit.is_bounded or len(self.sample.experiments) < _LEAST_EXPERIMENTS:
            return []
        if fit.estimation.eventless.any():
            return []
        return np.flatnonzero(fit.coefficients.identified).tolist()

    def checks(self) -> Iterator[Check]:
        found = {j: list(self.findings(self.equation(j))) for j in self.drivers}
        for diagnostic in (DRIFT, CURVATURE):
            for j, findings in found.items():
                if own := [each for each in findings if each.diagnostic == diagnostic]:
                    worst = min(own, key=lambda each: (not self.warns(each), each.adjusted))
                    yield self._check(self.fit.settings.drivers[j], worst)

    def warns(self, finding: Finding) -> bool:
        return finding.is_material and self._is_clear(finding)

    def equation(self, driver: int) -> DriverEquation:
        return DriverEquation(self._solved, driver)

    def findings(self, own: DriverEquation) -> Iterator[Finding]:
        # With no control, an effect that all treatments share would pass for curvature.
        has_control = self.sample.arms.is_control.any()
        level = (
            splits.by_level(self.sample, own.driver, self._is_set_aside) if has_control else None
        )
        for sharp in filter(None, (self._by_date, level)):
            if found := list(self._compare(own, sharp)):
                yield min(found, key=lambda finding: finding.p_value)
        for smooth in filter(
            None, (splits.by_size(own), splits.by_sign(own)) if has_control else ()
        ):
            if tested := self._test(own, *smooth.compared):
                yield Finding(smooth, *tested, smooth.words)

    def membership(self, arms: Floats | Flags) -> Membership:
        """Experiments that share a control are one part of the equation, and may differ."""
        equation = self._solved.solution.equation
        shares = np.bincount(equation.part, arms[self._row[equation.contrasts.arm]])
        return Membership(shares / np.bincount(equation.part))

    def _compare(self, own: DriverEquation, split: SharpSplit) -> Iterator[Finding]:
        for first, second, words, weight in split.comparisons:
            tested = self._test(own, self.membership(first), self.membership(second))
            of_set_aside = (
                self._set_aside_test(own.driver, first > 0, second > 0) / _SET_ASIDE_WEIGHT
            )
            if of_set_aside < 1:
                p_value, is_material = tested or (1.0, False)
                tested = min((p_value / (1 - _SET_ASIDE_WEIGHT), is_material), (of_set_aside, True))
            if tested:
                yield Finding(split, min(tested[0] / weight, 1), tested[1], words)

    def _test(self, own: DriverEquation, *segments: Membership) -> tuple[float, bool] | None:
        if min(segment.share.sum() for segment in segments) < _LEAST_IN_SEGMENT:
            return None
        size, p_value = own.difference(*map(own.score, segments))
        slope = self._solved.solution.coefficients[own.driver]
        # The experiments that differ most may have been set aside, and the gap is then larger.
        return p_value, self._has_set_aside or bool(abs(size) > _MATERIAL * abs(slope))

    def _set_aside_test(self, driver: int, first: Flags, second: Flags) -> float:
        """A slope that changed far is set aside as a fault, and leaves the equation no trace.

        Faults strike anywhere. This is the p-value of so many that err one way in one segment.
        """
        if not self._has_set_aside:
            return 1.0
        rows, is_moved, side = self._sides
        p_values = []
        for one, other in ((first[rows], second[rows]), (second[rows], first[rows])):
            either = one | other
            # Only an experiment that moved the driver can show another slope.
            moved = is_moved[:, driver] & either
            share = max(ratio(one.sum(), either.sum()), ratio((one & moved).sum(), moved.sum()))
            for erred in (side[:, driver] > 0, side[:, driver] < 0):
                p_values.append(bdtrc((erred & one).sum() - 1, (erred & either).sum(), share))
        return float(len(p_values) * min(p_values))

    @cached_property
    def _sides(self) -> tuple[Ints, Flags, Floats]:
        """Each experiment's arm, the drivers that it moved, and if set aside, which way it errs."""
        contrasts, vector = self.fit.estimation.contrasts, self._solved.solution.vector
        residual = contrasts.effect @ vector[:-1] + vector[-1] * contrasts.treated
        is_moved = contrasts.x**2 > _CLEAR_MOVE**2 * contrasts.noise_variances()[:, :-1]
        pull = contrasts.weight * residual * self._is_set_aside[contrasts.experiment]
        rows, experiment = np.unique(self._row[contrasts.arm], return_inverse=True)
        side = group_sums(pull[:, None] * contrasts.x * is_moved, experiment)
        return rows, group_sums(is_moved.astype(float), experiment) > 0, side

    def _is_clear(self, finding: Finding) -> bool:
        return finding.adjusted < _FALSE_ALARMS / len(self.drivers)

    def _check(self, driver: str, finding: Finding) -> Check:
        name, effect = finding.diagnostic, f"effect of {driver} on {self.fit.settings.outcome}"
        differs = f"The {effect} is not the same {finding.words}"
        if self.warns(finding):
            status = WARN
            message = f"{differs}. See riv_segment_coefficients for each. {_ADVICE[name]}"
        elif self._is_clear(finding):
            status, message = INFO, f"{differs}, but differs by under {_MATERIAL:.0%}."
        else:
            subject = "the date" if name == DRIFT else "its level or on how it is changed"
            status, message = PASS, f"Nothing shows that the {effect} depends on {subject}."
        return Check(name, driver, finding.adjusted, status, message)

    @cached_property
    def _solved(self) -> Solved:
        fitted = self.fit.estimation.adaptive
        contrasts = fitted.inference.solution.equation.contrasts
        count = contrasts.count / fitted.trust.weight[contrasts.experiment]
        return Solved(fitted.inference.solution, count)

    @property
    def _is_set_aside(self) -> Flags:
        return self.fit.estimation.adaptive.trust.is_set_aside

    @property
    def _has_set_aside(self) -> bool:
        return bool(self._is_set_aside.sum() >= _LEAST_IN_SEGMENT)

    @cached_property
    def _by_date(self) -> SharpSplit | None:
        if self.dates.empty:
            return None
        dates = self.dates.reindex(lookup(self.sample.arms.experiment_id))
        return splits.by_date(self.sample, dates.to_numpy(float))

    @cached_property
    def _row(self) -> Ints:
        """For each arm of the contrasts, the sample's first arm of the same experiment."""
        arms, merged = self.sample.arms, self.sample.contrasts.arms
        first = np.searchsorted(arms.experiment, arms.experiment)
        if merged.experiment_id is arms.experiment_id:
            return first
        ids = lookup(arms.experiment_id[np.unique(first)])
        return np.unique(first)[ids.get_indexer(lookup(merged.experiment_id))]
