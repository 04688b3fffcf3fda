"""The tests that await a decision, those that the answer does not rest on, and what each did."""

from collections import Counter
from typing import Any

import pandas as pd

from regularized_iv.report.causes import LEFT_OUT, NOT_YET
from regularized_iv.report.listing import Listing
from regularized_iv.report.source import Results, records
from regularized_iv.report.trust import Trust
from regularized_iv.report.wording import Effect, Grade, capital, chance, counted, listed, signed

# The default estimator calls an experiment set aside below this weight.
_SET_ASIDE = 0.5
# The chances, in percent, from which a forecast says "probably" and "leans".
_PROBABLY, _LEANS = 90, 65
# A measured effect within this many standard errors of zero is not significant at 5%.
_WITHIN_CHANCE = 2


def waiting(results: Results, trust: Trust) -> Listing:
    predictions, outcome = results["predictions"], trust.outcome
    pending = predictions[predictions.observed_effect.isna()].sort_values(
        "prob_positive", key=lambda p: (p - 0.5).abs(), ascending=False, kind="stable"
    )
    rows = [_forecast(row, trust) for row in pending.itertuples()]
    unused = _unused(results)
    names = unused.index[unused.isna()].difference(pd.Index(pending.experiment_id))
    forecasts = len(rows)
    rows += [(name, "No forecast", "", "") for name in names]
    tests = counted(pending.experiment_id.nunique() + len(names), "test")
    title, intro = "Tests awaiting a decision", f"{tests} with no result for {outcome} yet."
    lacking = "no driver is known"
    if trust.slopes:
        lacking = f"results for {listed(trust.slopes)} are needed first"
    if not forecasts:
        title = f"{title} (no forecasts: {lacking})"
        return Listing(title, intro, ("Test", "Forecast"), [r[:2] for r in rows], 0, has_tests=True)
    intro += (
        " Each forecast comes from how a variant moved the drivers, and the clearest come first. "
        "It has a size only if its whole likely range is on one side of zero. Short of that, "
        f"“probably” means a chance of {_PROBABLY}% or more, and “leans” {_LEANS}% or more. "
        "A forecast is not a decision to launch: it knows nothing of costs or side effects. "
        "Where it has no size, wait for the result."
    )
    if len(names):
        intro += f" For {counted(len(names), 'test')} with no forecast, {lacking}."
    headings = "Test and variant", f"Forecast for {outcome}", "Likely range", "Chance of a rise"
    return Listing(title, intro, headings, rows, has_tests=True, widths=(40, 24, 19, 17))


def _variant(row: Any) -> str:
    return f"Test {row.experiment_id}, variant “{row.arm_id}”"


def _forecast(row: Any, trust: Trust) -> tuple[str, ...]:
    name, effect = _variant(row), trust.effect(row, "predicted_effect")
    if pd.isna(effect.estimate):
        return name, "No forecast: it depends on an effect that is not known", "", ""
    has_odds = effect.grade != Grade.DOUBTFUL and pd.notna(row.prob_positive)
    words = _leaning(row.prob_positive) if has_odds and not effect.sign else capital(effect.words)
    if row.is_extrapolation:
        words += " (unlike any past test, so less sure)"
    if effect.grade == Grade.DOUBTFUL:
        return name, f"In doubt. {words}", effect.span, ""
    return name, words, effect.span, chance(row.prob_positive)


def _leaning(chance_of_rise: float) -> str:
    # Rounded as it is shown, so that the words and the number agree at the cut-offs.
    percent = round(100 * chance_of_rise)
    way, odds = "rise" if percent > 50 else "fall", max(percent, 100 - percent)
    if odds >= _PROBABLY:
        return f"Probably a {way}"
    return f"Leans toward a {way}" if odds >= _LEANS else "Too close to call"


def contributions(results: Results, trust: Trust) -> Listing:
    parts: dict[str, tuple[list[str], list[str]]] = {}
    clear: Counter[str] = Counter()
    for row in records(results["arm_contributions"].dropna(subset="contribution")):
        name, effect = _variant(row), trust.effect(row, "contribution")
        through, without = parts.setdefault(name, ([], []))
        route = "other routes" if pd.isna(row.driver) else row.driver
        through.append(f"through {route}: {_brief(effect)}")
        clear[name] += abs(effect.sign)
        if pd.notna(row.net_effect):
            net = Effect(row.net_effect, row.net_ci_lower, row.net_ci_upper, effect.grade)
            without.append(f"{route}: {_brief(net)}")
    measured = results["arm_effects"][results["arm_effects"].is_outcome]
    totals = {_variant(row): _total(row, trust) for row in records(measured)}
    rows = [
        (name, totals.get(name, "No result yet"), *map("\n".join, parts[name]))
        for name in sorted(parts, key=lambda name: (-clear[name], name))
    ]
    intro = (
        f"Each variant's measured effect on {trust.outcome}, how much of it came through each "
        "driver, and what it would have been had that driver been left alone. Likely ranges are "
        f"in brackets. Those with a clear part come first: {len(+clear):,} of {len(rows):,}."
    )
    headings = "Test and variant", "Whole effect", "Its parts", "Had it left this alone"
    return Listing(
        "What each test did, and how",
        intro,
        headings,
        rows,
        shown=0,
        has_tests=True,
        is_printed=False,
        widths=(20, 14, 35, 31),
    )


def _total(row: Any, trust: Trust) -> str:
    is_clear = abs(row.effect) > _WITHIN_CHANCE * row.std_error
    doubt = ", in doubt" if trust.grade(row.status) == Grade.DOUBTFUL else ""
    return signed(row.effect) + (doubt if is_clear else ", could be chance")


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
