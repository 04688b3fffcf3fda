"""What an analysis opens with: the verdict, the drivers by impact, and what to do next."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from regularized_iv.report.source import Results
from regularized_iv.report.trust import Trust, Verdict
from regularized_iv.report.wording import Effect, Grade, amount, chance, counted, listed, percentage

# A candidate whose group is less likely than this to act on the outcome counts as cleared.
_CLEARED = 0.05
# The most drivers that one sentence names.
_IN_BRIEF = 3


@dataclass(frozen=True)
class Driver:
    name: str
    impact: Effect  # of a typical change, or else of a change of one
    is_ranked: bool
    sentence: str
    brief: str  # for the summary, in percent where there are levels
    notes: list[str]


@dataclass(frozen=True)
class Opening:
    analysis: str
    basis: str
    question: str
    verdict: Verdict
    headline: str
    drivers: list[Driver]
    largest_impact: float
    rivals: dict[str, str]  # by driver, those that it cannot be ranked against
    candidates: list[tuple[str, str, list[str]]]  # heading, meaning, entries
    steps: list[str]


def opening(results: Results, trust: Trust, notes: dict[str, list[str]] | None = None) -> Opening:
    """`notes` holds further remarks by driver, from tables that are costly to compute."""
    ranking, outcome = results["driver_ranking"].sort_values("rank"), trust.outcome
    drivers = [
        _driver(row, trust, (notes or {}).get(str(row.driver), []))
        for row in ranking[ranking.driver.isin(trust.slopes)].itertuples()
    ]
    drivers.sort(key=_order)
    if all(driver.impact.grade == Grade.UNKNOWN for driver in drivers):
        drivers = []
    ranked = [driver for driver in drivers if driver.is_ranked]
    question = f"What moves {outcome}?"
    if ranking.probability.notna().any():
        question = f"Which of {counted(len(ranking), 'metric')} move {outcome}?"
    candidates = _candidates(ranking, trust)
    cleared = sum(len(names) for heading, _, names in candidates if heading == "Cleared")
    tally = f" Cleared: {cleared:,} of {counted(len(ranking), 'metric')}." if cleared else ""
    return Opening(
        ranking.analysis.iloc[0],
        "".join(f", from {counted(n, 'test')}" for n in results["coefficients"].n_experiments[:1]),
        question,
        trust.verdict,
        _headline(drivers, trust) + tally,
        drivers,
        max((abs(driver.impact.estimate) for driver in ranked), default=0),
        _rivals(ranked),
        candidates,
        _steps(drivers, trust),
    )


def _order(driver: Driver) -> tuple[bool, bool, bool, float]:
    impact = driver.impact
    size = abs(impact.estimate) if driver.is_ranked else 0
    return impact.grade == Grade.UNKNOWN, not impact.sign, not driver.is_ranked, -size


def _rivals(ranked: list[Driver]) -> dict[str, str]:
    rivals: dict[str, list[str]] = {}
    for larger, smaller in combinations(ranked, 2):
        if _may_swap(larger.impact, smaller.impact):
            rivals.setdefault(larger.name, []).append(smaller.name)
            rivals.setdefault(smaller.name, []).append(larger.name)
    return {name: listed(others) for name, others in rivals.items()}


def _may_swap(larger: Effect, smaller: Effect) -> bool:
    least = larger.lower if larger.sign > 0 else -larger.upper
    most = smaller.upper if smaller.sign > 0 else -smaller.lower
    return not least > most


def meaningful_change(typical: float) -> float:
    """How far a typical test moves a metric; or one, if tests' spread was too small to measure."""
    return typical if typical > 0 else 1.0


