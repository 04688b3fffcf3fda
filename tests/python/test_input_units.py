"""Faults in unit-level tables, through dbt. Most are experiments or analyses of one shared run."""

import numpy as np
import pandas as pd
import pytest
from linearmodels.iv import IV2SLS

from inputs import (
    ARM,
    analyses,
    analysis,
    assert_moments,
    assert_rows,
    experiment,
    one,
    pick,
    simulate,
    unit_tables,
    values,
)
from project import FIT, MOMENTS


def only(*names):
    return f"experiment_id in ({', '.join(map(repr, names))})"


def messy_units():
    units = pd.concat(
        [
            simulate(0, sizes=(50, 40, 30)),
            experiment("tiny_arm", 10_000, control=1000, b=1000, c=1),
            experiment("one_arm", 20_000, b=50),
            experiment("empty_arm", 30_000, control=500, b=500),
            experiment("planned_95_5", 40_000, control=950, b=50),
            experiment("no_plan", 50_000, control=950, b=50),
            experiment("two_arms", 60_000, control=50, b=50),
            experiment("marked", 70_000, control=20, old=20),
        ],
        ignore_index=True,
    )
    is_lost = (units["arm_id"] == "b") & (units["unit_id"] % 3 == 0)
    return units.assign(
        patchy=units["y"].mask(is_lost),
        total=units["x"] + units["x2"],
        constant=0.1,
        cents=100 * units["y"],
        moved=units["z"] + (units["arm_id"] == "b"),
    )


@pytest.fixture(scope="module")
def messy(new_project):
    units = messy_units()
    tables = unit_tables(units)
    second_arm = pick(units, experiment_id="two_arms", arm_id="b").head(2).assign(arm_id="control")
    no_id = pd.DataFrame(
        {"experiment_id": ["e0", None], "arm_id": [None, "b"], "unit_id": [-1, -2]}
    )
    tables["assignments"] = pd.concat([units, units.head(9), second_arm, no_id])[[*ARM, "unit_id"]]
    tables["outcomes"] = pd.concat([tables["outcomes"], tables["outcomes"].head(9)])
    usual, both = "team = 'usual'", ["x", "x2"]
    variables = analyses(
        analysis("all", "y", both),
        analysis("uneven", "y", both, where=f"{usual} or {only('tiny_arm', 'one_arm')}"),
        analysis("dollars", "y", both, where=usual, covariates=["z"]),
        analysis("cents", "cents", both[::-1], where=usual, covariates=["z"]),
        analysis("patchy", "patchy", both, where=usual, covariates=["moved"]),
        analysis("total", "y", [*both, "total"], where=usual),
        analysis("constant", "y", [*both, "constant"], where=usual),
        analysis("unmoved", "y", [*both, "z"], where=usual),
        analysis("two_experiments", "y", [*both, "z"], where=only("no_plan", "planned_95_5")),
        analysis("nothing", "y", both, where="team = 'nobody' -- a comment"),
    )
    project = new_project()
    project.run(
        variables,
        FIT,
        **tables,
        experiments="""
            select 'e' || i as experiment_id, 'usual' as team, {'a': 1} as owner from range(30) t(i)
        """,
        arms=values(
            "experiment_id, arm_id, planned_share, is_control",
            *(f"'empty_arm', '{arm}', 1 / 3, null" for arm in ("control", "b", "c")),
            "'planned_95_5', 'control', 95, null",
            "'planned_95_5', 'b', 5, null",
            "'marked', 'old', null, 1.0",
        ),
    )
    return project


def exclusions(project, name="all", **where):
    rows = pick(project.result("riv_exclusions"), analysis=name, **where)
    return rows.groupby("reason")["n_units"].sum().to_dict()


def check(project, name, diagnostic, **where):
    return one(project.result("riv_diagnostics"), analysis=name, diagnostic=diagnostic, **where)


def answer(project, name):
    return pick(project.table("riv_coefficients"), analysis=name).set_index("driver").sort_index()


