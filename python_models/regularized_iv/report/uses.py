"""What follows from the answer: scenarios, chains, a score to launch on, and tests to run."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from regularized_iv.display import count
from regularized_iv.report.listing import Listing
from regularized_iv.report.opening import meaningful_change
from regularized_iv.report.source import Results, records
from regularized_iv.report.trust import Trust
from regularized_iv.report.wording import Effect, Grade, amount, counted, listed, signed

# By a phrase in a scenario's message. The message itself is under Methods.
_REMARKS = {
    "cannot be changed by a percentage": "Give the change in the metric's units, not in percent.",
    "No chain of chosen drivers": "No known route leads from this change to the outcome.",
    "meets a cycle": "The analyses disagree about which metric moves which.",
    "This holds ": "This holds the other drivers still, though the change would move some too.",
}
# Past this many tests to halve a range, ten more narrow it by an eighth at most.
_MANY_TESTS = 100


@dataclass(frozen=True)
class Upstream:
    """What a chain needs from the other analyses."""

    graph: pd.DataFrame
    typical: pd.Series  # each driver's typical change
    doubted: set[str]  # the outcomes of analyses with a doubtful slope

    def through(self, metrics: Iterable[str], effect: Effect) -> Effect:
        """A chain's `noise_unknown` hides any doubt about its earlier steps."""
        is_hidden = effect.grade == Grade.ROUGH and not self.doubted.isdisjoint(metrics)
        return replace(effect, grade=Grade.DOUBTFUL) if is_hidden else effect


def scenarios(results: Results, trust: Trust, upstream: Upstream) -> Listing:
    rows = []
    for row in records(results["scenario_effects"]):
        via = [] if pd.isna(row.via) else row.via.split(", ")
        effect, notes = upstream.through(via, trust.effect(row, "predicted_effect")), []
        relative, span = effect.percent_of(row.outcome_mean), effect.span
        if relative.is_percent and relative.span != span:
            span += f"\n({relative.span})"
            notes += [f"That is {relative.extent} of its usual level."] if effect.sign else []
        if effect.grade != Grade.UNKNOWN:
            notes += [f"It works through {row.via}."] if via else []
            if row.is_extrapolation:
                notes.append("No test has tried a change like this, so it is less sure.")
        notes += [remark for phrase, remark in _REMARKS.items() if phrase in str(row.message)]
        rows.append((row.scenario, row.changes, " ".join([f"{effect.cell}.", *notes]), span))
    intro = f"What would happen to {trust.outcome} under the changes that your team described."
    headings = "Scenario", "If you change", trust.outcome, "Likely range"
    return Listing("What if", intro, headings, rows, widths=(18, 28, 34, 20))


def chains(analysis: str, trust: Trust, upstream: Upstream) -> Listing:
    graph = upstream.graph
    links = graph[graph.effect == trust.outcome]
    ancestors = set(links.cause)
    is_chain = links.edge_analysis.isna() | links.total_effect.sub(links.edge_effect).abs().gt(0)
    links = links[is_chain & (analysis in set(links.edge_analysis.dropna()))]
    rows = []
    for row in records(links):
        change = meaningful_change(upstream.typical.get(row.cause, 0))
        grade = trust.grade(row.status, has_figure=pd.notna(row.total_effect))
        effect = Effect(row.total_effect, row.total_ci_lower, row.total_ci_upper, grade).times(
            change
        )
        effect = upstream.through(ancestors & set(graph.effect[graph.cause == row.cause]), effect)
        rows.append((f"{row.cause} goes up by {amount(change)}", effect.cell, effect.span))
    intro = f"These reach {trust.outcome} by way of its drivers. The figures add up every route."
    return Listing("Effects along a chain", intro, ("When", trust.outcome, "Likely range"), rows)


def score(results: Results, trust: Trust) -> Listing:
    weights = results["proxy_weights"].dropna(subset="weight")
    rows = []
    for size, terms in weights.groupby("units_per_arm", dropna=False):
        parts = [
            f"{signed(term.weight)} \N{MULTIPLICATION SIGN} change in {term.driver}"
            for term in records(terms)
            if term.weight
        ]
        parts += [f"{signed(shared)} for any change" for shared in terms.intercept[:1] if shared]
        rows.append(("A typical test" if pd.isna(size) else count(size), "\n".join(parts)))
    intro = (
        f"The score is the best early guess at what a test does to {trust.outcome}: above zero "
        "points to a rise. Smaller tests are noisier, so their changes count for less."
    )
    intro += _example(weights, results) + _caveat(weights.status, trust)
    headings = "Users in each group", "Add up"
    return Listing("A score for new tests", intro, headings, rows, shown=0)


