"""The evidence for an analysis, in an analyst's terms."""

from typing import Any

import pandas as pd

from regularized_iv.display import count, exclusion_totals, interval, number, percent
from regularized_iv.report import charts
from regularized_iv.report.listing import Listing
from regularized_iv.report.source import Results, records

_TOP_INFLUENCES = 8


def methods(results: Results) -> dict[str, Any]:
    has_drivers = len(results["coefficients"]) > 0
    drawn = charts.estimators, charts.effects, charts.path, charts.backtest
    return {
        "first": [coefficients(results), checks(results), _scenarios(results)],
        "charts": {draw.__name__: draw(results) if has_drivers else [] for draw in drawn},
        "last": [_comparison(results), _influence(results), _prior(results), _left_out(results)],
    }


def coefficients(results: Results) -> Listing:
    intro = "The change in the outcome when a driver rises by one, the others held fixed."
    return _estimates("Coefficients", intro, results["coefficients"], shown=20)


def _comparison(results: Results) -> Listing:
    return _estimates("Every estimator", "", results["estimator_comparison"], shown=0)


def _estimates(title: str, intro: str, table: pd.DataFrame, shown: int) -> Listing:
    level = "".join(map(percent, table.confidence_level[:1]))
    rows = [
        (
            row.driver,
            row.estimator,
            number(row.estimate),
            number(row.std_error),
            interval(row.ci_lower, row.ci_upper),
            row.status,
        )
        for row in records(table)
    ]
    headings = "Driver", "Estimator", "Estimate", "Standard error", f"{level} interval", "Status"
    return Listing(title, intro, headings, rows, shown, widths=(22, 17, 12, 13, 19, 17))


def checks(results: Results) -> Listing:
    order = {"fail": 0, "warn": 0, "info": 1, "ok": 2}
    table = results["diagnostics"].sort_values("status", key=lambda s: s.map(order), kind="stable")
    rows = [
        (
            row.diagnostic + ("" if pd.isna(row.driver) else f" ({row.driver})"),
            row.status,
            number(row.value, 3),
            "" if pd.isna(row.message) else row.message,
        )
        for row in records(table)
    ]
    shown = int(table.status.isin(["warn", "fail"]).sum())
    return Listing(
        "Checks", "", ("Check", "Status", "Value", "Finding"), rows, shown, widths=(27, 10, 11, 52)
    )


def _scenarios(results: Results) -> Listing:
    table = results["scenario_effects"].dropna(subset="message")
    rows = table[["scenario", "status", "message"]].to_numpy().tolist()
    return Listing(
        "Notes on scenarios", "", ("Scenario", "Status", "Note"), rows, widths=(27, 15, 58)
    )


def _influence(results: Results) -> Listing:
    table = results["influence"].dropna(subset="shift_in_std_errors")
    table = table.sort_values("shift_in_std_errors", key=abs, ascending=False, kind="stable")
    rows = [
        (
            row.experiment_id,
            row.driver,
            number(row.estimate_without, 3),
            f"{row.shift_in_std_errors:+.2f}",
        )
        for row in records(table.head(_TOP_INFLUENCES))
    ]
    intro = "Those that move an estimate most when they are left out."
    headings = "Experiment", "Driver", "Estimate without it", "Shift in standard errors"
    return Listing("Influential experiments", intro, headings, rows)


def _prior(results: Results) -> Listing:
    path = results["regularization_path"]
    table = path[path.estimator != "l0"].drop_duplicates(["hyperparameter", "value"])
    rows = [
        (row.hyperparameter, row.estimator, number(row.value, 3), number(row.weight, 3))
        for row in records(table)
    ]
    return Listing("Hyperparameters", "", ("Name", "Of", "Value", "Weight"), rows, shown=0)


def _left_out(results: Results) -> Listing:
    totals = exclusion_totals(results["exclusions"]).to_numpy().tolist()
    intro = f"riv_exclusions has the {count(len(results['exclusions']))} rows behind these totals."
    return Listing("Units left out", intro, ("Reason", "Experiments", "Units"), totals)
