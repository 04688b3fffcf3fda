"""riv_causal_graph: effects along chains of analyses, where one's outcome is another's driver.

A cause's total effect on an outcome is a sum over the drivers of one analysis of that outcome: each
coefficient times the cause's total effect on that driver. Coefficients from two analyses of one
outcome are never added, since each holds different drivers fixed.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import add

import numpy as np
import pandas as pd

from regularized_iv.checks.check import WARN, Check
from regularized_iv.decisions.disputes import Dispute, considered, dispute
from regularized_iv.decisions.edges import Analysis, Uncertain, read_edges
from regularized_iv.status import CYCLE, DOUBTFUL, STATUSES, gravest
from regularized_iv.tables import TABLES

Link = tuple[str, Sequence[str]]  # an analysis's outcome and drivers
_NOTHING = Uncertain.exactly(0.0)


def causal_graph(results: Sequence[Analysis], confidence_level: float = 0.95) -> pd.DataFrame:
    """`confidence_level` must be that of the fits."""
    graph = Graph(results, confidence_level)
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


def sources(link: Link, others: Sequence[Link]) -> list[str]:
    """The metrics from which a link's outcome can be reached, its own drivers first."""
    outcome, drivers = link
    reach = _reach([link, *others])
    further = {metric for metric in reach if outcome in reach[metric]} - {outcome, *drivers}
    return [*drivers, *sorted(further)]


class Graph:
    """Analyses are known by their number in the list."""

    def __init__(self, analyses: Sequence[Analysis], confidence_level: float) -> None:
        self.analyses, self.confidence_level = list(analyses), confidence_level
        self.links = [(a.fit.settings.outcome, a.fit.settings.drivers) for a in analyses]
        self.reach = _reach(self.links)

    @cached_property
    def disputes(self) -> list[dict[str, Dispute]]:
        return [
            {driver: dispute(a.fit, driver, self.analyses) for driver in a.fit.settings.drivers}
            for a in self.analyses
        ]

    @cached_property
    def edges(self) -> list[dict[str, Uncertain]]:
        found = read_edges(self.analyses, self.confidence_level)
        return [
            {driver: edge.at_best(disputes[driver].status) for driver, edge in edges.items()}
            for edges, disputes in zip(found, self.disputes, strict=True)
        ]

    def rows(self, cause: str) -> list[tuple]:
        rows: list[tuple] = []
        paths = Paths(self, cause)
        for effect in sorted(self.reach[cause] - {cause}):
            number = self.analysis(cause, effect)
            edge, total = self.edges[number].get(cause), paths.total(effect)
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

    def first_step(self, cause: str, effect: str) -> int:
        """An analysis on the way to `effect` that has the cause as a driver."""
        on_way = [m for m in sorted(self.reach[cause]) if m == effect or effect in self.reach[m]]
        used = [self.analysis(cause, metric) for metric in on_way]
        return next(n for n in [*used, *range(len(self.links))] if cause in self.links[n][1])

    def routes(self, cause: str, number: int) -> dict[str, Uncertain]:
        """The coefficients in one analysis of the cause and of the drivers that it reaches."""
        edges = self.edges[number]
        return {
            driver: edges[driver] for driver in sorted(edges.keys() & {cause, *self.reach[cause]})
        }

    def analysis(self, cause: str, effect: str) -> int:
        """Of those with this outcome, the one that says most about the cause."""

        def rank(number: int) -> tuple:
            analysis, routes = self.analyses[number], self.routes(cause, number)
            status = STATUSES.index(gravest([edge.status for edge in routes.values()]))
            size = (-len(self.edges[number]), -len(analysis.sample.experiments))
            is_contradicted = any(self.disputes[number][d].status == DOUBTFUL for d in routes)
            scope = not routes, cause not in considered(analysis.fit), -len(routes)
            return *scope, is_contradicted, status, *size, analysis.analysis

        return min((n for n, link in enumerate(self.links) if link[0] == effect), key=rank)


@dataclass
class Paths:
    """What a rise of one in the cause does to the metrics that it reaches."""

    graph: Graph
    cause: str
    held: Collection[str] = ()  # metrics that it is not allowed to move
    preferred: int | None = None  # an analysis to use unless another has further routes
    # For each analysis used so far, how far its drivers move.
    steps: dict[int, dict[str, float]] = field(default_factory=dict)
    _totals: dict[str, Uncertain | None] = field(default_factory=dict)

    def total(self, effect: str) -> Uncertain | None:
        """None if a path meets a cycle."""
        if effect not in self._totals:
            is_cyclic = effect in self.graph.reach[effect]
            self._totals[effect] = None if is_cyclic else self._sum(self._analysis(effect))
        return self._totals[effect]

    def _sum(self, number: int) -> Uncertain | None:
        paths, moved = [], {}
        for driver, edge in self.graph.routes(self.cause, number).items():
            if driver == self.cause:
                paths.append(edge)
                moved[driver] = 1.0
            elif driver not in self.held:
                if (upstream := self.total(driver)) is None:
                    return None
                if upstream is not _NOTHING:
                    paths.append(upstream * edge)
                    moved[driver] = upstream.value
        if not paths:
            return _NOTHING
        self.steps[number] = moved
        return reduce(add, paths)

    def _analysis(self, effect: str) -> int:
        graph, own = self.graph, self.preferred
        best = graph.analysis(self.cause, effect)
        if own is None or graph.links[own][0] != effect:
            return best
        has_all = graph.routes(self.cause, own).keys() >= graph.routes(self.cause, best).keys()
        return own if has_all else best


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
