"""The candidates' contrasts in standard errors, and what their noise is like."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from regularized_iv.core.correlations import nearest_possible
from regularized_iv.core.linalg import cross, outer, scales
from regularized_iv.core.moments import Flags, Floats
from regularized_iv.core.wide import Wide

# Added to the noise's variances, since its correlations are singular beside a total.
RIDGE = 0.05
# No effect counts as more standard errors than this, so that a metric may have no noise at all.
_LARGEST_SCORE = 1e4
# In standard errors: the part of an effect that shows how its noise is correlated.
_NOISE_LIKE = 2.0
# A mix of metrics with this little variance, beside that of their noise, is rounding error.
_EXACT = 1e-5
# Far above what rounding leaves of a metric in the exact dependency of others.
_INVOLVED = 1e-3
# A principal component is common from this eigenvalue, if spread over a tenth of the metrics and
# this many more.
_COMMON, _MANY = 3.0, 8


@dataclass(frozen=True)
class Scores:
    """A standard error is taken as one unit for each metric, times one for each contrast."""

    value: Floats  # (K, M)
    error: Floats  # (K, M) near one, and zero where a metric is absent
    is_present: Flags  # (K, M)
    unit: Floats  # (M,)
    row_unit: Floats  # (K,)
    treated: Floats  # (K,)
    count: Floats  # (K,)
    given: Floats  # (M, M) the noise's correlations, or NaN

    @classmethod
    def of(cls, wide: Wide) -> Self:
        error = np.sqrt(wide.variance)
        logs = pd.DataFrame(np.log(np.where(error > 0, error, np.nan)))
        columns = logs.sub(logs.iloc[:, -1], axis=0).median() + logs.iloc[:, -1].median()
        rows = (logs - columns).iloc[:, :-1].median(axis=1)
        row_unit = np.exp(rows.fillna(0).to_numpy())
        effect = wide.effect / row_unit[:, None]
        unit = np.fmax(np.exp(columns.to_numpy()), np.abs(effect).max(axis=0) / _LARGEST_SCORE)
        unit[unit == 0] = 1
        is_present = ~np.isnan(error)
        error = np.nan_to_num(error) / row_unit[:, None] / unit
        treated, count = wide.contrasts.treated / row_unit, wide.contrasts.count
        return cls(
            effect / unit, error, is_present, unit, row_unit, treated, count, wide.correlation
        )

    @cached_property
    def varies(self) -> Flags:
        return np.abs(self.value).max(axis=0) > 0

    @cached_property
    def precision(self) -> Floats:
        """(K, M - 1): one at a driver's usual noise, less at more, zero where it is absent."""
        return (self.is_present / self.error.clip(1) ** 2)[:, :-1]

    @cached_property
    def has_known_noise(self) -> bool:
        return not np.isnan(self.given[self.varies, -1]).any()

    @cached_property
    def correlation(self) -> Floats:
        """Small effects are mostly noise, so stand in for a correlation that is not given."""
        moments = cross(self.value.clip(-_NOISE_LIKE, _NOISE_LIKE), self.count)
        filled = np.where(np.isnan(self.given), moments / outer(scales(moments)), self.given)
        np.fill_diagonal(filled, 1)
        return nearest_possible(filled[None])[0]

    @cached_property
    def common(self) -> Floats:
        """(M - 1, F): the drivers' loadings on noise that many share, such as users' keenness."""
        values, vectors = np.linalg.eigh(self.correlation[:-1, :-1])
        is_common = (values > _COMMON) & (1 / (vectors**4).sum(axis=0) > _MANY + len(values) / 10)
        return vectors[:, is_common] * np.sqrt(values[is_common])

    @cached_property
    def dependencies(self) -> Floats:
        """(M - 1, N): orthonormal mixes of drivers that are zero, like a total less its parts."""
        varies, size = self.varies[:-1], self.varies[:-1].sum()
        rows = self.is_present[:, :-1][:, varies].all(axis=1)
        moments = cross(self.value[rows, :-1], self.count[rows]) / max(self.count[rows].sum(), 1)
        # With fewer contrasts than metrics, some mix of the effects is always zero.
        if self.count[rows].sum() < 1.2 * size + 10:
            moments += np.where(np.isnan(self.given), np.eye(len(self.given)), self.given)[:-1, :-1]
        values, vectors = np.linalg.eigh(moments[np.ix_(varies, varies)])
        return np.eye(len(varies))[:, varies] @ vectors[:, np.abs(values) < _EXACT]

    @cached_property
    def is_tied(self) -> Flags:
        """(M - 1, M - 1): the pairs that take part in one exact dependency."""
        return np.abs(self.dependencies @ self.dependencies.T) > _INVOLVED
