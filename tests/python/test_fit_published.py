"""`fit` against published figures and linearmodels."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from linearmodels.iv import IV2SLS, IVLIML

from arm_frames import from_effects, from_units, simulate_units
from regularized_iv import fit


def estimates(result, estimator):
    return result.estimator_comparison.query("estimator == @estimator").estimate.to_numpy(float)


def diagnostic(result, name):
    return result.diagnostics.query("diagnostic == @name")


def peers(units, outcome, drivers):
    fixed = pd.get_dummies(units.experiment_id, dtype=float).add_prefix("e")
    arms = units.drop_duplicates(["experiment_id", "arm_id"])
    extra = arms[arms.duplicated("experiment_id")]
    dummies = pd.DataFrame(
        {
            f"{e} {a}": ((units.experiment_id == e) & (units.arm_id == a)).astype(float)
            for e, a in zip(extra.experiment_id, extra.arm_id, strict=True)
        }
    )
    y, x = units[outcome], units[drivers]
    models = {
        "observational": IV2SLS(y, fixed.join(x), None, None),
        "tsls": IV2SLS(y, fixed, x, dummies),
        "liml": IVLIML(y, fixed, x, dummies),
    }
    return {name: model.fit(cov_type="unadjusted") for name, model in models.items()}


@pytest.mark.parametrize("tiny_arms", [False, True])
def test_moments_give_the_unit_level_estimates(tiny_arms):
    units, drivers = simulate_units(1, beta=(0.5, -1, 2), experiments=15), ["x1", "x2", "x3"]
    if tiny_arms:
        units.loc[0, "arm_id"] = "one unit"
        units.loc[units.experiment_id == "e3", "arm_id"] = "only arm"
    result = fit(*from_units(units, [*drivers, "y"]), outcome="y", drivers=drivers)
    for name, peer in peers(units, "y", drivers).items():
        assert estimates(result, name) == pytest.approx(peer.params[drivers].to_numpy(), abs=1e-8)
    at_one = result.regularization_path.query("estimator == 'l0' and value == 1")
    assert at_one.estimate.to_numpy(float) == pytest.approx(estimates(result, "tsls"), abs=1e-10)


def test_census(shared_data):
    frames = (pd.read_csv(shared_data / f"census/summar{n}.csv") for n in ("ies", "y_covariances"))
    result = fit(*frames, outcome="lwage", drivers="education")
    published = {"observational": 0.0710810458, "tsls": 0.0891154613, "liml": 0.0928764165}
    for name, figure in published.items():
        assert estimates(result, name) == pytest.approx([figure], abs=1e-7)
    assert estimates(result, "jive") == pytest.approx([0.09375], abs=5e-6)
    std_error = result.estimator_comparison.query("estimator == 'tsls'").std_error.item()
    assert std_error == pytest.approx(0.0162120, rel=1e-3)
    assert diagnostic(result, "first_stage_f").value.item() == pytest.approx(4.907069, abs=1e-6)
    assert diagnostic(result, "direct_effects").status.item() == "ok"


def test_star(shared_data):
    assignments, outcomes = (
        duckdb.read_parquet(str(shared_data / f"star/{name}.parquet")).df()
        for name in ("assignments", "outcomes")
    )
    frames = from_units(assignments.merge(outcomes), ["score_k", "score_1"])
    result = fit(*frames, outcome="score_1", drivers="score_k")
    assert estimates(result, "tsls") == pytest.approx([0.509342356], abs=1e-8)
    assert estimates(result, "liml") == pytest.approx([-0.11152584], abs=1e-7)
    assert "direct_effects" in result.coefficients.warnings.item().split(", ")
    assert set(result.estimator_comparison.status) == {"doubtful"}
    assert set(result.exclusions.reason) == {"one_arm"}
    named = fit(*frames, outcome="score_1", drivers="score_k", control_arms="regular").coefficients
    assert (named.status.item(), named.warnings.item()) == ("doubtful", "direct_effects")


def test_lipids(shared_data):
    frames = from_effects(pd.read_csv(shared_data / "lipids/effect_estimates.csv"), correlation=0)
    result = fit(*frames, outcome="chd", drivers=["ldl", "hdl", "tg"])
    assert estimates(result, "tsls") == pytest.approx([1.925, -0.590, 0.723], abs=5e-4)
    assert "observational" not in set(result.estimator_comparison.estimator)
    # The published statistic also uses the studies' sample sizes, which effects do not carry.
    conditional_f = diagnostic(result, "conditional_f").value.to_numpy(float)
    assert conditional_f == pytest.approx([20.3, 12.9, 13.3], rel=0.07)
    alone = fit(*frames, outcome="chd", drivers="ldl", estimators="tsls")
    assert alone.coefficients.estimate.item() == pytest.approx(2.834, abs=5e-4)


@pytest.mark.parametrize(("correlation", "status"), [(0, "ok"), (None, "noise_unknown")])
def test_bmi_interval_holds_the_true_slope(shared_data, correlation, status):
    frames = from_effects(pd.read_csv(shared_data / "bmi/effect_estimates.csv"), correlation)
    result = fit(*frames, outcome="bmi_b", drivers="bmi_a")
    row = result.coefficients.iloc[0]
    assert 0.8 < row.ci_lower < 1 < row.ci_upper < 1.2
    assert row.status == status
    assert estimates(result, "tsls") == pytest.approx([0.927271], abs=1e-6)


def test_asos_runs_without_covariances(shared_data):
    result = fit(pd.read_csv(shared_data / "asos/summaries.csv"), outcome="m4", drivers="m3")
    row = result.coefficients.iloc[0]
    assert (row.status, row.n_experiments) == ("noise_unknown", 75)
    assert np.isfinite([row.ci_lower, row.ci_upper]).all()
    assert estimates(result, "tsls") == pytest.approx([21.9687873], abs=1e-6)
    assert set(result.exclusions.experiment_id) == {"3b4300", "cf1b96", "df31d1"}
    assert set(result.exclusions.reason) == {"missing_variance"}
    assert diagnostic(result, "direct_effects").status.item() == "ok"
    assert diagnostic(result, "direct_effect_size").empty
