"""The columns of every result table, and their types."""

import numpy as np
import pandas as pd

_COEFFICIENTS = [
    "analysis",
    "outcome",
    "driver",
    "estimator",
    "estimate",
    "std_error",
    "ci_lower",
    "ci_upper",
    "p_value",
    "status",
    "warnings",
    "n_experiments",
    "confidence_level",
    "fitted_at",
]

TABLES: dict[str, list[str]] = {
    "coefficients": _COEFFICIENTS,
    "estimator_comparison": _COEFFICIENTS,
    "driver_ranking": [
        "analysis",
        "outcome",
        "driver",
        "rank",
        "probability",
        "group_id",
        "group_probability",
        "is_chosen",
        "estimate",
        "control_mean",
        "typical_change",
        "typical_impact",
        "outcome_mean",
    ],
    "segment_coefficients": [
        "analysis",
        "segment_by",
        "segment",
        "driver",
        "estimate",
        "ci_lower",
        "ci_upper",
        "status",
        "p_difference",
        "own_estimate",
        "n_experiments",
        "rank",
    ],
    "diagnostics": ["analysis", "diagnostic", "driver", "value", "status", "message"],
    "regularization_path": [
        "analysis",
        "estimator",
        "hyperparameter",
        "value",
        "weight",
        "cv_loss",
        "driver",
        "estimate",
        "is_selected",
    ],
    "exclusions": ["analysis", "experiment_id", "arm_id", "reason", "n_units"],
    "influence": [
        "analysis",
        "experiment_id",
        "driver",
        "estimate_without",
        "shift_in_std_errors",
        "weight",
    ],
    "arm_effects": [
        "analysis",
        "experiment_id",
        "arm_id",
        "control_arm_id",
        "metric",
        "is_outcome",
        "effect",
        "std_error",
        "shrunk_effect",
        "status",
    ],
    "effect_covariance": ["analysis", "metric_a", "metric_b", "observed", "noise", "corrected"],
    "predictions": [
        "analysis",
        "experiment_id",
        "arm_id",
        "control_arm_id",
        "predicted_effect",
        "ci_lower",
        "ci_upper",
        "prob_positive",
        "prob_best",
        "is_extrapolation",
        "observed_effect",
        "observed_std_error",
        "status",
    ],
    "backtest": [
        "analysis",
        "method",
        "measure",
        "value",
        "std_error",
        "value_min",
        "value_max",
        "n_experiments",
    ],
    "scenario_effects": [
        "analysis",
        "scenario",
        "predicted_effect",
        "ci_lower",
        "ci_upper",
        "is_extrapolation",
        "status",
        "message",
        "changes",
        "via",
        "outcome_mean",
        "relative_effect",
    ],
    "arm_contributions": [
        "analysis",
        "experiment_id",
        "arm_id",
        "driver",
        "contribution",
        "ci_lower",
        "ci_upper",
        "net_effect",
        "net_ci_lower",
        "net_ci_upper",
        "status",
    ],
    "next_experiments": [
        "analysis",
        "driver",
        "typical_change",
        "variance_reduction",
        "priority",
        "status",
        "separates_from",
        "tests_to_halve",
    ],
    "proxy_weights": ["analysis", "driver", "units_per_arm", "weight", "intercept", "status"],
    "policy_comparison": [
        "analysis",
        "policy",
        "metric",
        "gain",
        "std_error",
        "gap_to_proxy",
        "gap_ci_lower",
        "gap_ci_upper",
        "gain_at_any_rise",
        "n_experiments",
        "status",
    ],
    "causal_graph": [
        "cause",
        "effect",
        "edge_analysis",
        "edge_effect",
        "total_effect",
        "total_ci_lower",
        "total_ci_upper",
        "status",
        "disputed_by",
    ],
}

_TEXT_COLUMNS = {
    "analysis",
    "cause",
    "changes",
    "diagnostic",
    "disputed_by",
    "driver",
    "edge_analysis",
    "estimator",
    "hyperparameter",
    "measure",
    "message",
    "method",
    "metric",
    "metric_a",
    "metric_b",
    "outcome",
    "policy",
    "reason",
    "scenario",
    "segment",
    "segment_by",
    "separates_from",
    "status",
    "via",
    "warnings",
}
_INTEGER_COLUMNS = {"group_id", "priority", "rank", "tests_to_halve", "units_per_arm"}


def dtype(table: str, column: str) -> str:
    """The pandas type of a column. Its name decides, but for the graph's `effect`, a metric."""
    if column.startswith("n_") or column in _INTEGER_COLUMNS:
        return "Int64"
    if column in _TEXT_COLUMNS or column.endswith("_id"):
        return "string"
    if (table, column) == ("causal_graph", "effect"):
        return "string"
    if column.startswith("is_"):
        return "boolean"
    return "datetime64[us]" if column.endswith("_at") else "Float64"


def shape(name: str, frame: pd.DataFrame) -> pd.DataFrame:
    """The table's columns in order, with nullable types and NULL for NaN and infinity."""
    if frame.empty:
        frame = pd.DataFrame(columns=TABLES[name])
    return pd.DataFrame({key: _typed(frame[key], dtype(name, key)) for key in TABLES[name]})


def _typed(column: pd.Series, kind: str) -> pd.api.extensions.ExtensionArray:
    if kind == "Float64":
        numbers = column.to_numpy(dtype=float, na_value=np.nan)
        return pd.arrays.FloatingArray(numbers, ~np.isfinite(numbers))
    return column.astype(pd.api.types.pandas_dtype(kind)).array
