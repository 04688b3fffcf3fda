"""Gathers what the template shows for each analysis, and renders the page."""

from typing import Any

import jinja2
import pandas as pd
from plotly.offline import get_plotlyjs

from regularized_iv import display
from regularized_iv.report import charts, wording
from regularized_iv.report.source import Results, checked

TOP_INFLUENCES = 8
MAX_ROWS = 200


def render_report(results: Results) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": display.number,
        "interval": display.interval,
        "percent": display.percent,
        "share": display.share,
        "count": display.count,
        "or_blank": lambda value: "" if pd.isna(value) else value,
    }
    results = checked(results)
    coefficients, graph = results["coefficients"], results["causal_graph"]
    is_chain = ~graph.total_effect.eq(graph.edge_effect) & graph.total_effect.notna()
    ranking = results["driver_ranking"]
    return environment.get_template("page.html").render(
        analyses=[_analysis(results, name) for name in sorted(set(coefficients.analysis))],
        undecided=_rows(
            ranking[~ranking.analysis.isin(coefficients.analysis) & (ranking["rank"] == 1)]
        ),
        chains=_rows(graph[is_chain | graph.edge_analysis.isna()]),
        fitted_at=coefficients.fitted_at.max(),
        plotly=get_plotlyjs(),
    )


def _analysis(everything: Results, name: str) -> dict[str, Any]:
    results = {
        table: rows[rows.analysis == name]
        for table, rows in everything.items()
        if "analysis" in rows
    }
    coefficients, diagnostics = results["coefficients"], results["diagnostics"]
    predictions, path = results["predictions"], results["regularization_path"]
    pending = predictions[predictions.observed_effect.isna() & predictions.predicted_effect.notna()]
    influence = results["influence"].dropna(subset="shift_in_std_errors")
    return {
        "name": name,
        "fit": next(coefficients.itertuples()),
        "answers": wording.answers(coefficients, results["estimator_comparison"]),
        "warnings": _by_check(display.warnings(diagnostics)),
        "notes": _by_check(display.notes(diagnostics)),
        "diagnostics": list(diagnostics.itertuples()),
        "estimator_charts": charts.estimators(results),
        "effect_charts": charts.effects(results),
        "path_charts": charts.path(results),
        "backtest_charts": charts.backtest(results),
        "comparison": list(results["estimator_comparison"].itertuples()),
        "prior": _rows(
            path[path.estimator == "adaptive"].drop_duplicates(["hyperparameter", "value"])
        ),
        "influences": _rows(_largest(influence, "shift_in_std_errors").head(TOP_INFLUENCES)),
        "scenarios": _rows(results["scenario_effects"]),
        "pending": _rows(_largest(pending, "predicted_effect")),
        "n_pending": len(pending),
        "next_experiments": _rows(results["next_experiments"].sort_values("priority")),
        "exclusion_totals": _rows(display.exclusion_totals(results["exclusions"])),
        "exclusions": _rows(results["exclusions"].sort_values("n_units", ascending=False)),
        "n_exclusions": len(results["exclusions"]),
    }


def _by_check(rows: pd.DataFrame) -> list[list[Any]]:
    """One list for each check, however many drivers it names."""
    return [_rows(of_check) for _, of_check in rows.groupby("diagnostic", sort=False)]


def _largest(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    return rows.sort_values(column, key=abs, ascending=False, kind="stable")


def _rows(rows: pd.DataFrame) -> list[Any]:
    return list(rows.head(MAX_ROWS).itertuples())
