"""The report, from result tables that `fit` made."""

import json
import os
import re
import shutil
import subprocess
from types import SimpleNamespace
from urllib.parse import unquote

import duckdb
import numpy as np
import pandas as pd
import pytest

from arm_frames import simulate_arms
from regularized_iv import fit
from regularized_iv.decisions import causal_graph
from regularized_iv.errors import InputError
from regularized_iv.report import charts, read_results, render_report
from regularized_iv.report.wording import answer
from regularized_iv.tables import TABLES, shape

MARKUP = "<b>x</b></script><img src=x> &amp; {{ 7 * 7 }} %{x}"

# Has every plot drawn, hovers over a point and logs what the page shows: the console's only line.
PROBE = """<script>
dispatchEvent(new Event("beforeprint"));
setTimeout(() => {
  const scatter = plots.find((plot) => Array.isArray(plot.data[0].hovertext));
  Plotly.Fx.hover(scatter, [{ curveNumber: 0, pointNumber: 0 }]);
  console.log("PROBE " + encodeURIComponent(JSON.stringify({
    undrawn: plots.filter((plot) => !plot.querySelector("svg")).length,
    requests: performance.getEntriesByType("resource").length,
    images: document.images.length,
    heading: document.querySelector("h2").textContent,
    axis: scatter.querySelector(".xtitle").textContent,
    hover: scatter.querySelector(".hovertext").textContent,
  })));
}, 20000);
</script>"""


def tables(*fits):
    parts = {n: [getattr(f, n) for f in fits] for n in TABLES if n != "causal_graph"}
    parts["causal_graph"] = [causal_graph(list(fits), 0.95)]
    return {name: shape(name, pd.concat(frames)) for name, frames in parts.items()}


def save(results, database, schema):
    with duckdb.connect(database) as connection:
        connection.execute(f'create schema if not exists "{schema}"')
        for name, rows in results.items():
            connection.register("frame", rows)
            connection.execute(f'create table "{schema}".riv_{name} as from frame')
    return database


@pytest.fixture(scope="module")
def results():
    """Markup in every name; then analyses with unknown noise, too few experiments and no rows."""
    stats, pairs = simulate_arms(1, beta=(0.5, -1.0), experiments=60, strength=30.0)
    names = {"x1": MARKUP, "y": f"y {MARKUP}"}
    odd = [
        t.replace(names).assign(experiment_id=MARKUP + t.experiment_id.astype(str))
        for t in (stats, pairs)
    ]
    one = [t[t.experiment_id == t.experiment_id.iloc[0]] for t in (stats, pairs)]
    plain = {"outcome": "y", "drivers": ["x1", "x2"]}
    scenarios = {MARKUP: {"x2": 1}}
    return tables(
        fit(*odd, analysis=MARKUP, outcome=names["y"], drivers=[MARKUP, "x2"], scenarios=scenarios),
        fit(stats, None, analysis="unknown noise", **plain),
        fit(*one, analysis="one experiment", **plain),
        fit(stats[:0], None, analysis="no rows", **plain),
    )


def test_in_a_browser_markup_is_text_and_nothing_is_fetched_or_fails(results, tmp_path):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("chromium is not on PATH")
    page = tmp_path / "report.html"
    stored = read_results(save(results, tmp_path / "results.duckdb", "main"))
    page.write_text(render_report(stored) + PROBE, encoding="utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking "
    flags += "disable-component-update disable-sync enable-logging=stderr dump-dom "
    flags += "virtual-time-budget=30000"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " no-sandbox"
    command = [chromium, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path}"]
    run = subprocess.run([*command, page.as_uri()], capture_output=True, check=True, timeout=300)

    console = [line for line in run.stderr.decode().splitlines() if ":CONSOLE" in line]
    assert len(console) == 1 and "PROBE" in console[0], console
    shown = json.loads(unquote(re.search('PROBE ([^"]*)', console[0])[1]))
    assert shown.pop("hover").startswith(MARKUP)
    assert shown == {
        "undrawn": 0,
        "requests": 0,
        "images": 0,
        "heading": f"What moves y {MARKUP}?",
        "axis": f"effect on {MARKUP}",
    }


def test_the_page_escapes_names_and_leads_with_the_answers(results):
    body = render_report(results).split("<main>")[1].split("</main>")[0]
    assert "<img" not in body
    assert not re.search(r"\bnan\b|NaN|&lt;NA&gt;|\bNone\b", body)
    assert body.index("cannot tell how x1 affects y") < body.index("Estimators side by side")


@pytest.mark.parametrize(
    ("status", "estimate", "lower", "upper", "figure", "words"),
    [
        ("ok", -0.5, -0.7, -0.3, "-0.500", "lowers y by about 0.500"),
        ("ok", 0.1, -0.1, 0.3, "+0.100", "not clear"),
        ("noise_unknown", -2, -3, -1, "-3.00 to -1.00", "lowers y by 1.00 to 3.00"),
        ("weak", -2, np.nan, -1, "at most -1.00", "lowers y by at least 1.00"),
        ("weak", 2, np.nan, np.nan, "unbounded", "not clear"),
        ("not_identified", np.nan, np.nan, np.nan, "Unknown", "cannot tell"),
    ],
)
def test_the_words_claim_no_more_than_the_interval(status, estimate, lower, upper, figure, words):
    row = SimpleNamespace(driver="x", outcome="y", confidence_level=0.95, status=status)
    row.estimate, row.ci_lower, row.ci_upper = estimate, lower, upper
    said = answer(row, None)
    assert said.figure == figure
    assert words in said.sentence


def test_the_scatter_shows_each_drivers_own_slope_and_thins_large_results():
    arms = simulate_arms(2, beta=(0.5, -1.0), experiments=2500, strength=400.0)
    result = fit(*arms, outcome="y", drivers=["x1", "x2"], estimators=["adaptive", "tsls"])
    names = ("coefficients", "estimator_comparison", "arm_effects")
    figures = charts.effects({name: getattr(result, name) for name in names})
    for figure, truth in zip(figures, (0.5, -1.0), strict=True):
        points = figure.spec["data"][0]
        assert np.polyfit(points["x"], points["y"], 1)[0] == pytest.approx(truth, abs=0.02)
        assert np.corrcoef(points["x"], points["y"])[0, 1] ** 2 > 0.95
        assert len(set(points["hovertext"])) == 2000
        assert "2,000 of 2,500" in figure.note


def test_results_are_found_in_any_schema(results, tmp_path):
    database = save(results, tmp_path / "my data.duckdb", "My Marts")
    assert len(read_results(database)["coefficients"]) == 8
    save({name: rows[:0] for name, rows in results.items()}, database, "empty")
    with pytest.raises(InputError, match=r"--schema .*My Marts, empty"):
        read_results(database)
    assert "tables are empty" in render_report(read_results(database, "empty"))


def test_a_half_built_database_is_refused(results, tmp_path):
    database = save({"coefficients": results["coefficients"]}, tmp_path / "r.duckdb", "main")
    with pytest.raises(InputError, match="incomplete"):
        read_results(database)
