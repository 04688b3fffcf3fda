"""Arm summaries and effect estimates, through dbt."""

import numpy as np
import pandas as pd
import pytest

from inputs import (
    ARM,
    analyses,
    analysis,
    assert_moments,
    assert_rows,
    covariances,
    one,
    pick,
    simulate,
    summaries,
    values,
)
from project import FIT, MOMENTS
from regularized_iv import fit

METRICS = ["x", "x2", "y"]
UNITS = simulate(0, sizes=(200, 150, 100))
STATS, PAIRS = summaries(UNITS, METRICS), covariances(UNITS, METRICS)
MAIN = analysis(drivers=["x", "x2"])
EFFECTS = "experiment_id, arm_id, metric, effect, std_error, control_std_error"


def first_row(frame, **changes):
    """The frame with its first row changed."""
    return pd.concat([frame.head(1).assign(**changes), frame.iloc[1:]])


def snapshots(frame, column):
    """Two days' exports, the control repeated. As text, the earlier date sorts last."""
    latest = pd.concat([frame, pick(frame, arm_id="control")]).assign(as_of="2026-1-10")
    return pd.concat([frame.assign(as_of="2026-1-9", **{column: 1.0}), latest])


def test_snapshot_per_day_and_repeated_control_give_the_latest_rows_once(project):
    project.run(
        analyses(MAIN),
        MOMENTS,
        summaries=snapshots(STATS, "mean"),
        summary_covariances=snapshots(PAIRS, "covariance"),
    )
    assert_moments(project, "main", UNITS, METRICS)


@pytest.mark.parametrize(
    ("column", "spread"),
    [("std_dev", STATS["variance"] ** 0.5), ("std_error", (STATS["variance"] / STATS["n"]) ** 0.5)],
)
def test_mapped_standard_deviation_or_error_beats_a_decoy_variance(project, column, spread):
    swapped = PAIRS.rename(columns={"metric_a": "metric_b", "metric_b": "metric_a"})
    project.run(
        analyses(MAIN, riv_columns={"summaries": {column: "spread"}}),
        MOMENTS,
        summaries=STATS.assign(spread=spread, variance=1.0),
        summary_covariances=swapped,
    )
    assert_moments(project, "main", UNITS, METRICS)


