"""Building blocks for plotly figures, as the plain dicts that plotly.js takes."""

import html
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from regularized_iv.display import interval, number

Spec = dict[str, Any]

ANSWER, NAIVE, OTHER, GRID = "#0b6e6e", "#c8551b", "#7a8594", "#e9ecf0"


@dataclass(frozen=True)
class Figure:
    title: str
    spec: Spec
    note: str = ""


def text(name: str) -> str:
    """plotly reads some HTML in every label, so a user's name has to be escaped for it too."""
    return html.escape(name, quote=False)


def values(numbers: ArrayLike) -> list[float | None]:
    """JSON has no NaN, and six digits keep the page small."""
    return [float(f"{x:.6g}") if np.isfinite(x) else None for x in np.asarray(numbers, float)]


def trace(x: ArrayLike, y: ArrayLike, mode: str, **more: Any) -> Spec:
    hover = "text" if "hovertext" in more else "skip"
    points = {"x": values(x), "y": values(y)}
    return {**points, "mode": mode, "hoverinfo": hover, "showlegend": "name" in more, **more}


def axis(title: str = "", **more: Any) -> Spec:
    label = {"text": text(title), "standoff": 8, "font": {"size": 12}}
    lines = {"gridcolor": GRID, "zerolinecolor": "#aab2bd"}
    return {"title": label, "automargin": True, "exponentformat": "power", **lines, **more}


def plot(traces: list[Spec], x: Spec, y: Spec, height: int) -> Spec:
    layout = {
        "xaxis": x,
        "yaxis": y,
        "height": height,
        "margin": {"l": 10, "r": 14, "t": 8, "b": 10},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#39424e"},
        "hovermode": "closest",
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
    }
    return {"data": traces, "layout": layout}


def intervals(rows: pd.DataFrame, x_title: str) -> Spec | None:
    """A line for each row of (label, value, lower, upper). An unbounded one runs off the edge."""
    known = rows[["value", "lower", "upper"]].stack().dropna().to_numpy(float)
    if not len(known):
        return None
    margin = 0.08 * (np.ptp(known) or abs(known[0]) or 1)
    left, right = known.min() - margin, known.max() + margin
    traces, labels = [], []
    for at, (label, value, lower, upper) in enumerate(rows.itertuples(index=False)):
        colour = {"adaptive": ANSWER, "tsls": NAIVE, "observational": NAIVE}.get(label, OTHER)
        labels.append(f"<b>{text(label)}</b> " if label == "adaptive" else f"{text(label)} ")
        if pd.isna([value, lower, upper]).all():
            middle = [(left + right) / 2]
            traces.append(
                trace(middle, [at], "text", text="no estimate", textfont={"color": OTHER})
            )
            continue
        ends = [left if pd.isna(lower) else lower, right if pd.isna(upper) else upper]
        line = {
            "color": colour,
            "width": 3,
            "dash": "dot" if pd.isna([lower, upper]).any() else "solid",
        }
        hover = f"{text(label)}: {number(value)} ({interval(lower, upper)})"
        traces.append(trace(ends, [at, at], "lines", line=line))
        traces.append(
            trace([value], [at], "markers", marker={"color": colour, "size": 10}, hovertext=hover)
        )
    y = axis(tickvals=list(range(len(rows))), ticktext=labels, range=[len(rows) - 0.5, -0.5])
    x = axis(x_title, range=values([left, right]))
    return plot(traces, x, y | {"zeroline": False, "fixedrange": True}, 60 + 28 * len(rows))
