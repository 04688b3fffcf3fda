"""A dbt project's settings, as stg_riv__settings checked and stored them."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple, Self


class EventSpan(NamedTuple):
    """The rows of an event metric in the log. Times are microseconds since 1970."""

    first_at: int
    last_at: int
    n_rows: int


@dataclass(frozen=True)
class EventMetric:
    name: str
    window_days: tuple[float, float]
    span: EventSpan


@dataclass(frozen=True)
class Analysis:
    name: str
    outcome: str
    drivers: list[str]
    candidates: list[str]
    covariates: list[str]
    compare_to: list[str]
    by: list[str]
    bucketed: list[str]  # the candidates and those of `compare_to` that have no other role
    l0_loss: str
    scenarios: dict[str, dict[str, float | str]]
    has_columns: bool  # whether any of its metrics comes from a column, not from events
    events: list[EventMetric]  # behind the outcome and the drivers

    @property
    def metrics(self) -> list[str]:
        return [self.outcome, *self.drivers, *self.covariates]


@dataclass(frozen=True)
class Project:
    analyses: list[Analysis]
    inputs: frozenset[str]  # the input vars that are set, without `riv_`
    confidence_level: float
    control_arms: list[str] | None
    fills_zeros: bool
    is_noise_independent: bool
    complete_through: int
    is_trial: bool  # built under --sample or --empty

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = json.loads(text)
        return cls(
            analyses=[_analysis(entry, stored["metrics"]) for entry in stored["analyses"]],
            inputs=frozenset(stored["inputs"]),
            confidence_level=stored["confidence_level"],
            control_arms=stored["control_arms"],
            fills_zeros=stored["missing_units"] == "zero",
            is_noise_independent=stored["is_noise_independent"],
            complete_through=stored["complete_through"],
            is_trial=stored["is_trial"],
        )


def _analysis(entry: dict[str, Any], metrics: dict[str, dict[str, Any]]) -> Analysis:
    def parts(names: list[str]) -> dict[str, dict[str, Any]]:
        return {part: metrics[part] for name in names for part in entry["bases"][name]}

    return Analysis(
        name=entry["name"],
        outcome=entry["outcome"],
        drivers=entry["drivers"],
        candidates=entry["candidates"],
        covariates=entry["covariates"],
        compare_to=entry["compare_to"],
        by=entry["by"],
        bucketed=entry["bucketed"],
        l0_loss=entry["l0_loss"],
        scenarios=entry["scenarios"],
        has_columns=any("column" in metric for metric in parts(list(entry["bases"])).values()),
        events=[
            EventMetric(name, tuple(metric["window"]), EventSpan(*metric["span"]))
            for name, metric in parts([entry["outcome"], *entry["drivers"]]).items()
            if "window" in metric
        ],
    )
