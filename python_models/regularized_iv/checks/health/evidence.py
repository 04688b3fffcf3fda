"""What the health checks read."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from regularized_iv.checks.health.coverage import unlogged
from regularized_iv.project import Analysis, Project


@dataclass(frozen=True)
class Evidence:
    """Each frame has one analysis's rows of the model that it is named for."""

    project: Project
    analysis: Analysis
    counts: pd.DataFrame
    arm_roles: pd.DataFrame
    histories: pd.DataFrame
    splits: pd.Series  # from `changing_splits`, for all analyses
    arm_stats: pd.DataFrame

    @cached_property
    def units(self) -> pd.DataFrame:
        """The counts of the units that have an arm, in the experiments that the analysis uses."""
        unused = ["filtered", "missing_id", "source_rows_deleted", "outside_dates", "multiple_arms"]
        units = self.counts[~self.counts["reason"].isin(unused)]
        return units.astype({"n_units": float, "n_without_row": float})

    @cached_property
    def zeros(self) -> pd.DataFrame:
        """Of the metrics that every arm needs."""
        return self._unlogged[self._unlogged["metric"].isin(self.analysis.metrics)]

    def logged(self, stats: pd.DataFrame) -> pd.DataFrame:
        """Less the rows of any other metric, in the experiments where it was not logged."""
        keys = ["metric", "experiment_id"]
        gaps = self._unlogged.drop(self.zeros.index).query("not is_everywhere")[keys]
        if gaps.empty:
            return stats
        return stats[~pd.MultiIndex.from_frame(stats[keys]).isin(pd.MultiIndex.from_frame(gaps))]

    @cached_property
    def left_out(self) -> list[str]:
        """Zeros for a missing metric would pass for no effect. In a covariate they do no harm."""
        zeros = self.zeros
        is_needed = ~zeros["metric"].isin(self.analysis.covariates)
        return sorted(set(zeros["experiment_id"][is_needed & ~zeros["is_everywhere"]]))

    @cached_property
    def _unlogged(self) -> pd.DataFrame:
        return unlogged(self.arm_stats)
