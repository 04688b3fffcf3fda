"""The checks `drift` and `curvature`."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.segments.simulate import World, fitted

HALVING = World(slopes=(0.5, 0.2), recent=(1 / 3, 0.5))


def warned(result):
    found = result.diagnostics.query("status == 'warn' and diagnostic in ('drift', 'curvature')")
    return list(zip(found.diagnostic, found.driver, strict=True))


def slopes(result, by):
    return result.segment_coefficients.query("segment_by == @by and driver == 'x1'")


def test_drift_casts_doubt_on_its_own_driver_and_on_no_measured_effect():
    result = fitted(HALVING, 0)
    assert warned(result) == [("drift", "x1")]
    assert list(result.coefficients.status) == ["doubtful", "ok"]
    assert set(result.arm_effects.status) == {"ok"}
    rows = slopes(result, "drift")
    assert list(rows.segment)[-1] == "2025-02-04 to 2025-08-22"
    np.testing.assert_allclose(rows.estimate, [0.5, 0.5, 0.25], atol=0.07)


def test_drift_is_found_where_the_recent_experiments_are_set_aside():
    result = fitted(World(300, slopes=(8.0,), f=100, recent=(0.1, 0.3)), 0)
    assert result.fit.is_set_aside.sum() > 20
    assert warned(result) == [("drift", "x1")]


def test_with_no_dates_there_is_no_drift_check():
    result = fitted(HALVING, 0, experiments=None)
    assert "drift" not in {*result.diagnostics.diagnostic, *result.segment_coefficients.segment_by}


def test_a_slight_drift_is_only_noted():
    result = fitted(World(slopes=(3.0,), f=100, recent=(1 / 3, 0.95)), 0)
    assert result.diagnostics.set_index("diagnostic").status["drift"] == "info"


@pytest.mark.parametrize(
    ("change", "by", "first", "last"),
    [
        ({"at_top_level": 0.5}, "curvature_level", 0.92, 0.58),
        ({"for_increases": 0.5}, "curvature_sign", 1, 0.5),
        ({"saturation": 3}, "curvature_size", 0.95, 0.75),
    ],
)
def test_curvature_is_found(change, by, first, last):
    result = fitted(World(slopes=(1.0,), **change), 0)
    assert warned(result) == [("curvature", "x1")]
    rows = slopes(result, by)
    assert (rows.p_difference < 0.003).all()
    np.testing.assert_allclose(rows.estimate.iloc[[0, -1]], [first, last], atol=0.12)


def test_weak_tests_that_all_lift_the_driver_raise_no_alarm():
    """Splitting them by their measured effects, or by the control's level, would."""
    world, p_values = World(1000, f=1.5, lift=0.5), []
    for seed in range(30):
        rows = fitted(replace(world, direct=seed % 2), seed).segment_coefficients
        p_values += list(rows.drop_duplicates("segment_by").p_difference)
    assert len(p_values) == 4 * 30
    assert np.mean(np.array(p_values) < 0.05) < 0.09
    assert 0.4 < np.mean(p_values) < 0.65
