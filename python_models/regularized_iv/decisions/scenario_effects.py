"""riv_scenario_effects: what a given change of some metrics would do to the outcome."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from regularized_iv.decisions.chains import follow
from regularized_iv.decisions.disputes import considered
from regularized_iv.decisions.edges import Analysis
from regularized_iv.decisions.graph import Graph, sources
from regularized_iv.decisions.levels import Level, control_level
from regularized_iv.errors import InputError
from regularized_iv.scenarios import Change, Scenarios, Written, read_scenarios
from regularized_iv.settings import Settings
from regularized_iv.status import CYCLE, DOUBTFUL, NOT_IDENTIFIED, gravest, input_status

_FAR = "This change is unlike any that the experiments made, so it assumes that effects are linear."
_CYCLE = "The chain to the outcome meets a cycle of analyses, so it has no total effect."
_ADDED = (
    "The changes reach the outcome through different analyses, so a part may be counted twice. "
    "List their drivers in one analysis."
)


@dataclass(frozen=True)
class WhatIfs:
    """One analysis's scenarios, and the other analyses that their chains may pass through."""

    scenarios: Scenarios = field(default_factory=dict)
    upstream: Sequence[Analysis] = ()


@dataclass
class _Answer:
    status: str
    notes: list[str]
    predicted_effect: float = np.nan
    ci_lower: float = np.nan
    ci_upper: float = np.nan
    is_extrapolation: bool = True
    via: str | None = None


def read_what_ifs(written: Written, settings: Settings, upstream: Sequence[Analysis]) -> WhatIfs:
    """Refuses, before the fit, what no choice among its candidates could answer."""
    for other in upstream:
        if other.fit.settings.confidence_level != settings.confidence_level:
            raise InputError(
                f"Upstream analysis {other.analysis} has another confidence_level. Fit it at "
                f"{settings.confidence_level} too."
            )
    own = settings.outcome, settings.drivers + settings.candidates
    links = [(other.fit.settings.outcome, other.fit.settings.drivers) for other in upstream]
    return WhatIfs(read_scenarios(written, sources(own, links)), upstream)


def scenario_effects(analyses: Sequence[Analysis], scenarios: Sequence[Scenarios]) -> pd.DataFrame:
    """The first of `scenarios` are those of the first analysis, and so on."""
    graph = Graph(analyses, analyses[0].fit.settings.confidence_level)
    return pd.DataFrame(
        {"analysis": analyses[own].analysis, "scenario": name, **_row(graph, own, changes)}
        for own, named in enumerate(scenarios)
        for name, changes in named.items()
    )


def _row(graph: Graph, own: int, written: dict[str, Change]) -> dict[str, object]:
    fit = graph.analyses[own].fit
    outcome = fit.settings.outcome
    levels = {metric: _level(graph, own, metric) for metric in written}
    changes = {
        metric: amount / 100 * levels[metric].mean if is_percent else amount
        for metric, (amount, is_percent) in written.items()
    }
    upstream = {metric for metric in changes if _is_upstream(graph, own, metric)}
    direct = set(fit.settings.drivers) if upstream else considered(fit)
    obstacles = [
        f"No chain of chosen drivers leads from {metric} to {outcome}."
        for metric in sorted(changes.keys() - upstream - direct)
    ] or [
        f"{metric} cannot be changed by a percentage, as {levels[metric].obstacle}. Give the "
        "change in its own units."
        for metric, change in changes.items()
        if np.isnan(change)
    ]
    if obstacles:
        answer = _Answer(NOT_IDENTIFIED, obstacles)
    else:
        answer = _chained(graph, own, changes) if upstream else _step(graph.analyses[own], changes)
        answer.notes += _held_fixed(graph, own, changes)
    outcome_mean = control_level(fit, outcome).mean
    return vars(answer) | {
        "changes": " and ".join(_describe(m, written[m], levels[m].mean) for m in written),
        "outcome_mean": outcome_mean,
        "relative_effect": answer.predicted_effect / abs(outcome_mean),
        "message": " ".join(answer.notes) or None,
    }


def _is_upstream(graph: Graph, own: int, metric: str) -> bool:
    """A candidate that was not chosen is, if it acts on a driver."""
    fit, reached = graph.analyses[own].fit, graph.reach.get(metric, set())
    if metric in fit.settings.candidates:
        return not reached.isdisjoint(fit.settings.drivers)
    return metric not in fit.settings.drivers and fit.settings.outcome in reached


