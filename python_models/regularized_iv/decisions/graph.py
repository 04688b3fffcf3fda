"""riv_causal_graph: effects along chains of analyses, where one's outcome is another's driver.

A cause's total effect on an outcome is a sum over the drivers of one analysis of that outcome: each
coefficient times the cause's total effect on that driver. Coefficients from two analyses of one
outcome are never added, since each holds different drivers fixed.
"""

from collections.abc import Sequence
from functools import reduce
from operator import add

import numpy as np
import pandas as pd

from regularized_iv.checks.check import WARN, Check
from regularized_iv.decisions.disputes import considered, dispute
from regularized_iv.decisions.edges import Analysis, Uncertain, read_edges
from regularized_iv.status import CYCLE, DOUBTFUL, STATUSES, gravest
from regularized_iv.tables import TABLES

Link = tuple[str, Sequence[str]]  # an analysis's outcome and drivers


def causal_graph(results: Sequence[Analysis], confidence_level: float = 0.95) -> pd.DataFrame:
    """`confidence_level` must be that of the fits."""
    graph = _Graph(list(results), confidence_level)
    rows = [row for cause in sorted(graph.reach) for row in graph.rows(cause)]
    return pd.DataFrame(rows, columns=TABLES["causal_graph"])


def cycle_checks(link: Link, links: Sequence[Link]) -> list[Check]:
    """For one of a project's analyses. With candidates, a link's drivers are those of its fit."""
    reach, (outcome, drivers) = _reach(links), link
    if not reach[outcome].intersection(drivers):
        return []
    loop = sorted(metric for metric in reach[outcome] if outcome in reach[metric])
    message = (
        f"The analyses form a cycle among {', '.join(loop)}: each is both a cause and an effect "
        "of the others, so a coefficient may measure the reverse effect. Remove the driver that "
        "points backward, or leave it out of the candidates."
    )
    return [Check(CYCLE, None, len(loop), WARN, message)]


class _Graph:
    def __init__(self, analyses: list[Analysis], confidence_level: float) -> None:
        self.analyses, self.confidence_level = analyses, confidence_level
        self.links = [(a.fit.settings.outcome, a.fit.settings.drivers) for a in analyses]
        self.disputes = [
            {driver: dispute(a.fit, driver, analyses) for driver in a.fit.settings.drivers}
            for a in analyses
        ]
        self.edges = [
            {driver: edge.at_best(disputes[driver].status) for driver, edge in edges.items()}
            for edges, disputes in zip(
                read_edges(analyses, confidence_level), self.disputes, strict=True
            )
        ]
        self.reach = _reach(self.links)

    def rows(self, cause: str) -> list[tuple]:
        rows: list[tuple] = []
        totals: dict[str, Uncertain | None] = {}
        for effect in sorted(self.reach[cause] - {cause}):
            number = self._analysis(cause, effect)
            edge, total = self.edges[number].get(cause), self._total(cause, effect, totals)
            direct = (
                (None, np.nan) if edge is None else (self.analyses[number].analysis, edge.value)
            )
            objector = None if edge is None else self.disputes[number][cause].analysis
            if total is None:
                rows.append((cause, effect, *direct, np.nan, np.nan, np.nan, CYCLE, objector))
            else:
                ends = total.ends if total is edge else total.interval(self.confidence_level)
                rows.append((cause, effect, *direct, total.value, *ends, total.status, objector))
        return rows

    def _total(
        self, cause: str, effect: str, totals: dict[str, Uncertain | None]
    ) -> Uncertain | None:
        """None if a path meets a cycle."""
        if effect in self.reach[effect]:
            return None
        if effect not in totals:
            paths = []
            for driver, edge in self._routes(cause, self._analysis(cause, effect)).items():
                if driver == cause:
                    paths.append(edge)
                elif (upstream := self._total(cause, driver, totals)) is not None:
                    paths.append(upstream * edge)
                else:
                    totals[effect] = None
                    return None
            totals[effect] = reduce(add, paths)
        return totals[effect]

    def _routes(self, cause: str, number: int) -> dict[str, Uncertain]:
        """The coefficients in one analysis of the cause and of the drivers that it reaches."""
        edges = self.edges[number]
        return {
            driver: edges[driver] for driver in sorted(edges.keys() & {cause, *self.reach[cause]})
        }

    def _analysis(self, cause: str, effect: str) -> int:
        """Of those with this outcome, the one that says most about the cause."""

        def rank(number: int) -> tuple:
            analysis, routes = self.analyses[number], self._routes(cause, number)
            status = STATUSES.index(gravest([edge.status for edge in routes.values()]))
            size = (-len(self.edges[number]), -len(analysis.sample.experiments))
            is_contradicted = any(self.disputes[number][d].status == DOUBTFUL for d in routes)
            scope = not routes, cause not in considered(analysis.fit), -len(routes)
            return *scope, is_contradicted, status, *size, analysis.analysis

        return min((n for n, link in enumerate(self.links) if link[0] == effect), key=rank)


def _reach(links: Sequence[Link]) -> dict[str, set[str]]:
    """The metrics that each one reaches by one or more edges (Warshall's algorithm)."""
    reach: dict[str, set[str]] = {outcome: set() for outcome, _ in links}
    for outcome, drivers in links:
        for driver in drivers:
            reach.setdefault(driver, set()).add(outcome)
    for middle in reach:
        for reached in reach.values():
            if middle in reached:
                reached |= reach[middle]
    return reach
