"""The charts of one analysis. Each function gives as many figures as there is data for.

Metrics are named in captions, which wrap, and never on axes, which cut a long name off.
"""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from regularized_iv.display import number
from regularized_iv.report.figures import (
    ANSWER,
    NAIVE,
    OTHER,
    Figure,
    Spec,
    axis,
    intervals,
    plot,
    text,
    trace,
    values,
)
from regularized_iv.report.source import Results

MAX_POINTS, STRONGEST = 2000, 200
_TICKS = 6
ESTIMATORS = ["adaptive", "l0", "jive", "liml", "tsls", "observational"]
MEASURES = {
    "squared_error": ("Prediction error", "squared error (lower is better)"),
    "sign_agreement": ("Right sign", "agreement (higher is better)"),
    "launch_gain": ("Gain from launching on the prediction", "gain (higher is better)"),
}


def estimators(results: Results) -> list[Figure]:
    figures = []
    for driver, rows in results["estimator_comparison"].groupby("driver", sort=False):
        lines = rows[["estimator", "estimate", "ci_lower", "ci_upper"]]
        spec = intervals(_in_order(lines), "effect on the outcome")
        figures += [Figure(str(driver), spec)] if spec else []
    return figures


def backtest(results: Results) -> list[Figure]:
    reach = ndtri((1 + results["coefficients"].confidence_level.iloc[0]) / 2)
    figures = []
    for measure, (title, x_title) in MEASURES.items():
        rows = results["backtest"][results["backtest"].measure == measure]
        margin = reach * rows.std_error.fillna(0)
        lines = rows[["method", "value"]].assign(
            lower=rows.value_min - margin, upper=rows.value_max + margin
        )
        spec = intervals(_in_order(lines), x_title)
        figures += [Figure(title, spec)] if spec else []
    return figures


def _in_order(lines: pd.DataFrame) -> pd.DataFrame:
    rank = {name: at for at, name in enumerate(ESTIMATORS)}
    lines = lines.set_axis(["label", "value", "lower", "upper"], axis="columns")
    return lines.sort_values("label", key=lambda labels: labels.map(rank), kind="stable")


def effects(results: Results) -> list[Figure]:
    """Each arm's effect on a driver against its effect on the outcome, less the other drivers'."""
    corrected = results["coefficients"].set_index("driver").estimate
    comparison = results["estimator_comparison"]
    naive = comparison[comparison.estimator == "tsls"].set_index("driver").estimate
    outcome = results["coefficients"].outcome.iloc[0]
    metrics = [*corrected.index, outcome]
    arms = results["arm_effects"].set_index(["experiment_id", "arm_id", "metric"])
    effect = arms.effect.unstack().reindex(columns=metrics).dropna()
    if effect.empty:
        return []
    error = arms.std_error.unstack().reindex(index=effect.index, columns=metrics)

    figures = []
    for driver in corrected.index:
        others = corrected.drop(driver).dropna()
        points = pd.DataFrame(
            {
                "x": effect[driver],
                "y": effect[outcome] - effect[others.index] @ others,
                "strength": (effect[driver] / error[driver]).abs(),
                "precision": error[outcome].rank(ascending=False, pct=True).fillna(0),
            }
        )
        shown = _thin(points)
        traces = [_points(shown)]
        traces += _slope(shown.x, naive.get(driver), "naive (tsls)", NAIVE, "dash")
        traces += _slope(shown.x, corrected[driver], "corrected", ANSWER, "solid")
        y_title = "effect on the outcome" + (", less other drivers" if len(others) else "")
        spec = plot(traces, axis("effect on the driver"), axis(y_title), 360)
        note = (
            f"Showing {len(shown):,} of {len(points):,} arms: those that moved the driver most "
            "clearly, and a sample of the rest. The slopes use all of them."
        )
        figures.append(Figure(driver, spec, note if len(shown) < len(points) else ""))
    return figures


def _thin(points: pd.DataFrame) -> pd.DataFrame:
    if len(points) <= MAX_POINTS:
        return points
    ranked = points.sort_values("strength", ascending=False)
    sample = ranked.iloc[STRONGEST:].sample(MAX_POINTS - STRONGEST, random_state=0)
    return pd.concat([ranked.iloc[:STRONGEST], sample])


def _points(points: pd.DataFrame) -> Spec:
    names = [text(f"{experiment}, {arm}") for experiment, arm in points.index]
    size = values(np.round(4 + 5 * points.precision, 1))
    opacity = 0.4 if len(points) > 200 else 0.7
    marker = {"color": "#4a5a70", "opacity": opacity, "size": size, "line": {"width": 0}}
    return trace(points.x, points.y, "markers", marker=marker, hovertext=names)


def _slope(x: pd.Series, slope: float | None, label: str, colour: str, dash: str) -> list[Spec]:
    if slope is None or pd.isna(slope):
        return []
    ends = np.array([min(x.min(), 0), max(x.max(), 0)])
    line = {"color": colour, "width": 2.5, "dash": dash}
    return [trace(ends, slope * ends, "lines", line=line, name=f"{label}: {number(slope, 3)}")]


def path(results: Results) -> list[Figure]:
    rows = results["regularization_path"]
    rows = rows[rows.estimator == "l0"].sort_values("value", kind="stable")
    curves = [("Cross-validation loss", rows.drop_duplicates("value"), "cv_loss", "loss")]
    for driver, of_driver in rows.groupby("driver", sort=False):
        curves.append((str(driver), of_driver, "estimate", "estimate"))
    return [
        Figure(title, _curve(curve, column, y_title))
        for title, curve, column, y_title in curves
        if curve[column].notna().any()
    ]


def _curve(rows: pd.DataFrame, column: str, y_title: str) -> Spec:
    """Thresholds span hundreds of powers of ten, so they are spaced evenly and named by z."""
    rows = rows[::-1]
    at, z = np.arange(len(rows)), np.abs(ndtri(rows.value.to_numpy() / 2))
    hover = [f"q = {q:.3g}: {number(y)}" for q, y in zip(rows.value, rows[column], strict=True)]
    chosen = rows.is_selected.to_numpy(bool)
    marker = {"color": ANSWER, "size": 11}
    traces = [
        trace(at, rows[column], "lines+markers", line={"color": OTHER}, hovertext=hover),
        trace(at[chosen], rows[column][chosen], "markers", marker=marker, name="selected"),
    ]
    ticks = np.unique(np.linspace(0, at[-1], _TICKS).round().astype(int))
    labels = [f"{value:.2g}" for value in z[ticks]]
    x = axis("threshold, as a z-score", tickvals=ticks.tolist(), ticktext=labels, zeroline=False)
    return plot(traces, x, axis(y_title, zeroline=False), 240)
