"""What `fit` accepts, refuses and leaves out."""

import numpy as np
import pandas as pd
import pytest

from arm_frames import ARM, from_units, simulate_arms, simulate_units
from regularized_iv import InputError, fit
from regularized_iv.tables import TABLES

STATS, PAIRS = simulate_arms(0, beta=(0.5, -1), experiments=30)
SETTINGS = {"outcome": "y", "drivers": ["x1", "x2"]}
FIGURES = ["estimate", "std_error", "ci_lower", "ci_upper", "p_value"]


def figures(stats, pairs, **settings):
    comparison = fit(stats, pairs, **SETTINGS | settings).estimator_comparison
    return comparison[FIGURES].to_numpy(float, na_value=np.nan)


def changed(frame, where, **values):
    is_target = frame.eval(f"experiment_id == 'e7' and arm_id == 't' and {where}")
    return frame.assign(**{key: frame[key].mask(is_target, value) for key, value in values.items()})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"drivers": ["x1", "xx"]}, "'xx'.*x1, x2, y"),
        ({"drivers": ["x1", "y"]}, "'y' is listed as the outcome and again as a driver"),
        ({"covariates": "x2"}, "'x2' is listed as a driver and again as a covariate"),
        ({"drivers": []}, "lists 0 metrics"),
        ({"drivers": [f"x{j}" for j in range(500)]}, "500 metrics.*1 to 64"),
        ({"estimators": ["2sls"]}, "'2sls'.*tsls"),
        ({"l0_loss": "mse"}, "'mse'.*split_arm"),
        ({"confidence_level": 95}, "95.*0.95"),
        ({"scenarios": {"s": {"y": 1}}}, "scenario 's'.*x1, x2"),
        ({"scenarios": {"s": {"x1": "up"}}}, "'up'.*finite number"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        fit(STATS, PAIRS, **SETTINGS | settings)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"mean": np.nan}, "NaN or infinite"),
        ({"mean": np.inf}, "NaN or infinite"),
        ({"variance": np.inf}, "infinite variance"),
        ({"variance": -1}, "negative variance"),
        ({"n": -5}, "impossible n"),
        ({"n": np.nan}, "no n"),
    ],
)
def test_bad_statistics_name_the_metric_and_experiment(values, message):
    with pytest.raises(InputError, match=f"'x2' in experiment 'e7'.*{message}"):
        fit(changed(STATS, "metric == 'x2'", **values), PAIRS, **SETTINGS)


@pytest.mark.parametrize(
    ("where", "covariance", "message"),
    [
        ("metric_a == 'x2'", 1.2, "'x2' and 'y' in experiment 'e7'.*impossible correlation"),
        ("metric_a == 'x2'", np.inf, "'x2' and 'y' in experiment 'e7'.*infinite"),
        ("metric_b == 'x2'", -0.9, "'x1', 'x2', 'y' in experiment 'e7'.*impossible together"),
    ],
)
def test_bad_covariances_name_the_metrics_and_experiment(where, covariance, message):
    with pytest.raises(InputError, match=message):
        fit(STATS, changed(PAIRS, where, covariance=covariance), **SETTINGS)


def test_conflicting_rows_are_refused():
    with pytest.raises(InputError, match=r"'y' in experiment 'e7'.*conflicting"):
        fit(pd.concat([STATS, changed(STATS, "metric == 'y'", mean=3)]), PAIRS, **SETTINGS)
    mirrored = changed(PAIRS, "metric_a == 'x2'", covariance=0.1).rename(
        columns={"metric_a": "metric_b", "metric_b": "metric_a"}
    )
    with pytest.raises(InputError, match=r"'x2' and 'y' in experiment 'e7'.*conflicting"):
        fit(STATS, pd.concat([PAIRS, mirrored]), **SETTINGS)


@pytest.mark.parametrize(
    ("stats", "message"),
    [
        (STATS.drop(columns="variance"), "no column variance"),
        (STATS.assign(experiment_id=1.0), "floating-point"),
        (STATS.assign(arm_id=None), "arm_id is empty"),
        (STATS.assign(mean="high"), "mean must hold numbers"),
        (pd.concat([STATS.assign(analysis="a"), STATS.assign(analysis="b")]), "several analyses"),
    ],
)
def test_malformed_frames_are_refused(stats, message):
    with pytest.raises(InputError, match=message):
        fit(stats, PAIRS, **SETTINGS)


