"""Every query in docs/bi-queries.md, run on the result tables of a simulated team."""

import re
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

from benchmarks.decisions.worlds import World
from benchmarks.selection import simulate as wide
from regularized_iv import fit
from regularized_iv.decisions import causal_graph
from regularized_iv.tables import TABLES, shape

PAGE = (Path(__file__).resolve().parents[2] / "docs" / "bi-queries.md").read_text()
QUERIES = dict(re.findall(r"^## ([^\n]+).*?```sql\n(.*?)```", PAGE, re.MULTILINE | re.DOTALL))


@pytest.fixture(scope="module")
def warehouse():
    """x1 -> x2 -> y, in tests of which some are recent and one had a surprise."""
    rng, world = np.random.default_rng(0), World(tests=200, slopes=(0, -0.5), treated_arms=2)
    moved = 4 * world.driver_effects(rng)
    moved[..., 1] += moved[..., 0]
    tests = world.run(moved, rng, "past") + world.run(moved[:20], rng, "new").without_outcome()
    tests += World(tests=1, slopes=world.slopes, common_direct=15).draw(rng, "surprise")
    results = [
        tests.fit(drivers=["x2"], scenarios={"less": {"x2": -0.05}}),
        tests.fit(drivers=["x1"], outcome="x2"),
    ]
    with duckdb.connect() as connection:
        for name in TABLES:
            if name == "causal_graph":
                rows = causal_graph(results)
            else:
                rows = pd.concat(getattr(result, name) for result in results)
            connection.from_df(shape(name, rows)).create(f"riv_{name}")
        yield connection


def test_every_block_is_found():
    assert len(QUERIES) == PAGE.count("```sql")


@pytest.mark.parametrize("question", QUERIES)
def test_query_gives_rows(warehouse, question):
    assert warehouse.sql(QUERIES[question]).fetchall()


def test_traffic_shares_add_up_to_one(warehouse):
    shares = warehouse.sql(QUERIES["How should a bandit split its traffic?"]).df()
    assert shares.traffic_share.min() > -1e-12
    np.testing.assert_allclose(shares.groupby(["analysis", "experiment_id"]).traffic_share.sum(), 1)


def test_the_surprise_heads_the_unexplained_results(warehouse):
    rows = warehouse.sql(QUERIES["Which results do the drivers fail to explain?"]).df()
    assert rows[rows.analysis == "y"].experiment_id.iloc[0] == "surprise0"


@pytest.mark.parametrize("seed", range(3))
def test_an_estimator_with_wild_slopes_does_not_lead_the_backtest(seed):
    archive = wide.simulate(wide.World(33, 300, 5, echo_pushed=0), seed)
    given = {"drivers": archive.metrics[:-1], "noise_correlations": archive.correlations()}
    scores = fit(archive.stats(), outcome=wide.OUTCOME, **given).backtest
    query = QUERIES["Do the predictions beat the alternatives?"]
    rows = duckdb.from_df(scores).query("riv_backtest", query).df().set_index("method")
    assert rows.std_error["liml"] > 5 * rows.std_error["adaptive"]
    assert rows.index[0] != "liml"
    assert rows.squared_error["liml"] > rows.squared_error["adaptive"]
