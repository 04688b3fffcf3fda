"""Gathers what the template shows for each analysis, and renders the page."""

from collections import defaultdict
from typing import Any

import pandas as pd

from regularized_iv.display import percent
from regularized_iv.report import experiments, uses
from regularized_iv.report.markup import TEMPLATES
from regularized_iv.report.methods import methods
from regularized_iv.report.opening import opening
from regularized_iv.report.segments import segments
from regularized_iv.report.source import Results, checked, records
from regularized_iv.report.trust import Trust


def render_report(results: Results) -> str:
    """The page, from a frame for each of `REPORT_TABLES`."""
    # plotly is optional, and a notebook imports this package without it.
    from plotly.offline import get_plotlyjs

    results = checked(results)
    coefficients, ranking = results["coefficients"], results["driver_ranking"]
    typical = ranking[ranking.is_chosen].groupby("driver").typical_change.first()
    parts = [_of_analysis(results, name) for name in sorted(set(ranking.analysis))]
    trusts = [Trust(part) for part in parts]
    doubted = {trust.outcome for trust in trusts if trust.has_doubtful_slope}
    upstream = uses.Upstream(results["causal_graph"], typical, doubted)
    return TEMPLATES.get_template("page.html").render(
        analyses=[_analysis(*each, upstream) for each in zip(parts, trusts, strict=True)],
        fitted_at=coefficients.fitted_at.max() if len(coefficients) else None,
        level="".join(map(percent, coefficients.confidence_level[:1])),
        plotly=get_plotlyjs(),
    )


def _of_analysis(results: Results, name: str) -> Results:
    return {
        table: rows[rows.analysis == name] for table, rows in results.items() if "analysis" in rows
    }


def _analysis(results: Results, trust: Trust, upstream: uses.Upstream) -> dict[str, Any]:
    graph, name = upstream.graph, results["driver_ranking"].analysis.iloc[0]
    listings = [
        experiments.waiting(results, trust),
        experiments.set_aside(results, trust),
        *segments(results, trust),
        uses.scenarios(results, trust, upstream),
        uses.chains(name, trust, upstream),
        experiments.contributions(results, trust),
        uses.score(results, trust),
        uses.launch_rules(results, trust),
        uses.next_tests(results, trust),
    ]
    notes = _notes(results["estimator_comparison"], graph[graph.edge_analysis.isin([name])], trust)
    listings.sort(key=lambda listing: not listing.shown)  # folded ones last
    return {
        "opening": opening(results, trust, notes),
        "listings": [listing for listing in listings if listing.rows],
        "methods": methods(results),
    }


def _notes(comparison: pd.DataFrame, edges: pd.DataFrame, trust: Trust) -> dict[str, list[str]]:
    """By driver, what else a reader may have seen that says otherwise."""
    notes = defaultdict(list)
    for row in records(comparison[comparison.estimator == "observational"]):
        if trust.slopes[row.driver].sign * row.estimate < 0:
            notes[row.driver].append(
                "Simply comparing users who have more and less of it suggests the opposite. That "
                "misleads, because such users differ in other ways too."
            )
    for row in records(edges.dropna(subset="disputed_by")):
        notes[row.cause].append(
            f"The analysis {row.disputed_by}, with other drivers, does not confirm this."
        )
    return notes
