"""The tests that await a decision, those that the answer does not rest on, and what each did."""

from typing import Any

import pandas as pd

from regularized_iv.report.causes import LEFT_OUT, NOT_YET
from regularized_iv.report.listing import Listing
from regularized_iv.report.source import Results, records
from regularized_iv.report.trust import Trust
from regularized_iv.report.wording import Effect, Grade, capital, chance, counted, signed

# The default estimator calls an experiment set aside below this weight.
_SET_ASIDE = 0.5
# Beside a chance this high, "too close to call" would read as a contradiction.
_LEANS = 0.85


def waiting(results: Results, trust: Trust) -> Listing:
    predictions, outcome = results["predictions"], trust.outcome
    pending = predictions[predictions.observed_effect.isna()].sort_values(
        "prob_positive", key=lambda p: (p - 0.5).abs(), ascending=False, kind="stable"
    )
    rows = [_forecast(row, trust) for row in pending.itertuples()]
    unused = _unused(results)
    names = unused.index[unused.isna()].difference(pd.Index(pending.experiment_id))
    lacking = "the drivers have no results yet" if trust.slopes else "no driver is known"
    rows += [(name, f"No forecast: {lacking}", "", "") for name in names]
    tests = counted(pending.experiment_id.nunique() + len(names), "test")
    intro = (
        f"{tests} with no result for {outcome} yet. Each forecast comes from how a variant moved "
        "the drivers, and the clearest come first. A forecast is not a decision to launch: it "
        "knows nothing of costs or side effects. Where it is unclear, wait for the result."
    )
    headings = "Test and variant", f"Forecast for {outcome}", "Likely range", "Chance of a rise"
    return Listing(
        "Tests awaiting a decision", intro, headings, rows, has_tests=True, widths=(29, 33, 21, 17)
    )


def _forecast(row: Any, trust: Trust) -> tuple[str, ...]:
    name, effect = f"{row.experiment_id} · {row.arm_id}", trust.effect(row, "predicted_effect")
    if pd.isna(effect.estimate):
        return name, "No forecast: it depends on an effect that is not known", "", ""
    words = capital(effect.words) if effect.sign else _leaning(row.prob_positive)
    if row.is_extrapolation:
        words += " (unlike any past test, so less sure)"
    if effect.grade == Grade.DOUBTFUL:
        return name, f"In doubt. {words}", effect.span, ""
    return name, words, effect.span, chance(row.prob_positive)


def _leaning(chance_of_rise: float) -> str:
    if chance_of_rise >= _LEANS:
        return "Not certain, but leans toward a rise"
    return (
        "Not certain, but leans toward a fall"
        if chance_of_rise <= 1 - _LEANS
        else "Too close to call"
    )


def contributions(results: Results, trust: Trust) -> Listing:
    parts: dict[str, tuple[list[str], list[str]]] = {}
    for row in records(results["arm_contributions"].dropna(subset="contribution")):
        effect = trust.effect(row, "contribution")
        through, without = parts.setdefault(f"{row.experiment_id} · {row.arm_id}", ([], []))
        route = "other routes" if pd.isna(row.driver) else row.driver
        through.append(f"through {route}: {_brief(effect)}")
        if pd.notna(row.net_effect):
            net = Effect(row.net_effect, row.net_ci_lower, row.net_ci_upper, effect.grade)
            without.append(f"without {route}: {_brief(net)}")
    rows = [(name, *map("\n".join, cells)) for name, cells in sorted(parts.items())]
    intro = (
        f"How much of each test's effect on {trust.outcome} came through each driver, and what the "
        "test would have done had it left that driver alone. Likely ranges are in brackets."
    )
    headings = "Test and variant", "Parts of its effect", "Its whole effect"
    return Listing(
        "What each test did, and how",
        intro,
        headings,
        rows,
        shown=0,
        has_tests=True,
        is_printed=False,
        widths=(22, 39, 39),
    )


def _brief(effect: Effect) -> str:
    size = signed(effect.estimate) if effect.sign else "unclear"
    doubt = ", in doubt" if effect.grade == Grade.DOUBTFUL else ""
    return f"{size}{doubt} ({effect.span})" if effect.span else size


def set_aside(results: Results, trust: Trust) -> Listing:
    influence = results["influence"]
    odd = influence[influence.weight < _SET_ASIDE].sort_values("weight").experiment_id.unique()
    why = f"Its effect on {trust.outcome} does not fit the other tests: have its data checked"
    rows = [(name, why) for name in odd]
    reasons = _unused(results).dropna()
    reasons = reasons.sort_values(key=lambda reason: reason == "filtered", kind="stable")
    rows += [(str(name), LEFT_OUT[reason]) for name, reason in reasons.items()]
    intro = f"{counted(len(rows), 'test')} that the answer gives little or no weight."
    return Listing("Tests set aside", intro, ("Test", "Why"), rows, has_tests=True)


def _unused(results: Results) -> pd.Series:
    """For each experiment that is not in the fit, its gravest reason; NaN if it is only early."""
    exclusions = results["exclusions"].dropna(subset="experiment_id")
    rows = exclusions[~exclusions.experiment_id.isin(results["arm_effects"].experiment_id)]
    is_early = rows.experiment_id.isin(rows.experiment_id[rows.reason.isin(NOT_YET)])
    # A young test also loses a few units for these reasons, and may have one arm that is ready.
    is_minor = rows.reason.isin(["one_arm", "outside_dates", "missing_id"]) | rows.arm_id.isna() & (
        rows.reason == "multiple_arms"
    )
    order = {reason: at for at, reason in enumerate(LEFT_OUT)}
    gravity = rows.reason.map(order).astype(float).mask(is_early & is_minor)
    return gravity.groupby(rows.experiment_id).min().map(dict(enumerate(LEFT_OUT)))
