"""A frame shaped like riv_arm_stats, as checked arrays of arms by metrics."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from regularized_iv.core.moments import Flags, Floats, Ints, Labels
from regularized_iv.errors import InputError
from regularized_iv.inputs.columns import index_arms, labels, lookup, numbers
from regularized_iv.inputs.controls import CONTROL_ARMS, choose_controls
from regularized_iv.settings import check_choices

STATS_COLUMNS = ("experiment_id", "arm_id", "metric", "n", "mean", "variance")
# More than these is a wrong column, such as a unit's id, and would only exhaust time and memory.
MAX_ARMS = 200_000
MAX_ARMS_IN_EXPERIMENT = 1_000


@dataclass(frozen=True)
class ArmStats:
    """A arms, sorted by experiment and name, by M metrics. A missing mean or variance is NaN."""

    metrics: tuple[str, ...]
    has_units: bool  # False for effect estimates, whose n is 1 and whose variance is the mean's
    experiment_id: Labels  # (A,)
    arm_id: Labels  # (A,)
    is_control: Flags  # (A,)
    control_group: Ints  # (A,) -1 for none
    n_units: Floats  # (A,) the largest n of any of the arm's metrics, as given
    n: Floats  # (A, M)
    mean: Floats  # (A, M)
    variance: Floats  # (A, M)

    @cached_property
    def largest_sd(self) -> Floats:
        """Allows for rounding: a constant metric's covariances do not come out as exactly zero."""
        return np.sqrt(self.variance) + 1e-11 * np.abs(self.mean)

    def subset(self, keep: Flags | Ints) -> Self:
        return replace(self, **{f.name: getattr(self, f.name)[keep] for f in fields(self)[2:]})

    def place(self, arm: int) -> str:
        return f"in experiment '{self.experiment_id[arm]}', arm '{self.arm_id[arm]}'"

    def refuse(self, faulty: Flags, problem: str) -> None:
        """Raise for the first of the flagged (A, M) cells."""
        if faulty.any():
            arm, metric = np.argwhere(faulty)[0]
            raise InputError(f"Metric '{self.metrics[metric]}' {self.place(arm)} {problem}")


def read_stats(
    frame: pd.DataFrame, metrics: tuple[str, ...], control_arms: tuple[str, ...] | None
) -> ArmStats:
    arm, experiment, experiment_ids, arm_id = index_arms(frame)
    _check_size(experiment, experiment_ids)
    codes, metric_names = labels(frame["metric"])
    if len(frame):
        check_choices("metric", metrics, list(metric_names))
    metric = lookup(metrics).get_indexer(lookup(metric_names))[codes]
    wanted = metric >= 0
    cells = arm[wanted], metric[wanted]
    shape = len(arm_id), len(metrics)

    values = np.column_stack([numbers(frame[column]) for column in STATS_COLUMNS[3:]])
    grid = np.full((*shape, 3), np.nan)
    grid[cells] = values[wanted]
    n_units = np.full(len(arm_id), np.nan)
    np.fmax.at(n_units, arm, values[:, 0])
    marks = _marks(frame, arm, len(arm_id))
    stats = ArmStats(
        metrics=metrics,
        has_units=bool((grid[..., 0] > 0).any() or not np.isnan(values[wanted, 0]).any()),
        experiment_id=experiment_ids[experiment],
        arm_id=arm_id,
        is_control=choose_controls(
            experiment, arm_id, marks, CONTROL_ARMS if control_arms is None else control_arms
        ),
        control_group=_control_groups(frame, arm, len(arm_id)),
        n_units=n_units,
        n=grid[..., 0],
        mean=grid[..., 1],
        variance=grid[..., 2],
    )

    def flagged(rows: Flags) -> Flags:
        found = np.zeros(shape, dtype=bool)
        found[cells[0][rows], cells[1][rows]] = True
        return found

    stats.refuse(
        flagged(~np.isclose(grid[cells], values[wanted], 1e-12, 0, equal_nan=True).all(axis=1)),
        "has conflicting rows. Keep one row for each arm and metric.",
    )
    _check_values(stats, flagged(values[wanted, 0] != 0))
    return replace(
        stats,
        n=stats.n if stats.has_units else np.ones(shape),
        mean=np.where(stats.n == 0, np.nan, stats.mean),
        variance=np.where(stats.n == 1, 0, stats.variance),
    )


def _check_size(experiment: Ints, experiment_ids: Labels) -> None:
    arms = np.bincount(experiment, minlength=1)
    if arms.max() > MAX_ARMS_IN_EXPERIMENT:
        raise InputError(
            f"Column arm_id has {arms.max():,} values in experiment "
            f"'{experiment_ids[arms.argmax()]}', and at most {MAX_ARMS_IN_EXPERIMENT:,} are "
            "allowed. Check that it holds the arm, and not an id of the unit."
        )
    if arms.sum() > MAX_ARMS:
        raise InputError(
            f"Columns experiment_id and arm_id give {arms.sum():,} arms in {len(arms):,} "
            f"experiments, and at most {MAX_ARMS:,} are allowed. Check that neither holds an id "
            "of the unit."
        )


def _check_values(stats: ArmStats, present: Flags) -> None:
    stats.refuse(
        present & ~np.isfinite(stats.mean),
        "has a mean that is NaN or infinite. Correct it, or drop the row if it was not measured.",
    )
    stats.refuse(np.isinf(stats.variance), "has an infinite variance. Correct the metric.")
    stats.refuse(stats.variance < 0, "has a negative variance. Correct the metric.")
    stats.refuse(
        present & (np.isinf(stats.n) | (stats.n < 1)), "has an impossible n. Give a count of units."
    )
    if stats.has_units:
        stats.refuse(
            present & np.isnan(stats.n),
            "has no n. Give n in every row, or in none if the rows are effect estimates.",
        )


def _marks(frame: pd.DataFrame, arm: Ints, n_arms: int) -> Floats:
    """(A,) 1 if any of an arm's rows marks it as a control, else 0 if any denies it, else NaN."""
    marks = np.full(n_arms, np.nan)
    if "is_control" in frame:
        np.fmax.at(marks, arm, numbers(frame["is_control"]))
    return marks


def _control_groups(frame: pd.DataFrame, arm: Ints, n_arms: int) -> Ints:
    groups = np.full(n_arms, -1)
    if "control_group_id" in frame:
        codes, values = pd.factorize(frame["control_group_id"])
        is_blank = np.append(np.asarray(values, dtype=object) == "", True)
        np.maximum.at(groups, arm, np.where(is_blank[codes], -1, codes))
    return groups