def test_unit_in_two_arms_is_left_out_with_a_warning_above_one_percent(messy):
    assert exclusions(messy, experiment_id="two_arms") == {"multiple_arms": 2}
    assert "two_arms" in check(messy, "all", "multiple_arms")["message"]
    assert answer(messy, "all")["warnings"].str.contains("multiple_arms").all()
    assert check(messy, "dollars", "multiple_arms")["status"] == "ok"


def test_repeated_assignments_and_exact_copies_of_outcomes_count_once(messy):
    assert_moments(messy, "dollars", simulate(0, sizes=(50, 40, 30)), ["y", "x", "x2", "z"])


def test_null_metric_gives_one_population_per_analysis_and_an_attrition_warning(messy):
    units = messy_units().query("unit_id < 10_000")
    assert_moments(messy, "patchy", units.dropna(), ["patchy", "x", "x2", "moved"])
    assert exclusions(messy, "patchy")["missing_metric"] == units["patchy"].isna().sum()
    assert check(messy, "patchy", "differential_attrition")["status"] == "warn"
    assert check(messy, "dollars", "differential_attrition")["status"] == "ok"


def test_covariate_that_treatment_moved_warns(messy):
    assert check(messy, "patchy", "covariate_balance")["status"] == "warn"
    assert check(messy, "dollars", "covariate_balance")["status"] == "ok"


def test_arms_of_1000_1000_and_1_and_a_one_arm_experiment_equal_unit_level_2sls(messy):
    units = messy_units().query("unit_id < 30_000")
    fixed = pd.get_dummies(units["experiment_id"], dtype=float)
    treated = units["experiment_id"] + units["arm_id"]
    treated = treated.where((units["arm_id"] != "control") & (units["experiment_id"] != "one_arm"))
    peer = IV2SLS(units["y"], fixed, units[["x", "x2"]], pd.get_dummies(treated, dtype=float)).fit()
    found = pick(messy.result("riv_estimator_comparison"), analysis="uneven", estimator="tsls")
    assert list(found["estimate"]) == pytest.approx(list(peer.params[found["driver"]]), abs=1e-9)
    assert exclusions(messy, experiment_id="one_arm") == {"one_arm": 50}


def test_sample_ratio_mismatch_is_excluded_a_met_plan_kept_and_no_plan_not_tested(messy):
    assert exclusions(messy, experiment_id="empty_arm") == {"sample_ratio_mismatch": 1000}
    assert exclusions(messy, experiment_id="planned_95_5") == {}
    assert exclusions(messy, experiment_id="no_plan") == {}
    assert "empty_arm" in check(messy, "all", "sample_ratio_mismatch")["message"]


def test_marked_control_outranks_the_arm_named_control(messy):
    controls = messy.table("riv_arm_stats where is_control").groupby("experiment_id")["arm_id"]
    assert list(controls.unique()["marked"]) == ["old"]
    assert list(controls.unique()["e0"]) == ["control"]


def test_exclusions_reconcile_with_the_assigned_counts(messy):
    assigned = messy.query("from inputs.assignments").drop_duplicates(["experiment_id", "unit_id"])
    left_out = messy.result("riv_exclusions")
    by_the_fit = only("one_arm", "empty_arm")
    stats = messy.table(f"riv_arm_stats where metric = 'x' and not {by_the_fit}")
    counts = pd.concat([stats.rename(columns={"n": "n_units"}), left_out])
    totals = counts.pivot_table("n_units", "experiment_id", "analysis", "sum")
    assert totals.shape[1] == 10
    assert totals.eq(assigned["experiment_id"].value_counts(), axis=0).all(axis=None)
    assert exclusions(messy)["missing_id"] == 2


def test_drivers_web_app_and_their_total_are_named_as_dependent(messy):
    assert set(answer(messy, "total")["status"]) == {"not_identified"}
    message = check(messy, "total", "collinear_drivers", driver="x")["message"]
    assert "x2" in message and "total" in message