FAULTS = {
    "conflicting rows": (pd.concat([STATS, STATS.head(1).assign(mean=0)]), PAIRS),
    "negative variance": (first_row(STATS, variance=-1), PAIRS),
    "NaN or infinity": (first_row(STATS, mean=np.inf), PAIRS),
    "not a count": (first_row(STATS, n=0.5), PAIRS),
    "impossible correlation": (STATS, first_row(PAIRS, covariance=99)),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_faulty_summary_stops_the_build_and_names_the_metric_and_an_experiment(project, fault):
    stats, pairs = FAULTS[fault]
    message = project.error(analyses(MAIN), FIT, summaries=stats, summary_covariances=pairs)
    assert fault in message and "\n" not in message
    assert " x" in message.replace("'", "") and "e0" in message


def test_supplied_correlation_fills_only_the_covariances_that_are_missing(project):
    project.run(
        analyses(MAIN),
        MOMENTS,
        summaries=STATS,
        summary_covariances=pick(PAIRS, experiment_id="e0"),
        noise_correlations=values(
            "metric_a, metric_b, correlation", "'y', 'x', -0.5", "'x2', 'x2', 1"
        ),
    )
    found = project.table("riv_arm_covariances")
    keys = [*ARM, "metric_a", "metric_b"]
    assert_rows(pick(found, source="measured"), pick(PAIRS, experiment_id="e0"), keys)
    spread = UNITS.query("experiment_id != 'e0'").groupby(ARM)[["x", "y"]].std()
    expected = (-0.5 * spread["x"] * spread["y"]).rename("covariance").reset_index()
    assert_rows(pick(found, source="supplied"), expected.assign(metric_a="x", metric_b="y"), keys)


@pytest.mark.parametrize(
    ("row", "expected"),
    [("'y', 'x', 80", "impossible correlation"), ("'y', 'xx', 0.8", "Valid metrics: x, x2, y")],
)
def test_impossible_or_misspelt_noise_correlation_stops_the_build(project, row, expected):
    correlations = values("metric_a, metric_b, correlation", row)
    message = project.error(analyses(), MOMENTS, summaries=STATS, noise_correlations=correlations)
    assert "riv_noise_correlations" in message and expected in message


def renamed(frame, prefix):
    return frame.assign(experiment_id=prefix + frame["experiment_id"])


def split_by_comparison(frame):
    """Each treated arm as an experiment of its own, beside a copy of the control."""
    return pd.concat(renamed(frame[frame["arm_id"] != other], f"split_{other}") for other in "bc")


def on_a_line():
    """Ten arms whose means lie exactly on y = 2 x, with noise of 0.1 in each mean."""
    rows = [
        (f"line_{i}", arm, metric, 100, slope * i * (arm == "b"), 1.0)
        for i in range(1, 6)
        for arm in "ab"
        for metric, slope in [("x", 1), ("y", 2)]
    ]
    stats = pd.DataFrame(rows, columns=STATS.columns)
    stats["mean"] += stats.index // 4
    return stats, stats[ARM].drop_duplicates().assign(metric_a="x", metric_b="y", covariance=0.0)


@pytest.fixture(scope="module")
def exports(new_project):
    """Each analysis reads the experiments whose names start with its own."""
    parts = {
        "e": (STATS, PAIRS),
        "split": (split_by_comparison(STATS), split_by_comparison(PAIRS)),
        "line": on_a_line(),
        "bare": (renamed(STATS, "bare"), PAIRS.head(0)),
        "mislabelled": (
            renamed(STATS, "mislabelled").eval("variance = variance / n"),
            PAIRS.head(0),
        ),
        "running": (renamed(STATS[STATS["metric"] != "y"], "running"), renamed(PAIRS, "running")),
        "grouped": (renamed(STATS.eval("mean = mean + 1"), "grouped"), renamed(PAIRS, "grouped")),
    }
    entries = [
        analysis(
            name,
            "y",
            ["x"] if name == "line" else ["x", "x2"],
            where=f"experiment_id like '{name}%'",
        )
        for name in parts
    ]
    stats, pairs = (pd.concat(frames) for frames in zip(*parts.values(), strict=True))
    project = new_project()
    project.run(
        analyses(*entries),
        FIT,
        summaries=stats,
        summary_covariances=pairs,
        arms="""
            select 'groupede' || i as experiment_id, 'control' as arm_id,
                i // 10 as control_group_id
            from range(30) as t(i)
        """,
    )
    return project


def answer(project, name):
    return pick(project.table("riv_coefficients"), analysis=name).set_index("driver").sort_index()


def test_control_reused_with_identical_moments_counts_once(exports):
    figures = ["estimate", "std_error"]
    np.testing.assert_allclose(
        answer(exports, "split")[figures], answer(exports, "e")[figures], 1e-6
    )


def test_control_group_id_makes_its_experiments_one_cluster(exports):
    checks = pick(exports.result("riv_diagnostics"), diagnostic="shared_controls")
    assert one(checks, analysis="grouped")["value"] == 30
    assert one(checks, analysis="e")["value"] == 0


def test_ten_noisy_arms_on_a_line_keep_standard_errors_as_large_as_sampling_noise(exports):
    noise = np.sqrt(2 * (1 + 2**2) / 100 / np.sum(np.arange(1, 6) ** 2))
    found = pick(exports.result("riv_estimator_comparison"), analysis="line")
    assert (found.query("estimator != 'observational'")["std_error"] > 0.95 * noise).sum() == 5


def test_standard_errors_given_as_standard_deviations_are_called_implausible(exports):
    assert answer(exports, "mislabelled")["warnings"].str.contains("implausible_spread").all()


def test_missing_covariances_give_noise_unknown(exports):
    assert set(answer(exports, "bare")["status"]) == {"noise_unknown"}


def test_analysis_whose_experiments_all_lack_the_outcome_stops_no_other(exports):
    assert set(answer(exports, "running")["status"]) == {"not_identified"}
    left_out = pick(exports.result("riv_exclusions"), analysis="running", reason="missing_outcome")
    assert left_out["n_units"].sum() == len(UNITS)


def test_effects_with_the_controls_standard_error_give_the_summaries_contrasts(project):
    """With equal variances, weights by precision are weights by size."""
    stats = STATS.assign(variance=4.0).eval("std_error = (variance / n) ** 0.5")
    control = pick(stats, arm_id="control").drop(columns="arm_id")
    both = stats.merge(control, on=["experiment_id", "metric"], suffixes=("", "_control"))
    effects = both.assign(
        effect=both["mean"] - both["mean_control"],
        std_error=np.hypot(both["std_error"], both["std_error_control"]),
        control_std_error=both["std_error_control"],
    )
    variables = analyses(MAIN, riv_noise_correlations="independent")
    project.run(variables, FIT, effect_estimates=effects[EFFECTS.split(", ")])

    expected = fit(
        stats, PAIRS.assign(covariance=0.0), outcome="y", drivers=["x", "x2"]
    ).estimator_comparison
    found = project.result("riv_estimator_comparison")
    assert set(found["estimator"]) == set(expected["estimator"]) - {"observational"}
    columns = ["driver", "estimate"]
    assert_rows(
        pick(found, estimator="tsls"), pick(expected, estimator="tsls")[columns], ["driver"]
    )


def test_control_listed_among_the_effects_keeps_its_name_and_its_row_of_riv_arms(project):
    rows = [
        f"'e', {row}"
        for m in "xy"
        for row in (f"'Control', '{m}', 0, 0, 0", f"'b', '{m}', 1, 5, 3")
    ]
    project.run(
        analyses(),
        MOMENTS,
        effect_estimates=values(EFFECTS, *rows),
        arms="select 'e' as experiment_id, 'Control' as arm_id, 'g' as control_group_id",
    )
    found = project.table("riv_arm_stats where metric = 'x' order by mean").fillna(
        {"control_group_id": ""}
    )
    assert found[["arm_id", "is_control", "control_group_id", "variance"]].values.tolist() == [
        ["Control", True, "g", 9],
        ["b", False, "", 16],
    ]


def test_control_std_error_above_the_effects_stops_the_build(project):
    effects = values(EFFECTS, "'e', 'b', 'x', 1, 1, 2", "'e', 'b', 'y', 1, 2, 1")
    message = project.error(analyses(), MOMENTS, effect_estimates=effects)
    assert "control_std_error above std_error" in message and "metric x" in message