def _step(analysis: Analysis, changes: dict[str, float]) -> _Answer:
    """Changes to an analysis's own drivers and candidates."""
    settings, spread = analysis.fit.settings, analysis.spread
    vector = np.array([[changes.get(m, 0.0) for m in settings.drivers + settings.candidates]])
    if not vector.any():
        return _Answer(input_status(analysis.fit.input_checks), [], 0, 0, 0, is_extrapolation=False)
    effect = analysis.fit.effect(vector)
    is_far = False
    if spread is not None and effect.identified[0]:
        is_far = spread.is_extrapolation(vector[:, : len(settings.drivers)], np.zeros(1))[0]
    notes = [note for note in (effect.causes[0], _FAR if is_far else None) if note]
    figures = effect.estimate[0], effect.ci_lower[0], effect.ci_upper[0]
    return _Answer(effect.status[0], notes, *figures, is_far or not effect.identified[0])


def _chained(graph: Graph, own: int, changes: dict[str, float]) -> _Answer:
    outcome = graph.analyses[own].fit.settings.outcome
    chain = follow(graph, own, changes)
    if chain.total is None:
        return _Answer(CYCLE, [_CYCLE])

    total = chain.total
    lower, upper = total.interval(graph.confidence_level)
    answer = _Answer(total.status, [], total.value, lower, upper, np.isnan(total.value))
    for number, moved in chain.steps.items():
        if np.isnan(list(moved.values())).any():  # an earlier step says why
            continue
        step = _step(graph.analyses[number], moved)
        notes = step.notes + [
            f"Analysis {objector} disputes the effect of {driver}."
            for driver in moved
            if (objector := graph.disputes[number][driver].analysis)
        ]
        if notes:
            answer.notes += [f"From {' and '.join(moved)} to {graph.links[number][0]}:", *notes]
        answer.status = gravest([answer.status, step.status])
        answer.is_extrapolation |= step.is_extrapolation
    answer.notes += [
        f"The last step is that of analysis {graph.analyses[number].analysis}."
        for number in chain.steps
        if number != own and graph.links[number][0] == outcome
    ]
    reached = [graph.links[number][0] for number in chain.steps]
    if len(set(reached)) < len(reached):
        answer.status = gravest([answer.status, DOUBTFUL])
        answer.notes.append(_ADDED)
    if np.isnan(total.value) and not answer.notes:
        answer.notes.append("The experiments cannot tell apart the drivers in a step of the chain.")
    answer.via = ", ".join(dict.fromkeys(m for m in reached if m != outcome)) or None
    return answer


def _level(graph: Graph, own: int, metric: str) -> Level:
    """In the scenario's own analysis if it has the metric, else in the chain's first step."""
    fit = graph.analyses[own].fit
    if metric not in considered(fit):
        if fit.settings.outcome not in graph.reach.get(metric, ()):
            return Level(np.nan)
        fit = graph.analyses[graph.first_step(metric, fit.settings.outcome)].fit
    return control_level(fit, metric)


def _held_fixed(graph: Graph, own: int, changes: dict[str, float]) -> list[str]:
    unnamed = set(graph.links[own][1]).difference(changes)
    return [
        f"This holds {', '.join(sorted(held))} fixed, though {driver} acts on that too. "
        "riv_causal_graph has the total effect."
        for driver in graph.links[own][1]
        if changes.get(driver) and (held := graph.reach[driver] & unnamed)
    ]


def _describe(metric: str, change: Change, mean: float) -> str:
    text = f"{metric} by {change.amount:+,g}{'%' * change.is_percent}"
    step = change.amount / 100 * mean if change.is_percent else change.amount
    if np.isnan(mean) or not step:
        return text
    # Three digits of the larger level, or as many as show two of the step.
    size = max(min(abs(step) / 10, max(abs(mean), abs(mean + step)) / 100), abs(mean) * 1e-11)
    digits = -int(np.floor(np.log10(size)))
    before, after = (f"{round(x, digits) + 0:,.12g}" for x in (mean, mean + step))
    return f"{text} (from {before} to {after})"
