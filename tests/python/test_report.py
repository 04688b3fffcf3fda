"""The report, from result tables that `fit` made."""

import html
import json
import os
import re
import shutil
import subprocess
import sys
from decimal import Decimal
from pathlib import Path
from urllib.parse import unquote

import duckdb
import numpy as np
import pandas as pd
import pytest

from arm_frames import simulate_arms
from regularized_iv import fit
from regularized_iv.decisions import causal_graph
from regularized_iv.errors import InputError
from regularized_iv.report import causes, charts, experiments, read_results, render_report, uses
from regularized_iv.report.wording import Effect, Grade
from regularized_iv.tables import TABLES, shape

MARKUP = "<b>x</b></script><img src=x> &amp; {{ 7 * 7 }} %{x} {outcome}"
LONG = "share_of_sessions_with_a_checkout_error_on_the_payment_page_in_the_first_28_days"
JARGON = r"riv_|\bF\b|adaptive|tsls|liml|jive|covarian|varianc|standard error|estimator|\bok\b"
# The width of a phone, and of A4 paper inside its margins.
WIDTHS = {"phone": 390, "print": 688}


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


def words(markup):
    markup = re.sub(r"<(script|style).*?</\1>", "", markup, flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def opening(result):
    """What a notebook shows above the methods, which is also how the report opens."""
    return words(result._repr_html_()).split(" Methods ")[0]


def explain(arms, drivers=("x1",), **more):
    return fit(*arms, outcome="y", drivers=list(drivers), **more)


def with_waiting(arms, count):
    """The last `count` experiments are named new-0, new-1, ... and have no outcome yet."""
    names = {old: f"new-{at}" for at, old in enumerate(arms[0].experiment_id.unique()[-count:])}
    stats, pairs = (t.assign(experiment_id=t.experiment_id.replace(names)) for t in arms)
    return (
        stats[~(stats.experiment_id.str.startswith("new") & (stats.metric == "y"))],
        pairs[~(pairs.experiment_id.str.startswith("new") & (pairs.metric_b == "y"))],
    )


@pytest.fixture(scope="module")
def results():
    """Markup and long names; then analyses with unknown noise, too few experiments and no rows."""
    arms = simulate_arms(1, beta=(0.5, -1.0, 0.7, 0.0), experiments=310, strength=300.0)
    stats, pairs = with_waiting(arms, 250)
    names = {"x1": MARKUP, "x3": LONG, "y": f"y {MARKUP}{LONG}"}
    odd = [t.replace(names).assign(experiment_id=MARKUP + t.experiment_id) for t in (stats, pairs)]
    one = [t[t.experiment_id == t.experiment_id.iloc[0]] for t in (stats, pairs)]
    plain = {"outcome": "y", "drivers": ["x1", "x2"]}
    named = {"outcome": names["y"], "drivers": [MARKUP, "x2", LONG, "x4"]}
    return tables(
        fit(*odd, analysis=MARKUP, scenarios={MARKUP: {"x2": 1}}, **named),
        fit(
            stats[stats.experiment_id.str.startswith("e")], None, analysis="unknown noise", **plain
        ),
        fit(*one, analysis="one experiment", **plain),
        fit(stats[:0], None, analysis="no rows", **plain),
    )


@pytest.fixture(scope="module")
def page(results):
    return render_report(results)


@pytest.fixture(scope="module")
def browsed(page, tmp_path_factory):
    """What the probe saw in a frame of each width. The print frame has the print styles on."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("chromium is not on PATH")
    folder, frames = tmp_path_factory.mktemp("browser"), ""
    probe = Path(__file__).with_name("report_probe.js").read_text(encoding="utf-8")
    for name, width in WIDTHS.items():
        styled = page.replace("@media print", "@media all") if name == "print" else page
        (folder / f"{name}.html").write_text(f"{styled}<script>{probe}</script>", encoding="utf-8")
        frames += f'<iframe name="{name}" src="{name}.html" width="{width}" height="800"></iframe>'
    (folder / "both.html").write_text(frames, encoding="utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking "
    flags += "disable-component-update disable-sync enable-logging=stderr dump-dom "
    flags += "hide-scrollbars virtual-time-budget=5000"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " no-sandbox"
    command = [chromium, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={folder}"]
    command.append((folder / "both.html").as_uri())
    run = subprocess.run(command, capture_output=True, check=True, timeout=300)
    console = [line for line in run.stderr.decode().splitlines() if ":CONSOLE" in line]
    assert len(console) == 2 and all("PROBE" in line for line in console), console
    seen = [json.loads(unquote(re.search('PROBE ([^"]*)', line)[1])) for line in console]
    return {shown["width"]: shown for shown in seen}


@pytest.mark.parametrize("medium", WIDTHS)
def test_nothing_is_hidden_overlaps_or_is_lost(browsed, medium):
    shown = browsed[WIDTHS[medium]]
    assert shown["charts"] >= 12
    faults = ["overflow", "hiddenCells", "overlaps", "spilled"]
    assert {fault: shown[fault] for fault in faults} == dict.fromkeys(faults, 0)
    assert shown["points"] == 60
    assert 3 <= len(shown["ticks"]) <= 6
    assert all(0 <= float(tick) < 40 for tick in shown["ticks"])


def test_in_a_browser_markup_is_text_and_nothing_is_fetched(browsed):
    shown = browsed[WIDTHS["phone"]]
    assert shown["hover"].startswith(MARKUP)
    assert shown["heading"] == f"What moves y {MARKUP}{LONG}?"
    assert (shown["requests"], shown["images"]) == (0, 0)


def test_methods_start_folded_and_a_waiting_test_is_found_by_name(browsed):
    shown = browsed[WIDTHS["phone"]]
    assert shown["isFolded"]
    assert f"Test {MARKUP}new-249, variant “t”" in shown["found"]


def test_the_page_escapes_names_and_keeps_jargon_for_the_end(page):
    body = page.split("<main>")[1].split("</main>")[0]
    assert "<img" not in body
    assert not re.search(r"\bnan\b|NaN|<NA>|\bNone\b", words(body))
    answers, methods = body.split('id="methods"')
    assert not re.search(JARGON, words(answers))
    assert "tsls" in methods
    assert len(set(re.findall(r"new-\d+", answers))) == 250
    assert re.findall('href="#(analysis-.)"', answers) == re.findall('id="(analysis-.)"', answers)


def test_frames_from_other_engines_give_the_same_page(results, page):
    def loose(value):
        return None if pd.isna(value) else Decimal(value) if isinstance(value, float) else value

    frames = {name: rows.astype(object).map(loose) for name, rows in results.items()}
    assert render_report(frames) == page


def test_tables_from_an_earlier_version_ask_to_be_rebuilt(results):
    with pytest.raises(InputError, match=r"riv_influence has no column weight\. Build them again"):
        render_report(results | {"influence": results["influence"].drop(columns="weight")})


@pytest.mark.parametrize(
    ("grade", "estimate", "lower", "upper", "said"),
    [
        (Grade.SOLID, -0.5, -0.7, -0.3, "falls by about 0.500"),
        (Grade.SOLID, 0.1, -0.1, 0.3, "could go either way"),
        (Grade.ROUGH, -2, -3, -1, "falls by between 1.00 and 3.00"),
        (Grade.ROUGH, -2, np.nan, -1, "falls by at least 1.00"),
        (Grade.ROUGH, 2, np.nan, np.nan, "could go either way"),
        (Grade.DOUBTFUL, 2, 1, 3, "seems to rise by between 1.00 and 3.00"),
        (Grade.UNKNOWN, np.nan, np.nan, np.nan, "cannot be told"),
    ],
)
def test_the_words_claim_no_more_than_the_interval(grade, estimate, lower, upper, said):
    assert Effect(estimate, lower, upper, grade).words == said


def test_drivers_are_ranked_by_impact_and_an_unknown_sign_is_not_ranked():
    """x1 has the larger coefficient, but tests move x2 ten times as far."""
    arms = simulate_arms(3, beta=(-1.0, 0.5, 0.0), strength=(30.0, 3000.0, 30.0))
    said = opening(explain(arms, ["x1", "x2", "x3"]))
    assert "You can trust this answer" in said
    assert re.search(r"1\. x2 .* y rises .* 2\. x1 .* y falls .* x3 No clear effect", said)
    assert "3. x3" not in said
    assert "about as important" not in said
    change, impact = map(
        float, re.search(r"raise it by ([\d.]+).*?about ([\d.]+)\.", said).groups()
    )
    assert change == pytest.approx(np.sqrt(2 * 3000 / 2000), rel=0.15)
    assert impact == pytest.approx(0.5 * change, rel=0.05)


def test_drivers_whose_order_is_open_are_not_numbered():
    said = opening(explain(simulate_arms(3, beta=(0.5, 0.5), strength=10.0), ["x1", "x2"]))
    assert "x1 about as important as x2" in said
    assert not re.search(r"[12]\. x[12] (If|about)", said)


def test_an_impact_is_a_share_of_the_outcomes_level_only_where_it_has_one():
    stats, pairs = simulate_arms(3, beta=(0.5,), strength=300.0)
    stats.loc[stats.metric == "y", "mean"] += 20
    said = opening(explain((stats, pairs)))
    found = re.search(r"rises by about (\S+)\. That is about (\S+)% of its usual level", said)
    assert float(found[2]) == pytest.approx(100 * float(found[1]) / 20, rel=0.05)
    stats["mean"] -= stats.metric.map(stats[stats.arm_id != "t"].groupby("metric")["mean"].mean())
    assert "usual level" not in opening(explain((stats, pairs)))


@pytest.mark.parametrize(
    ("chance", "said"),
    [
        (0.97, "Probably a rise"),
        (0.896, "Probably a rise"),
        (0.78, "Leans toward a rise"),
        (0.4, "Too close to call"),
        (0.09, "Probably a fall"),
    ],
)
def test_a_forecasts_words_follow_the_chance_as_shown(chance, said):
    assert experiments._leaning(chance) == said


@pytest.mark.parametrize(
    ("lower", "upper", "said"),
    [
        (-2, -1, "The score does better than going by y."),
        (1, 2, "The score does worse than going by y."),
        (-1, 1, "The tests cannot tell which rule is better."),
    ],
)
def test_launch_rules_lead_with_the_conclusion(lower, upper, said):
    rules = {"metric": [None, "y"], "gap_ci_lower": [0, lower], "gap_ci_upper": [0, upper]}
    assert uses._best_rule(pd.DataFrame(rules).assign(status="ok")) == said


def test_the_verdict_gives_each_reason_for_doubt():
    names = "differential_attrition", "join_coverage"
    warnings = [(name, None, 0.0, "warn", "") for name in names]
    result = explain(simulate_arms(3, strength=300.0), input_diagnostics=warnings)
    verdict = opening(result).split("The driver")[0]
    assert all(causes.WARNINGS[name].why in verdict for name in names)


def test_checks_that_pass_are_not_a_finding():
    said = opening(explain(simulate_arms(3, beta=(0.0,))))
    assert "No effect on y has been shown" in said
    assert "You can trust" not in said


@pytest.mark.parametrize("has_covariances", [True, False])
@pytest.mark.parametrize("check", ["differential_attrition", "a check of the user's own"])
def test_a_reason_for_doubt_leads_even_where_the_status_hides_it(has_covariances, check):
    stats, pairs = simulate_arms(3, strength=300.0)
    warning = [(check, None, 0.0, "warn", "")]
    said = opening(explain((stats, pairs if has_covariances else None), input_diagnostics=warning))
    assert f"Do not act on this answer yet: {causes.WARNINGS.get(check, causes.OTHER).why}." in said
    assert "seems to rise" in said


def test_a_chain_is_in_doubt_if_an_earlier_step_is():
    stats, _ = simulate_arms(3, strength=300.0)
    warning = [("join_coverage", None, 0.0, "warn", "")]
    first = explain((stats, None), analysis="first", input_diagnostics=warning)
    later = stats.replace({"metric": {"x1": "y", "y": "z"}})
    second = fit(later, None, outcome="z", drivers=["y"], analysis="second")
    said = words(render_report(tables(first, second)))
    assert re.search(r"Effects along a chain .* x1 goes up by \S+ In doubt", said)


def copied(stats, pairs):
    copy = stats[stats.metric == "x1"].assign(metric="x2")
    with_y = pairs.assign(metric_a="x2")
    together = pairs.assign(metric_b="x2", covariance=1.0)
    return pd.concat([stats, copy]), pd.concat([pairs, with_y, together])


def flat(stats, pairs):
    stats.loc[stats.metric == "y", ["mean", "variance"]] = 0.0
    return stats, pairs.assign(covariance=0.0)


def in_step():
    stats, pairs = simulate_arms(3, beta=(0.5, 0.5), strength=(300.0, 0.0))
    stats.loc[stats.metric == "x2", "mean"] += stats["mean"][stats.metric == "x1"].to_numpy()
    # x2 took on x1's noise too.
    stats.loc[stats.metric == "x2", "variance"] = 2.0
    pairs.loc[pairs.metric_b == "x2", "covariance"] = 1.0
    pairs.loc[pairs.metric_a == "x2", "covariance"] *= 2
    return stats, pairs


@pytest.mark.parametrize(
    ("arms", "why"),
    [
        (simulate_arms(3, strength=0.0), "no test has clearly moved x1"),
        (
            (simulate_arms(3, beta=(0.5, 0.5), strength=0.7)[0], None),
            "whether users who are high on one metric",
        ),
        (simulate_arms(3, experiments=1, strength=300.0), "there are too few tests"),
        (copied(*simulate_arms(3)), "the list of drivers repeats itself"),
        (flat(*simulate_arms(3)), "y is the same for everyone"),
        (in_step(), "only ever moved x1 and x2 together"),
        ([t[t.arm_id == "t"] for t in simulate_arms(3)], "no test has usable results"),
    ],
)
def test_no_answer_has_one_root_cause_and_one_thing_to_do(arms, why):
    result = explain(arms, sorted(set(arms[0].metric) - {"y"}))
    said = opening(result)
    assert re.search(f"There is no answer yet: [^.]*{why}", said), said
    assert result._repr_html_().count("<li>") == 1
    assert not re.search(JARGON, said)


def test_every_phrase_that_names_a_root_cause_is_still_in_a_message():
    library = Path(causes.__file__).parents[1]
    files = [library / "estimation.py", *(library / "checks").glob("*.py")]
    source = "".join(file.read_text(encoding="utf-8") for file in files)
    assert [phrase for phrase in causes.NO_ANSWER if phrase not in source] == []


def test_candidates_are_found_grouped_or_cleared():
    stats, pairs = simulate_arms(3, beta=(1.0, 1.0, 0.0), strength=100.0, correlation=0.0)
    stats = pd.concat([stats, stats[stats.metric == "x2"].assign(metric="twin")])
    same = pd.DataFrame({"metric_a": ["x2"], "metric_b": "twin", "correlation": 1.0})
    pairs = pd.concat([pairs, pairs[pairs.metric_a == "x2"].assign(metric_a="twin")])
    pairs = pd.concat([pairs, pairs[pairs.metric_b == "x2"].assign(metric_b="twin")])
    said = opening(fit(stats, pairs, outcome="y", candidates="all", noise_correlations=same))
    assert "Found x1 (over 99%)" in said
    assert re.search("Cannot be told apart (x2 or twin|twin or x2)", said)
    assert "Cleared x3" in said


def test_an_analysis_that_chose_no_driver_is_reported():
    arms = with_waiting(simulate_arms(3, beta=(0.0, 0.0), experiments=42), 2)
    result = fit(*arms, outcome="y", candidates="all")
    assert result.coefficients.empty
    said = words(render_report(tables(result)))
    assert "Which of 2 metrics move y?" in said
    assert "There is no answer yet: the tests do not show that any" in said
    assert "Cleared" not in said
    assert re.search("2 tests with no result for y yet.* new-1 No forecast", said)


def test_tests_with_no_forecast_and_those_set_aside_are_named():
    stats, pairs = with_waiting(simulate_arms(3, strength=30.0), 2)
    stats.loc[stats.eval("experiment_id == 'e7' and arm_id == 't' and metric == 'y'"), "mean"] += 2
    results = tables(explain((stats, pairs)))
    rows = [("young", "immature"), ("young", "one_arm"), ("lopsided", "sample_ratio_mismatch")]
    more = pd.DataFrame(rows, columns=["experiment_id", "reason"])
    more = more.assign(analysis=results["coefficients"].analysis[0], arm_id="t", n_units=5)
    results["exclusions"] = pd.concat([results["exclusions"], more])
    waiting, aside = words(render_report(results)).split("Tests set aside")
    assert "3 tests with no result for y yet" in waiting
    assert "young No forecast" in waiting
    assert "e7 Its effect on y does not fit" in aside
    assert "lopsided Its groups are not the expected sizes" in aside


def section(result, title):
    page = render_report(tables(result))
    return words(re.search(f"<h3>{title}</h3>.*?</table>", page, flags=re.S)[0])


def test_segments_and_drift_are_shown_where_they_differ():
    """The slope is 1 in the older half of the tests, which one team ran, and 0.5 in the rest."""
    halves = [simulate_arms(seed, (beta,), 60, 300.0) for seed, beta in [(3, 1.0), (4, 0.5)]]
    arms = [
        pd.concat([old, new.assign(experiment_id="n" + new.experiment_id)])
        for old, new in zip(*halves, strict=True)
    ]
    tags = pd.DataFrame({"experiment_id": arms[0].experiment_id.unique()})
    tags["team"] = np.repeat(["search", MARKUP], 60)
    tags["started_at"] = pd.date_range("2025-01-01", periods=120)
    result = explain(arms, by=["team"], experiments=tags)
    teams = section(result, "For whom: by team")
    assert "The effect of x1 differs between these groups" in teams
    assert MARKUP in teams
    change, impact = re.search(
        r"search x1 goes up by ([\d.]+) Rises by about (\S+)", teams
    ).groups()
    assert float(impact) == pytest.approx(float(change), rel=0.05)
    assert "Tests from 2025-01-01" in section(result, "Since when")
    assert "recent tests disagree with older ones about x1" in opening(result)


def test_a_decrease_a_scenario_and_a_tests_parts_have_the_right_sign():
    stats, pairs = simulate_arms(3, beta=(0.5,), experiments=60, strength=300.0)
    moved = stats.eval("experiment_id == 'e0' and arm_id == 't'")
    stats.loc[moved, "mean"] = stats["mean"][:2].to_numpy() + np.array([-1.0, -0.5])
    stats["mean"] += 20
    result = explain((stats, pairs), scenarios={"halve": {"x1": "-50%"}})
    assert re.search(
        r"halve x1 by -50% .* Falls by about [45]\..* That is about 2\d% of .* No test has tried"
        r".* \(.2\d% to .2\d%\)",
        section(result, "What if"),
    )
    assert re.search(
        r"e0, variant “t” .0\.500 through x1: .0\.[45]\d* \(.*?\) through other routes: unclear",
        section(result, "What each test did, and how"),
    )
    splits = section(result, "Does it hold over time, and for any change.")
    assert re.search(r"decreases x1 goes down by \S+ Falls", splits)


def test_a_notebook_needs_no_plotly_and_runs_no_script(monkeypatch):
    monkeypatch.setitem(sys.modules, "plotly.offline", None)
    shown = explain(simulate_arms(3), analysis=MARKUP)._repr_html_()
    assert "<script" not in shown and "<img" not in shown
    assert "95% interval" in shown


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
    assert len(read_results(database)["coefficients"]) == 10
    save({name: rows[:0] for name, rows in results.items()}, database, "empty")
    with pytest.raises(InputError, match=r"--schema .*My Marts, empty"):
        read_results(database)
    assert "tables are empty" in render_report(read_results(database, "empty"))


def test_a_half_built_database_is_refused(results, tmp_path):
    database = save({"coefficients": results["coefficients"]}, tmp_path / "r.duckdb", "main")
    with pytest.raises(InputError, match="incomplete"):
        read_results(database)