def _driver(row: Any, trust: Trust, remarks: list[str]) -> Driver:
    name, outcome, level = row.driver, trust.outcome, row.control_mean
    change = meaningful_change(row.typical_change)
    impact = trust.slopes[name].times(change)
    notes = [] if pd.isna(level) else [f"{name} is usually about {amount(level)}."]
    if impact.grade == Grade.UNKNOWN:
        sentence = f"The tests cannot tell what it does to {outcome}."
        return Driver(name, impact, False, sentence, "", notes)
    # A share of a level that is near zero, or below it, would mean nothing.
    share = percentage(100 * change / level) if level > change else ""
    relative = impact.percent_of(row.outcome_mean)
    brief = f"If {name} rises by {share or amount(change)}, {outcome} {relative.words}."
    step = f"{amount(change)} ({share})" if share else amount(change)
    sentence = f"If you raise it by {step}, average {outcome} {impact.words}."
    if impact.sign and relative.is_percent:
        sentence += f" That is {relative.extent} of its usual level, {amount(row.outcome_mean)}."
    if not impact.sign:
        sentence = f"No clear effect. {sentence}"
    if impact.grade == Grade.DOUBTFUL:
        notes.append("This figure is in doubt, and the truth may lie outside its range.")
    elif impact.grade == Grade.SOLID or not impact.sign:
        notes.insert(0, f"Likely range: {impact.span}.")
    is_ranked = bool(impact.sign and row.typical_change > 0 and np.isfinite(impact.estimate))
    return Driver(name, impact, is_ranked, sentence, brief, notes + remarks)


def _headline(drivers: list[Driver], trust: Trust) -> str:
    if not drivers:
        return trust.verdict.sentence
    clear = [driver for driver in drivers if driver.impact.sign]
    if not clear:
        return "No driver has a clear effect."
    return " ".join(driver.brief for driver in clear[:_IN_BRIEF])


def _steps(drivers: list[Driver], trust: Trust) -> list[str]:
    steps = [
        cause.action
        if cause.why in trust.verdict.sentence
        else f"Also, {cause.why}. {cause.action}"
        for cause in trust.verdict.causes
    ]
    usable = [d for d in drivers if d.impact.sign and d.impact.grade != Grade.DOUBTFUL]
    if usable:
        moves = (
            f"{'raise' if d.impact.sign > 0 else 'lower'} {d.name}" for d in usable[:_IN_BRIEF]
        )
        steps.append(
            f"If you want {trust.outcome} to rise, look for changes that {' or '.join(moves)}, "
            "and test them as usual."
        )
    unclear = [d.name for d in drivers if d.impact.grade == Grade.SOLID and not d.impact.sign]
    if unclear:
        steps.append(
            f"Do not steer by {listed(unclear)}. If the range is wide enough to matter to you, "
            "run tests with larger changes to find out."
        )
    return steps


def _candidates(ranking: pd.DataFrame, trust: Trust) -> list[tuple[str, str, list[str]]]:
    rows = ranking[ranking.probability.notna()]
    if rows.typical_change.isna().all():
        return []
    is_open = rows.group_probability >= _CLEARED
    is_grouped = is_open & rows.group_id.duplicated(keep=False)
    is_found = rows.is_chosen & ~is_grouped
    groups = [
        f"{' or '.join(group.driver)} (at least one: {chance(group.group_probability.iloc[0])})"
        for _, group in rows[is_grouped].groupby("group_id", sort=False)
    ]

    def with_chances(of: pd.DataFrame) -> list[str]:
        return [f"{n} ({chance(p)})" for n, p in zip(of.driver, of.probability, strict=True)]

    # With nothing found, a low probability only says that there were many metrics to choose from.
    rest = "Cleared" if rows.is_chosen.any() else "Not singled out"
    outcome = trust.outcome
    kinds = [
        (
            "Found",
            f"With the chance that each acts on {outcome} itself.",
            with_chances(rows[is_found]),
        ),
        ("Cannot be told apart", "Tests have moved these together.", groups),
        (
            "Still possible",
            "Neither shown nor ruled out.",
            with_chances(rows[is_open & ~is_grouped & ~is_found]),
        ),
        (
            rest,
            f"No sign that these act on {outcome} themselves, though they may follow something "
            "that does. One that no test has moved could still matter.",
            sorted(rows.driver[~is_open & ~is_found]),
        ),
    ]
    return [kind for kind in kinds if kind[2]]
