"""Public data through dbt, against published figures and linearmodels."""

import numpy as np
import pandas as pd
import pytest
from linearmodels.iv import IV2SLS, IVLIML

from inputs import analyses, analysis, assert_rows, one, pick
from project import FIT


def run(project, folder, variables, *names):
    """Each name is a file in the folder, and without its suffix an input."""
    inputs = {name.split(".")[0]: f"from '{folder / name}'" for name in names}
    project.run(variables, FIT, **inputs)
    return project.result("riv_estimator_comparison")


UNIT_FILES = "assignments.parquet", "outcomes.parquet"
WAGES = analyses(analysis("wages", "lwage", ["education"]))


@pytest.fixture(scope="module")
def census(new_project, shared_data):
    return run(new_project(), shared_data / "census", WAGES, *UNIT_FILES)


@pytest.mark.parametrize(
    ("estimator", "published"),
    [("observational", 0.0710810458), ("tsls", 0.0891154613), ("liml", 0.0928764165)],
)
def test_census_gives_the_published_figures(census, estimator, published):
    assert one(census, estimator=estimator)["estimate"] == pytest.approx(published, abs=1e-9)


def test_census_summaries_give_the_same_coefficients_as_its_units(census, project, shared_data):
    found = run(project, shared_data / "census", WAGES, "summaries.csv", "summary_covariances.csv")
    assert_rows(found, census[["estimator", "estimate", "std_error"]], ["estimator"], rtol=1e-9)


def test_star_agrees_with_linearmodels_and_shows_direct_effects(project, shared_data):
    variables = analyses(analysis("scores", "score_1", ["score_k"]), riv_missing_units="exclude")
    found = run(project, shared_data / "star", variables, *UNIT_FILES)

    pupils = project.query(
        "from inputs.assignments natural join inputs.outcomes where score_1 + score_k is not null"
    )
    schools = pd.get_dummies(pupils["experiment_id"].astype(str), dtype=float)
    classes = pupils["experiment_id"].astype(str) + pupils["arm_id"]
    is_first = classes == classes.groupby(pupils["experiment_id"]).transform("min")
    instruments = pd.get_dummies(classes.mask(is_first), dtype=float)
    for name, peer in {"tsls": IV2SLS, "liml": IVLIML}.items():
        expected = peer(pupils["score_1"], schools, pupils["score_k"], instruments).fit().params
        assert one(found, estimator=name)["estimate"] == pytest.approx(
            expected["score_k"], abs=1e-8
        )
    assert "direct_effects" in one(found, estimator="adaptive")["warnings"]


def test_lipids_give_the_published_tsls_figures(project, shared_data):
    entries = analysis("all", "chd", ["ldl", "hdl", "tg"]), analysis("alone", "chd", ["ldl"])
    variables = analyses(*entries, riv_noise_correlations="independent")
    found = run(project, shared_data / "lipids", variables, "effect_estimates.csv")
    tsls = pick(found, estimator="tsls").set_index(["analysis", "driver"])["estimate"]
    assert tsls["all"].to_dict() == pytest.approx(
        {"ldl": 1.925, "hdl": -0.590, "tg": 0.723}, abs=5e-4
    )
    assert tsls["alone", "ldl"] == pytest.approx(2.834, abs=5e-4)


def test_bmi_interval_holds_the_true_slope_of_one(project, shared_data):
    variables = analyses(analysis("bmi", "bmi_b", ["bmi_a"]), riv_noise_correlations="independent")
    found = run(project, shared_data / "bmi", variables, "effect_estimates.csv")
    default = one(found, estimator="adaptive")
    assert 0.9 < default["ci_lower"] < 1 < default["ci_upper"] < 1.1
    assert one(found, estimator="tsls")["estimate"] == pytest.approx(0.927271, abs=1e-6)


def test_asos_runs_as_it_is_and_lists_its_three_incomplete_tests(project, shared_data):
    found = run(
        project, shared_data / "asos", analyses(analysis("m4", "m4", ["m3"])), "summaries.csv"
    )
    default = one(found, estimator="adaptive")
    assert default["status"] == "noise_unknown"
    assert np.isfinite([default["ci_lower"], default["ci_upper"]]).all()
    assert one(found, estimator="tsls")["estimate"] == pytest.approx(21.9687873, abs=1e-6)
    incomplete = project.query(
        "select distinct experiment_id from inputs.summaries where variance is null"
    )
    left_out = project.result("riv_exclusions")
    assert len(incomplete) == 3
    assert set(left_out["experiment_id"]) == set(incomplete["experiment_id"])
