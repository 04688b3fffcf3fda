"""Correlations of the noise that hold in every arm, for pairs of metrics with no covariance."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from regularized_iv.core.correlations import ROUNDING, all_possible, nearest_possible
from regularized_iv.core.moments import Flags, Floats
from regularized_iv.errors import InputError
from regularized_iv.inputs.columns import lookup, numbers, positions, require_columns

CORRELATION_COLUMNS = ("metric_a", "metric_b", "correlation")
INDEPENDENT = "independent"


@dataclass(frozen=True)
class NoiseCorrelations:
    rows: pd.DataFrame | None = None
    otherwise: float = np.nan  # for a pair with no row

    @classmethod
    def of(cls, given: pd.DataFrame | str | None, analysis: str | None) -> Self:
        if given is None:
            return cls()
        if isinstance(given, str):
            if given != INDEPENDENT:
                raise InputError(
                    f"noise_correlations is '{given}'. Give a frame of "
                    f"{', '.join(CORRELATION_COLUMNS)}, or '{INDEPENDENT}'."
                )
            return cls(otherwise=0.0)
        require_columns(given, "noise_correlations", CORRELATION_COLUMNS)
        rows = given
        if analysis is not None and "analysis" in rows:
            rows = rows.loc[positions(rows["analysis"], lookup([analysis])) == 0]
        return cls(rows if len(rows) else None)

    def between(self, metrics: Sequence[str]) -> tuple[Floats, Flags]:
        """(M, M) the correlations, NaN where unknown; and which were not measured on these arms."""
        matrix = np.full((len(metrics),) * 2, self.otherwise)
        is_measured = np.eye(len(metrics), dtype=bool)
        if self.rows is not None:
            ends = [positions(self.rows[end], lookup(metrics)) for end in CORRELATION_COLUMNS[:2]]
            (a, b), value = np.sort(ends, axis=0), numbers(self.rows["correlation"])
            keep = (a >= 0) & (a != b) & ~np.isnan(value)
            a, b, value = a[keep], b[keep], value[keep]

            def refuse(faulty: Flags, problem: str) -> None:
                if faulty.any():
                    pair = f"'{metrics[a[faulty][0]]}' and '{metrics[b[faulty][0]]}'"
                    raise InputError(f"noise_correlations gives {pair} {problem}")

            refuse(np.abs(value) > 1 + ROUNDING, "an impossible value. Give one from -1 to 1.")
            matrix[a, b] = value.clip(-1, 1)
            matrix[b, a] = matrix[a, b]
            refuse(np.abs(matrix[a, b] - value) > ROUNDING, "two values. Keep one row for a pair.")
            if "source" in self.rows:
                measured = self.rows["source"].isin(["measured"]).to_numpy()
                is_measured[a, b] = is_measured[b, a] = measured[keep]
        np.fill_diagonal(matrix, 1)
        # Pairs that were pooled over different arms need not fit together exactly.
        if is_measured.all() and not all_possible(matrix[None]):
            matrix = nearest_possible(matrix[None])[0]
        return matrix, ~is_measured & ~np.isnan(matrix)
