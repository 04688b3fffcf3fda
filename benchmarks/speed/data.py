"""Warehouses to time, simulated in SQL from hashes so that every run sees the same rows."""

from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import duckdb


@dataclass(frozen=True)
class Warehouse:
    assignments: int
    units: int
    experiments: int = 1000
    metrics: int = 8
    events: int = 0
    text_ids: bool = False
    order: str = "by experiment"  # or "by unit", or "shuffled"
    outcomes_by_experiment: bool = False
    offset: int = 0  # of every metric's mean from zero, in standard deviations
    null_share: float = 0  # of each metric, independently
    ramped: bool = False  # whether a quarter of the experiments start at 10%
    attributes: bool = False  # five platforms in the log, and five tenures in the outcomes
    repeats: int = 1  # how many rows log each exposure, an hour apart

    def __str__(self) -> str:
        sizes = {"assignments": self.assignments, "units": self.units, "events": self.events}
        parts = [f"{size / 1e6:g}M {name}" for name, size in sizes.items() if size]
        parts += [f"{self.experiments} experiments", f"{self.metrics} metrics"]
        parts += ["text ids"] * self.text_ids + [self.order] * (self.order != "by experiment")
        parts += ["outcomes by experiment"] * self.outcomes_by_experiment
        parts += [f"means {self.offset} sd from zero"] * bool(self.offset)
        parts += [f"{self.null_share:.0%} NULL"] * bool(self.null_share)
        parts += [f"each logged {self.repeats} times"] * (self.repeats > 1)
        return ", ".join(parts + ["a quarter ramped"] * self.ramped)

    def create(self, path: Path) -> None:
        with connect(path) as connection:
            connection.execute("create schema raw")
            for name, query in self._tables().items():
                connection.execute(f"create table raw.{name} as {query}")

    def settings(self, analyses: int = 1, size: int | None = None) -> dict[str, Any]:
        """Analyses that each draw `size` of the metrics, or all, with the first as the outcome."""
        names, random = [f"m{i}" for i in range(self.metrics)], Random(0)
        draws = [random.sample(names, size or self.metrics) for _ in range(analyses)]
        settings: dict[str, Any] = {
            "riv_assignments": "raw.assignments",
            "riv_analyses": [
                {"name": f"a{i}", "outcome": outcome, "drivers": drivers}
                for i, (outcome, *drivers) in enumerate(draws)
            ],
        }
        if not self.events:
            return settings | {"riv_outcomes": "raw.outcomes"}
        return settings | {
            "riv_events": "raw.events",
            "riv_data_complete_through": "2026-12-31",
            "riv_metrics": {
                name: {"event": name, "aggregate": "sum", "window_days": [0, 28]} for name in names
            },
        }

    def _id(self, prefix: str, number: str) -> str:
        return f"'{prefix}_' || ({number})" if self.text_ids else number

    def _tables(self) -> dict[str, str]:
        tables = {
            "assignments": self._assignments(),
            "experiments": f"""
                select {self._id("test", "i")} as experiment_id, i % 100 <> 99 as is_final
                from range({self.experiments}) as t(i)""",
        }
        if self.events:
            unit = f"(hash(hash(i, 'unit')) % {self.units})::bigint"
            tables["events"] = f"""
                select
                    {self._id("user", unit)} as unit_id,
                    {_time("i", 200)} as occurred_at,
                    'm' || i % {self.metrics} as event,
                    10 * {_uniform("i", "value")} as value
                from range({self.events}) as t(i)"""
        else:
            metrics = ", ".join(f"{self._metric(f'm{k}')} as m{k}" for k in range(self.metrics))
            rows = (
                "select distinct experiment_id, unit_id, hash(experiment_id, unit_id) as i "
                "from raw.assignments"
                if self.outcomes_by_experiment
                else f"select {self._id('user', 'i')} as unit_id, i from range({self.units}) t(i)"
            )
            metrics += f", {_one_of_five('i', 'tenure')} as tenure" * self.attributes
            tables["outcomes"] = f"select * exclude (i), {metrics} from ({rows})"
        return tables

    def _metric(self, name: str) -> str:
        value = f"{self.offset / 6**0.5} + {_uniform('i', 'shared')} + {_uniform('i', name)}"
        return f"if({_uniform('i', f'{name} null')} < {self.null_share}, null, {value})"

    def _assignments(self) -> str:
        """Units are drawn at random, so a few are logged twice. With a unit a row, none is."""
        draw = f"i // {self.repeats}"
        unit = draw if self.units == self.assignments else f"hash(hash({draw})) % {self.units}"
        order = {"by experiment": "i", "by unit": "unit", "shuffled": "hash(i)"}[self.order]
        is_early = f"{self.ramped} and test % 4 = 0 and assigned_at < '2026-02-15'"
        is_treated = f"hash(hash(test, unit)) % if({is_early}, 10, 2) = 1"
        platform = f"{_one_of_five('unit', 'platform')} as platform," * self.attributes
        return f"""
            with rows as (
                select
                    i,
                    i // {self.assignments // self.experiments} as test,
                    ({unit})::bigint as unit
                from range({self.assignments}) as t(i)
            )
            select
                {self._id("test", "test")} as experiment_id,
                {self._id("user", "unit")} as unit_id, {platform}
                {_time("unit + 1000003 * test", 150)} + to_hours(i % {self.repeats}) as assigned_at,
                if({is_treated}, 'treatment', 'control') as arm_id
            from rows
            order by {order}"""


def connect(path: Path) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(path, config={"autoinstall_known_extensions": False})
    connection.execute("set enable_progress_bar = false")
    return connection


def _uniform(key: str, stream: str) -> str:
    return f"(hash(hash({key}, '{stream}')) / pow(2, 64))"


def _one_of_five(key: str, name: str) -> str:
    return f"'{name} ' || floor(5 * {_uniform(key, name)})::int"


def _time(key: str, days: int) -> str:
    seconds = f"({days} * 86400 * {_uniform(key, 'time')})::bigint"
    return f"timestamp '2026-01-01' + to_seconds({seconds})"