@pytest.mark.parametrize(("name", "driver"), [("constant", "constant"), ("unmoved", "z")])
def test_constant_or_unmoved_driver_is_not_identified_and_spoils_no_other(messy, name, driver):
    found = answer(messy, name)
    assert found.loc[driver, "status"] == "not_identified"
    assert pd.isna(found.loc[driver, "estimate"])
    assert list(found["estimate"][["x", "x2"]]) == pytest.approx([2, -1], abs=0.4)


@pytest.mark.parametrize("name", ["two_experiments", "nothing"])
def test_two_experiments_for_three_drivers_or_an_empty_filter_are_not_identified(messy, name):
    assert set(answer(messy, name)["status"]) == {"not_identified"}
    assert set(answer(messy, "dollars")["status"]) == {"ok"}


def test_dollars_to_cents_and_reordered_drivers_give_the_same_conclusion(messy):
    dollars, cents = answer(messy, "dollars"), answer(messy, "cents")
    figures = ["estimate", "ci_lower", "ci_upper"]
    np.testing.assert_allclose(cents[figures], 100 * dollars[figures], rtol=1e-5)


def test_reordered_rows_and_arm_labels_give_the_same_conclusion(messy, project):
    units = simulate(0, sizes=(50, 40, 30)).sample(frac=1, random_state=0)
    units["arm_id"] = units["arm_id"].map({"control": "CONTROL", "b": "z", "c": "A"})
    entry = analysis("dollars", "y", ["x", "x2"], covariates=["z"])
    project.run(analyses(entry), FIT, **unit_tables(units))
    expected = answer(messy, "dollars")[["estimate", "ci_lower", "ci_upper"]].reset_index()
    assert_rows(project.table("riv_coefficients"), expected, ["driver"], rtol=1e-6)


def with_missing_rows(count):
    tables = unit_tables(simulate(0, experiments=10, sizes=(50, 50)))
    return tables | {"outcomes": tables["outcomes"].iloc[count:]}


def test_over_one_percent_without_an_outcomes_row_stops_with_the_share_and_choices(project):
    message = project.error(analyses(), MOMENTS, **with_missing_rows(11))
    assert "1.1%" in message and "riv_missing_units: zero" in message and "exclude" in message


def test_one_percent_without_an_outcomes_row_is_left_out(project):
    project.run(analyses(), FIT, **with_missing_rows(10))
    assert exclusions(project, "main") == {"no_outcomes_row": 10}
    assert check(project, "main", "outcome_timing")["status"] == "ok"


def test_units_in_several_experiments_warn_that_outcomes_may_predate_assignment(project):
    tables = unit_tables(simulate(0, experiments=4))
    again = tables["assignments"].head(120).assign(experiment_id="later")
    tables["assignments"] = pd.concat([tables["assignments"], again])
    project.run(analyses(), FIT, **tables)
    assert "predate assignment" in check(project, "main", "outcome_timing")["message"]


def test_two_different_outcomes_rows_stop_the_build_and_name_the_units(project):
    tables = unit_tables(simulate(0, experiments=2))
    other = tables["outcomes"].iloc[[17, 123]].assign(y=0)
    tables["outcomes"] = pd.concat([tables["outcomes"], other])
    assert "such as: 123, 17." in project.error(analyses(), MOMENTS, **tables)


@pytest.mark.parametrize("value", ["nan", "-inf"])
def test_nan_or_infinity_stops_the_build_and_names_the_metric_and_an_experiment(project, value):
    message = project.error(
        analyses(riv_metrics={"x": {"cap": 5}}),
        MOMENTS,
        assignments=values("experiment_id, arm_id, unit_id", *(f"'e{i}', 'a', {i}" for i in "01")),
        outcomes=values("unit_id, y, x", "0, 1, 1", f"1, 1, '{value}'::double"),
    )
    assert "NaN or infinity" in message and "metric x, experiment e1" in message


