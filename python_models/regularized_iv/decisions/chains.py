"""A scenario's changes, carried along the causal graph to one analysis's outcome.

A metric that the scenario names moves by its own change and no more, so paths into it are cut. A
change to a driver of the analysis acts directly, with the other drivers held fixed.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import reduce
from operator import add

from regularized_iv.decisions.edges import Uncertain
from regularized_iv.decisions.graph import Graph, Paths


@dataclass(frozen=True)
class Chain:
    total: Uncertain | None  # None if a path meets a cycle
    steps: dict[int, dict[str, float]]  # for each analysis on the way, its drivers' changes


def follow(graph: Graph, own: int, changes: dict[str, float]) -> Chain:
    """Each change is to a driver of analysis `own`, or to a metric that reaches its outcome."""
    settings = graph.analyses[own].fit.settings
    steps: dict[int, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    parts = []
    for cause, change in changes.items():
        if cause in settings.drivers:
            steps[own][cause] += change
            parts.append(Uncertain.exactly(change) * graph.edges[own][cause])
            continue
        paths = Paths(graph, cause, held=changes.keys() - {cause}, preferred=own)
        total = paths.total(settings.outcome)
        if total is None:
            return Chain(None, {})
        parts.append(Uncertain.exactly(change) * total)
        for number, moved in paths.steps.items():
            for driver, per_unit in moved.items():
                steps[number][driver] += change * per_unit
    return Chain(reduce(add, parts), dict(steps))