def _example(weights: pd.DataFrame, results: Results) -> str:
    terms = records(weights[weights.weight != 0].sort_values("units_per_arm", kind="stable"))
    if not terms:
        return ""
    term = terms[len(terms) // 2]
    typical = results["driver_ranking"].set_index("driver").typical_change
    change = meaningful_change(typical[term.driver])
    size = "" if pd.isna(term.units_per_arm) else f" with {count(term.units_per_arm)} users a group"
    shared = f" {signed(term.intercept)}" if term.intercept else ""
    return (
        f" For example, a test{size} that raises {term.driver} by {amount(change)}, and moves no "
        f"other driver, scores {signed(term.weight)} \N{MULTIPLICATION SIGN} {amount(change)}"
        f"{shared}, or about {signed(term.weight * change + term.intercept)}."
    )


def launch_rules(results: Results, trust: Trust) -> Listing:
    policies = results["policy_comparison"]
    policies = policies[policies.status != "not_identified"]
    rows = [
        (
            "the score is above zero" if pd.isna(row.metric) else f"{row.metric} clearly rises",
            "Cannot be worked out from this data" if pd.isna(row.gain) else signed(row.gain),
            "" if pd.isna(row.metric) else _against_score(row),
        )
        for row in records(policies)
    ]
    intro = (
        f"{_best_rule(policies)} Had past tests been decided by each rule, this is roughly what "
        f"{trust.outcome} would have gained, on average, for each variant tested. It takes a rise "
        "to be good."
    )
    intro += _caveat(policies.status, trust)
    headings = "Launch when", "Gain", "Against the score"
    return Listing("Which rule for launching works best", intro, headings, rows, shown=0)


def _best_rule(policies: pd.DataFrame) -> str:
    """Each rule is compared with the score alone, so no other pair can be ranked."""
    rules = policies.dropna(subset="metric")
    better, worse = rules.metric[rules.gap_ci_lower > 0], rules.metric[rules.gap_ci_upper < 0]
    verb = "seems to do" if policies.status.ne("ok").any() else "does"
    found = [
        f"The score {verb} {how} than going by {listed(metrics)}."
        for how, metrics in [("worse", better), ("better", worse)]
        if len(metrics)
    ]
    if found and len(better) + len(worse) < len(rules):
        found.append("The tests cannot tell it from the rest.")
    return " ".join(found) or "The tests cannot tell which rule is better."


def _against_score(row: Any) -> str:
    if row.gap_ci_upper < 0:
        return "Worse"
    return "Better" if row.gap_ci_lower > 0 else "Cannot tell"


def _caveat(statuses: pd.Series, trust: Trust) -> str:
    grades = set(map(trust.grade, statuses))
    if Grade.DOUBTFUL in grades:
        return " These figures are in doubt, so do not decide by them yet."
    return " These figures are rough." if Grade.ROUGH in grades else ""


def next_tests(results: Results, trust: Trust) -> Listing:
    rows = [
        (
            row.driver,
            "" if pd.isna(row.typical_change) else amount(row.typical_change),
            _lesson(row),
        )
        for row in records(results["next_experiments"].sort_values("priority"))
    ]
    intro = "The most informative come first."
    if trust.verdict.grade == Grade.DOUBTFUL:
        intro += " More tests will not mend a fault in the data, so see to that first."
    headings = "Move", "By about", "What it would teach"
    return Listing("Tests that would sharpen the answer", intro, headings, rows, shown=0)


def _lesson(row: Any) -> str:
    if pd.notna(row.separates_from):
        return f"Whether it is the cause, if the test leaves {row.separates_from} alone"
    if pd.notna(row.tests_to_halve):
        if row.tests_to_halve > _MANY_TESTS:
            return (
                "More such tests will barely help: it would take about "
                f"{count(row.tests_to_halve)} to halve its range"
            )
        return f"About {counted(row.tests_to_halve, 'such test')} would halve its range"
    return "Its effect, which is unknown" if row.status == "not_identified" else "A narrower range"
