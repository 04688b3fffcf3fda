"""The package's inputs: their flags, and the kind of value in each column."""

from dataclasses import dataclass, field
from typing import Literal

# A key is a label that no row may lack; logs do have gaps, which the package counts. A snapshot
# is a time or a count. A tag, the user's own column in riv_experiments, may be of any kind.
Kind = Literal[
    "label", "key", "unit", "number", "time", "boolean", "snapshot", "tag", "candidate", "unused"
]


@dataclass(frozen=True)
class Input:
    summary: str
    required: dict[str, Kind]
    optional: dict[str, Kind] = field(default_factory=dict)


_ARM: dict[str, Kind] = {"experiment_id": "key", "arm_id": "key"}
_PAIR: dict[str, Kind] = {"metric_a": "key", "metric_b": "key"}

INPUTS = {
    "assignments": Input(
        "who was in which arm",
        {"experiment_id": "label", "arm_id": "label", "unit_id": "unit"},
        {"assigned_at": "time"},
    ),
    "outcomes": Input("a column per metric", {"unit_id": "unit"}, {"experiment_id": "label"}),
    "events": Input(
        "an event log, or with no event, a column per metric",
        {"unit_id": "unit", "occurred_at": "time"},
        {"event": "label", "value": "number"},
    ),
    "summaries": Input(
        "a row per arm and metric",
        {**_ARM, "metric": "key", "n": "number", "mean": "number"},
        {"variance": "number", "std_dev": "number", "std_error": "number", "as_of": "snapshot"},
    ),
    "summary_covariances": Input(
        "to go with the summaries", {**_ARM, **_PAIR, "covariance": "number"}, {"as_of": "snapshot"}
    ),
    "effect_estimates": Input(
        "a row per treated arm and metric",
        {"experiment_id": "key", "metric": "key", "effect": "number", "std_error": "number"},
        {"arm_id": "label", "control_std_error": "number", "as_of": "snapshot"},
    ),
    "experiments": Input(
        "dates, and tags for --where and --by",
        {"experiment_id": "key"},
        {"is_final": "boolean", "started_at": "time", "ended_at": "time"},
    ),
    "arms": Input(
        "controls and planned shares",
        _ARM,
        {"is_control": "boolean", "planned_share": "number", "control_group_id": "label"},
    ),
    "noise_correlations": Input(
        "a file, or the word `independent`", {**_PAIR, "correlation": "number"}
    ),
}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
