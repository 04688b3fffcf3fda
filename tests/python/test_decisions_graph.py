"""riv_causal_graph, against a simulation's truth."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.decisions import chain
from benchmarks.decisions.worlds import measure
from regularized_iv.decisions import causal_graph, cycle_checks
from regularized_iv.warehouse import _with_cycles


@pytest.fixture(scope="module")
def tests():
    """a -> b -> c -> d and a -> c. No test moves `still`."""
    rng = np.random.default_rng(0)
    a, b, c, d = rng.normal(size=(4, 400, 1)) * np.reshape([8, 4, 2, 1], (4, 1, 1))
    b += 0.5 * a
    c += 0.6 * b - 0.8 * a
    effects = np.dstack([a, b, c, d + 2 * c, 0 * a])
    return measure(effects, ["a", "b", "c", "d", "still"], np.full(5, 0.7), rng)


def graph(tests, *analyses, **options):
    """Each analysis is the outcome and then the drivers."""
    fits = [
        tests.fit(analysis=text, outcome=y, drivers=x, estimators=["adaptive"], **options)
        for text in analyses
        for y, *x in [text.split()]
    ]
    return causal_graph(fits).set_index(["cause", "effect"]), fits


def test_a_three_step_chain_is_recovered_and_covered():
    rng = np.random.default_rng(1)
    rows = pd.concat(chain.total_effect(chain.draw(100, 3, 1.5, rng)) for _ in range(100))
    figures = chain.summarize(rows)
    assert figures["mean estimate"] == pytest.approx(figures["truth"], abs=0.02)
    assert figures["coverage"] >= 0.91


def test_parallel_paths_add_up_and_an_edge_keeps_its_own_interval(tests):
    rows, fits = graph(tests, "b a", "c a b", "d c")
    assert rows.edge_effect["a", "c"] == pytest.approx(-0.8, abs=0.08)
    assert np.isnan(rows.edge_effect["a", "d"])
    assert -1.25 < rows.total_ci_lower["a", "d"] < -1 < rows.total_ci_upper["a", "d"] < -0.75
    assert rows.total_ci_lower["a", "b"] == fits[0].coefficients.ci_lower[0]
    reordered = graph(tests, "d c", "c b a", "b a")[0]
    np.testing.assert_allclose(reordered.total_ci_lower, rows.total_ci_lower, rtol=1e-6)


def test_intervals_allow_for_shared_experiments():
    """With b on a and c on b from the same tests, the noise in b cancels in the product."""
    rng = np.random.default_rng(2)
    tests = measure(np.repeat(rng.normal(0, 6, (300, 1, 1)), 3, 2), list("abc"), np.zeros(3), rng)
    rows = graph(tests, "b a", "c b")[0]
    width = rows.total_ci_upper - rows.total_ci_lower
    direct = graph(tests, "c a")[0]
    assert width["a", "c"] < 0.85 * np.hypot(width["a", "b"], width["b", "c"])
    assert width["a", "c"] == pytest.approx(
        (direct.total_ci_upper - direct.total_ci_lower).item(), rel=0.2
    )


def test_two_analyses_of_one_outcome_are_not_counted_twice(tests):
    rows = graph(tests, "b a", "c a", "c a b")[0]
    assert rows.index.is_unique
    assert rows.edge_analysis["a", "c"] == "c a b"
    assert rows.total_effect["a", "c"] == pytest.approx(-0.5, abs=0.06)
    apart = graph(tests, "b a", "c a", "c b")[0]
    assert apart.total_effect["a", "c"] == pytest.approx(-0.5, abs=0.06)


def test_a_cycle_spares_other_paths(tests):
    rows = graph(tests, "b a", "a b", "d c")[0]
    assert rows.status.tolist() == ["cycle", "cycle", "ok"]
    assert rows.total_effect.isna().tolist() == [True, True, False]
    assert rows.edge_effect.notna().all()


def test_a_cycle_reaches_the_warnings_of_the_analyses_on_it(tests):
    links = [("b", ["a"]), ("a", ["b"]), ("d", ["c"])]
    fits = [
        tests.fit(outcome=y, drivers=x, input_diagnostics=cycle_checks((y, x), links))
        for y, x in links
    ]
    assert "cycle among a, b" in fits[0].fit.coefficients.causes[0]
    assert set(fits[0].arm_effects.status) == {"ok"}
    rows = pd.concat(result.coefficients for result in fits)
    assert rows.warnings.tolist() == ["cycle", "cycle", ""]
    assert rows.status.tolist() == ["doubtful", "doubtful", "ok"]


def test_a_path_through_an_unidentified_edge_has_no_total(tests):
    rows = graph(tests, "c a b still", "d c")[0]
    assert rows.status["still", "d"] == "not_identified"
    assert rows.loc[("still", "d"), ["total_effect", "total_ci_lower"]].isna().all()
    assert rows.status["b", "d"] == "ok"


def test_without_covariances_the_total_spans_the_ends_of_its_edges(tests):
    rows = graph(tests, "b a", "c b", known_noise=False)[0]
    ends = rows[["total_ci_lower", "total_ci_upper"]]
    corners = np.outer(ends.loc["a", "b"], ends.loc["b", "c"])
    assert rows.status["a", "c"] == "noise_unknown"
    assert ends.loc["a", "c"].tolist() == pytest.approx([corners.min(), corners.max()])


def with_echo(own_moves, seed=0):
    """`cause` acts on y. `echo` follows it, and tests move it apart by `own_moves`."""
    rng = np.random.default_rng(seed)
    cause, apart = rng.normal(size=(2, 300, 1))
    effects = np.dstack([4 * cause, 4 * cause + own_moves * apart, 2 * cause])
    return measure(effects, ["cause", "echo", "y"], np.full(3, 0.6), rng)


def test_a_joint_fit_that_is_not_ok_still_overrules_an_echo():
    tests, doubt = with_echo(0.8), [("audit", "echo", 1, "warn", "Logged twice.")]
    alone = tests.fit(analysis="alone", drivers=["echo"])
    joint = tests.fit(analysis="joint", input_diagnostics=doubt)
    assert causal_graph([alone]).status.tolist() == ["ok"]
    for results in ([alone, joint], [joint, alone]):
        edge = causal_graph(results).set_index("cause").loc["echo"]
        assert (edge.edge_analysis, edge.status) == ("joint", "doubtful")
        assert edge.total_ci_lower < 0 < edge.total_ci_upper < alone.coefficients.ci_lower[0]


def test_an_edge_that_a_joint_fit_cannot_confirm_is_weak():
    rows, fits = graph(with_echo(0), "y echo", "y cause echo")
    assert fits[0].coefficients.status.tolist() == ["ok"]
    edge = rows.loc["echo", "y"]
    assert (edge.edge_analysis, edge.status, edge.disputed_by) == ("y echo", "weak", "y cause echo")


def test_a_joint_fit_that_agrees_leaves_an_edge_ok():
    tests, doubt = with_echo(3), [("audit", None, 1, "warn", "Logged twice.")]
    results = [tests.fit(drivers=["cause"]), tests.fit(analysis="joint", input_diagnostics=doubt)]
    edge = causal_graph(results).set_index("cause").loc["cause"]
    assert (edge.edge_analysis, edge.status) == ("y", "ok")
    assert pd.isna(edge.disputed_by)


def test_an_echo_that_is_not_chosen_among_candidates_is_doubtful():
    tests = with_echo(2)
    alone = tests.fit(analysis="alone", drivers=["echo"])
    search = tests.fit(analysis="search", drivers=[], candidates="all")
    assert causal_graph([alone]).status.tolist() == ["ok"]
    rows = causal_graph([alone, search]).set_index("cause")
    assert rows.status.to_dict() == {"cause": "ok", "echo": "doubtful"}
    assert rows.disputed_by["echo"] == "search"


def test_a_candidate_that_acts_through_a_chosen_driver_has_no_direct_edge(tests):
    search = tests.fit(outcome="d", drivers=[], candidates=["a", "b", "c"])
    rows = causal_graph([search, *graph(tests, "d b", "c a b")[1]]).set_index(["cause", "effect"])
    assert np.isnan(rows.edge_effect["b", "d"])
    assert rows.total_effect["b", "d"] == pytest.approx(1.2, abs=0.1)


def test_a_chosen_driver_can_close_a_cycle(tests):
    search = tests.fit(outcome="c", drivers=[], candidates=["d"])
    results = _with_cycles([search, *graph(tests, "d c", "b a")[1]])
    assert ["cycle" in result.coefficients.warnings[0] for result in results] == [True, True, False]
    assert [result.coefficients.status[0] for result in results] == ["doubtful", "doubtful", "ok"]
    assert causal_graph(results).status.tolist() == ["ok", "cycle", "cycle"]