def test_ids_007_and_7_and_past_2_to_the_53_are_never_merged_and_join_across_types(project):
    big = 9007199254740992
    project.run(
        analyses(riv_missing_units="exclude"),
        MOMENTS,
        assignments=values(
            "experiment_id, arm_id, unit_id",
            f"'007', {big}, '7'",
            f"'007', {big}, '007'",
            f"'7', {big}, '{big}'",
            f"'7', {big + 1}, '{big + 1}'",
        ),
        outcomes=values("unit_id, y, x", "7, 1, 0", f"{big}, 2, 0", f"{big + 1}, 3, 0"),
    )
    stats = project.table("riv_arm_stats where metric = 'y' order by mean")
    assert stats[[*ARM, "n", "mean"]].values.tolist() == [
        ["007", str(big), 1, 1],
        ["7", str(big), 1, 2],
        ["7", str(big + 1), 1, 3],
    ]


@pytest.fixture(scope="module")
def awkward(new_project):
    """Every column of ours is mapped, beside a decoy with its default name."""
    project = new_project()
    drivers = ["7d Revenue", "user's clicks", 'a "flag"', "{{ far }}"]
    project.run(
        analyses(
            analysis(
                "it's main", "group", drivers, where="\"order\" = 'it''s' and experiment_id = 1"
            ),
            {"name": "one name", "outcome": "GROUP", "drivers": "7d Revenue"},
            riv_columns={
                "assignments": {"experiment_id": "test", "arm_id": "group", "unit_id": "user_id"},
                "outcomes": {"unit_id": "USER_ID", "experiment_id": None},
                "experiments": {"experiment_id": "test"},
                "arms": {"experiment_id": "test", "arm_id": "group", "is_control": "base"},
            },
        ),
        MOMENTS,
        assignments="""
            select 1 as test, 'user''s clicks'::enum('user''s clicks', 'instructor') as "group",
                i as "USER_ID", 0 as experiment_id, 0 as arm_id, 0 as unit_id, 'x' as assigned_at
            from range(1, 4) as t(i)
        """,
        outcomes="""
            select i as user_id, 0 as unit_id, 0 as experiment_id, (50000 * i)::integer as "group",
                (i / 4)::decimal(4, 2) as "7d Revenue", (i = 1)::tinyint as "user's clicks",
                i > 1 as "a ""flag""\", 1e9 + i as "{{ far }}"
            from range(1, 4) as t(i)
        """,
        experiments="select 1 as test, 0 as experiment_id, 'it''s' as \"order\"",
        arms="""
            select 1 as test, 'user''s clicks' as "group", true as base,
                0 as experiment_id, 0 as arm_id, false as is_control
        """,
    )
    return project.table("riv_arm_stats").set_index(["analysis", "metric"])


def test_integer_decimal_and_boolean_metrics_neither_overflow_nor_divide_as_integers(awkward):
    found = awkward.loc["it's main"].loc[["group", "7d Revenue", "user's clicks", 'a "flag"']]
    assert list(found["mean"]) == pytest.approx([1e5, 0.5, 1 / 3, 2 / 3])
    assert list(found["variance"]) == pytest.approx([2.5e9, 1 / 16, 1 / 3, 1 / 3])


def test_values_near_1e9_have_variance_one(awkward):
    assert awkward.loc["it's main"].loc["{{ far }}", "variance"] == pytest.approx(1, abs=1e-12)


def test_awkward_names_work_and_a_mapped_column_beats_its_decoy_everywhere(awkward):
    arms = awkward[[*ARM, "is_control", "n"]].drop_duplicates()
    assert arms.values.tolist() == [["1", "user's clicks", True, 3]]


def test_one_driver_needs_no_list(awkward):
    assert set(awkward.loc["one name"].index) == {"GROUP", "7d Revenue"}


def test_riv_arms_that_misspells_an_arm_warns(project):
    arms = "select 'e1' as experiment_id, 'Baseline' as arm_id, true as is_control"
    project.run(analyses(), FIT, **unit_tables(simulate(0, experiments=4)), arms=arms)
    assert "data lacks, in e1." in check(project, "main", "listed_arms")["message"]
