"""Whether to trust an analysis, and why."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from regularized_iv import display, status
from regularized_iv.checks.check import FAIL, Check, given_checks
from regularized_iv.report import causes
from regularized_iv.report.causes import Cause
from regularized_iv.report.source import Results
from regularized_iv.report.wording import Effect, Grade, counted, listed

# These put every figure in doubt, whatever status it was stored with.
_OF_THE_RUN = ("stale_results", "sampled_run")
# The most reasons for doubt that the verdict gives. The steps give the rest.
_IN_VERDICT = 3


@dataclass(frozen=True)
class Verdict:
    grade: Grade
    label: str
    sentence: str
    causes: list[Cause]  # the one in the sentence first


class Trust:
    """Reads one analysis's coefficients, driver_ranking, diagnostics and exclusions."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self.outcome: str = results["driver_ranking"].outcome.iloc[0]
        self._warnings = given_checks(display.warnings(results["diagnostics"]))
        self._of_the_run = [check for check in self._warnings if check.diagnostic in _OF_THE_RUN]
        self._doubts = [
            check
            for check in self._warnings
            if status.judge(status.OK, [check])[0] == status.DOUBTFUL
        ]

    def grade(self, stored: str, driver: str | None = None, has_figure: bool = True) -> Grade:
        """Of a figure with that status. `noise_unknown` outranks `doubtful`, and so can hide it."""
        if stored == status.NOT_IDENTIFIED or not has_figure:
            return Grade.UNKNOWN
        is_hidden = stored == status.NOISE_UNKNOWN and any(
            driver is None or check.driver in (None, driver) for check in self._doubts
        )
        if stored in (status.DOUBTFUL, status.CYCLE) or is_hidden or self._of_the_run:
            return Grade.DOUBTFUL
        return Grade.SOLID if stored == status.OK else Grade.ROUGH

    def effect(self, row: Any, column: str = "estimate") -> Effect:
        """Of a row of any result table that has an interval and a status."""
        value, driver = getattr(row, column), getattr(row, "driver", None)
        has_figure = pd.notna([value, row.ci_lower, row.ci_upper]).any()
        grade = self.grade(row.status, None if pd.isna(driver) else driver, bool(has_figure))
        return Effect(value, row.ci_lower, row.ci_upper, grade)

    @cached_property
    def slopes(self) -> dict[str, Effect]:
        rows = self._results["coefficients"].itertuples()
        return {str(row.driver): self.effect(row) for row in rows}

    @property
    def has_doubtful_slope(self) -> bool:
        return any(slope.grade == Grade.DOUBTFUL for slope in self.slopes.values())

    @cached_property
    def verdict(self) -> Verdict:
        grades = {slope.grade for slope in self.slopes.values()}
        if grades <= {Grade.UNKNOWN}:
            cause = self._no_answer()
            return Verdict(
                Grade.UNKNOWN, "No answer", f"There is no answer yet: {cause.why}.", [cause]
            )
        found = [] if grades == {Grade.SOLID} else self._causes()
        has_finding = any(slope.sign for slope in self.slopes.values())
        tests = counted(self._results["coefficients"].n_experiments.iloc[0], "test")
        if not has_finding and Grade.DOUBTFUL not in grades:
            why = (
                found[0].why
                if found
                else f"the checks passed, but in {tests} any effect was too small to see"
            )
            sentence = f"No effect on {self.outcome} has been shown, or ruled out: {why}."
            return Verdict(Grade.UNKNOWN, "No clear effect", sentence, found)
        if not found:
            why = f"it rests on {tests}, and no check found a reason for doubt"
            return Verdict(Grade.SOLID, "Reliable", f"You can trust this answer: {why}.", [])
        if Grade.DOUBTFUL in grades and Grade.SOLID not in grades:
            grade, label, advice = Grade.DOUBTFUL, "In doubt", "Do not act on this answer yet"
        elif grades == {Grade.ROUGH}:
            grade, label, advice = Grade.ROUGH, "Rough", "Trust this only as a rough range"
        else:
            grade, label, advice = Grade.ROUGH, "Partly reliable", "Trust only part of this answer"
        grave = self._explain([*self._of_the_run, *self._doubts])
        more = "".join(f" Also, {cause.why}." for cause in grave[1:_IN_VERDICT])
        return Verdict(grade, label, f"{advice}: {found[0].why}.{more}", found)

    def _causes(self) -> list[Cause]:
        """Reasons for doubt, then for a missing figure, then for a rough one."""
        grave = self._explain([*self._of_the_run, *self._doubts])
        if any(slope.grade == Grade.UNKNOWN for slope in self.slopes.values()):
            grave.append(self._no_answer())
        mild = self._explain([check for check in self._warnings if check.status != FAIL])
        return list(dict.fromkeys([*grave, *mild])) or [self._about(causes.THIN, [])]

    def _explain(self, checks: list[Check]) -> list[Cause]:
        by_cause: dict[Cause, list[Check]] = {}
        for check in checks:
            cause = causes.WARNINGS.get(check.diagnostic, causes.OTHER)
            by_cause.setdefault(cause, []).append(check)
        return [self._about(cause, found) for cause, found in by_cause.items()]

    def _no_answer(self) -> Cause:
        """The one root cause: whatever else is wrong matters only once there is a figure."""
        if self._of_the_run:
            return self._explain(self._of_the_run)[0]
        if self._results["driver_ranking"].typical_change.isna().all():
            return self._no_tests()
        for phrase, cause in causes.NO_ANSWER.items():
            found = [
                check
                for check in self._warnings
                if (check.status == FAIL or check.diagnostic == "chosen_drivers")
                and phrase in check.message
            ]
            if found:
                return self._about(cause, found)
        return self._about(causes.OTHER, [])

    def _no_tests(self) -> Cause:
        faults = [
            c for c in self._warnings if c.diagnostic in ("join_coverage", "all_zero_metrics")
        ]
        if faults:
            return self._explain(faults)[0]
        reasons: pd.Series = self._results["exclusions"].reason
        is_early = reasons.isin(causes.NOT_YET).sum() > len(reasons) / 2
        return self._about(causes.TOO_EARLY if is_early else causes.NO_TESTS, [])

    def _about(self, cause: Cause, checks: list[Check]) -> Cause:
        drivers = [check.driver for check in checks if check.driver] or list(self.slopes)
        return cause.about(self.outcome, listed(drivers))
