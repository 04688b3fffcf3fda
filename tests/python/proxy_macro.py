"""A user's model that calls riv_proxy_score, checked in the same way on every engine."""

import numpy as np
import pandas as pd

TEXT = 'it\'s \\ "a" {{ b }} ${env:HOME} 100% %s `é` -- ;'
MODEL = """
with measured as (select * from {{ var("tests") }})
{{ regularized_iv.riv_proxy_score(
    "measured", NAME, by=["order", "user's arm"], metric="group", effect="The Lift",
    units_per_arm=var("units")
) }}
"""
WEIGHTS = pd.DataFrame(
    [
        (TEXT, "a", 1000, 1.0, 0.5),
        (TEXT, TEXT, 1000, -2.0, 0.5),
        (TEXT, "still", 1000, 0.0, 0.5),
        (TEXT, "a", 4_000_000_000, 3.0, 0.0),
        (TEXT, TEXT, 4_000_000_000, -5.0, 0.0),
        (TEXT, "still", 4_000_000_000, 0.0, 0.0),
        ("estimates", "a", None, 7.0, 0.0),
    ],
    columns=["analysis", "driver", "units_per_arm", "weight", "intercept"],
).astype({"units_per_arm": "Int64"})
BOTH = [("a", 1), (TEXT, 10)]
# Each test's units per arm, its effects, and its score.
TESTS = {
    "tiny": (10, BOTH, -18.5),
    "below the middle": (1_999_999, [*BOTH, ("other", 4)], -18.5),
    "at the middle": (2_000_000, BOTH, -47),
    "of no known size": (None, BOTH, np.nan),
    "lacks a driver": (10, BOTH[:1], np.nan),
    "has a null": (10, [("a", 1), (TEXT, None)], np.nan),
    "has a driver twice": (10, [("a", 1), ("a", 1)], np.nan),
    "has no driver": (10, [("other", 1)], np.nan),
}


def check_scores(project, execute):
    """`execute` runs a statement in the schema of the results."""
    rows = pd.DataFrame(
        [(name, None, n, *row) for name, (n, effects, _) in TESTS.items() for row in effects],
        columns=["order", "user's arm", "n", "group", "The Lift"],
    ).astype({"user's arm": "string", "n": "Int64", "The Lift": "Int64"})
    tests = project.load(tests=rows, weights=WEIGHTS.assign(status="ok"))["riv_tests"]
    execute("create table riv_proxy_weights as select * from inputs.weights")

    def scores(analysis, units):
        project.write("models/scores.sql", MODEL.replace("NAME", repr(analysis)))
        variables = {"tests": tests, "units": units}
        (run,) = project.dbt("run", "--select", "scores", variables=variables)
        assert run.node.depends_on.nodes == ["model.regularized_iv.riv_proxy_weights"]
        return project.table("scores").set_index("order")["proxy_score"].astype(float)

    expected = [score for *_, score in TESTS.values()]
    np.testing.assert_array_equal(scores(TEXT, "n")[list(TESTS)], expected)
    assert scores("estimates", False)["tiny"] == 7