@pytest.mark.parametrize(
    ("arms_each", "message"),
    [(300_000, "arm_id has 300,000 values in experiment '0'"), (2, "experiment_id.*300,000 arms")],
)
def test_unit_ids_taken_for_arms_or_experiments_are_refused(arms_each, message):
    unit = np.arange(300_000)
    stats = pd.DataFrame({"experiment_id": unit // arms_each, "arm_id": unit % arms_each})
    with pytest.raises(InputError, match=message):
        fit(stats.assign(metric="y", n=1, mean=0.0, variance=0.0), **SETTINGS)


def test_a_misspelt_analysis_is_refused():
    with pytest.raises(InputError, match=r"analysis 'retension'.*Choose from: retention"):
        fit(STATS.assign(analysis="retention"), PAIRS, analysis="retension", **SETTINGS)


def test_equivalent_frames_give_one_result():
    mirrored = PAIRS.rename(columns={"metric_a": "metric_b", "metric_b": "metric_a"})
    other = [frame.assign(analysis="other") for frame in (STATS.assign(mean=0), PAIRS[:9])]
    text = dict.fromkeys([*ARM, "metric_a", "metric_b"], "category")
    variants = [
        (pd.concat([STATS, STATS]), pd.concat([PAIRS, mirrored])),
        (STATS.convert_dtypes(), mirrored.astype(text)),
        (STATS.assign(is_control=STATS.arm_id == "control").astype(object), PAIRS),
        (
            pd.concat([other[0], STATS.assign(analysis="a")]),
            pd.concat([PAIRS.assign(analysis="a"), other[1].assign(covariance=9)]),
        ),
    ]
    expected = figures(STATS, PAIRS)
    for stats, pairs in variants:
        np.testing.assert_allclose(figures(stats, pairs, analysis="a"), expected, rtol=1e-9)


def test_ids_are_joined_as_text_and_never_merged():
    big = {f"e{i}": 2**53 + i for i in range(30)}
    stats, pairs = (f.assign(experiment_id=f.experiment_id.map(big)) for f in (STATS, PAIRS))
    row = fit(stats, pairs.astype({"experiment_id": str}), **SETTINGS).coefficients.iloc[0]
    assert (row.n_experiments, row.status) == (30, "ok")
    padded = (frame.replace({"e1": "007", "e2": "7"}) for frame in (STATS, PAIRS))
    assert {"007", "7"} < set(fit(*padded, **SETTINGS).influence.experiment_id)


def test_incomplete_arms_are_listed_and_left_out():
    gone = "experiment_id == 'e1' and metric == 'y' or experiment_id == 'e2' and metric == 'x1'"
    stats = changed(STATS, "metric == 'x2'", variance=np.nan).query(f"not ({gone})")
    exclusions = fit(stats, PAIRS, **SETTINGS).exclusions
    assert exclusions[[*ARM, "reason", "n_units"]].to_numpy().tolist() == [
        ["e1", "control", "missing_outcome", 2000],
        ["e1", "t", "missing_outcome", 2000],
        ["e2", "control", "missing_driver", 2000],
        ["e2", "t", "missing_driver", 2000],
        ["e7", "control", "one_arm", 2000],
        ["e7", "t", "missing_variance", 2000],
    ]
    rest = STATS.query("experiment_id not in ['e1', 'e2', 'e7']")
    some = {"estimators": ["tsls", "jive"]}
    np.testing.assert_allclose(figures(stats, PAIRS, **some), figures(rest, PAIRS, **some), 1e-3)


def test_a_metric_with_fewer_units_keeps_its_standard_error():
    stats = STATS.assign(n=np.where(STATS.metric == "y", 500, 2000))
    result = fit(stats, PAIRS, **SETTINGS)
    assert result.fit.contrasts.noise_variances()[0] == pytest.approx([1e-3, 1e-3, 4e-3])
    assert "unequal_counts" in result.coefficients.warnings[0]


@pytest.mark.parametrize("stats", [pd.DataFrame(), STATS[:0], STATS[:3], STATS.assign(n=1)])
def test_nothing_to_fit_gives_typed_tables(stats):
    empty, full = fit(stats, PAIRS, **SETTINGS), fit(STATS, PAIRS, **SETTINGS)
    assert set(empty.estimator_comparison.status) == {"not_identified"}
    assert empty.coefficients[FIGURES].isna().all(axis=None)
    for name in ("coefficients", "diagnostics", "regularization_path", "exclusions", "influence"):
        assert list(getattr(empty, name).columns) == TABLES[name]
        assert getattr(empty, name).dtypes.equals(getattr(full, name).dtypes)


def test_covariate_adjustment_equals_that_of_the_rows():
    units, metrics = simulate_units(2), ["x1", "x2", "y"]
    within = units[[*metrics, "before"]] - units.groupby(ARM).transform("mean")
    theta = within.cov()["before"][metrics] / within["before"].var()
    adjusted = units.assign(**{m: units[m] - theta[m] * units["before"] for m in metrics})
    frames = from_units(units, [*metrics, "before"])
    with_covariate = figures(*frames, covariates="before")
    np.testing.assert_allclose(with_covariate, figures(*from_units(adjusted, metrics)), 1e-6)
    error_ratio = with_covariate[:, 1] / figures(*frames)[:, 1]
    assert error_ratio[:2].max() < 1
    assert np.median(error_ratio) < 0.8


def test_a_covariate_without_covariances_is_not_used_and_says_so():
    stats, pairs = from_units(simulate_units(2), ["x1", "x2", "y", "before"])
    pairs = pairs.query("metric_a != 'before' and metric_b != 'before'")
    result = fit(stats, pairs, covariates="before", **SETTINGS)
    assert result.diagnostics.message.str.contains("no covariate was used").any()
    np.testing.assert_allclose(figures(stats, pairs, covariates="before"), figures(stats, pairs))


def test_driver_stats_replace_their_experiments():
    fuller = STATS.query("experiment_id in ['e1', 'e2'] and metric != 'y'").assign(n=9000)
    stats = STATS.query("experiment_id != 'e2' and not (experiment_id == 'e3' and metric == 'y')")
    arms = fit(stats, PAIRS, driver_stats=fuller, **SETTINGS)._read_drivers()
    assert len(arms.n) == 60
    assert set(arms.experiment_id[arms.n == 9000]) == {"e1", "e2"}
    assert set(arms.experiment_id[arms.unknown.any(axis=(1, 2))]) == {"e1", "e2"}
