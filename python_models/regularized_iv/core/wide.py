"""The contrasts of an analysis that is too wide to hold a covariance matrix for each arm."""

from dataclasses import dataclass, replace
from typing import Self

from regularized_iv.core.contrasts import Contrasts
from regularized_iv.core.moments import Flags, Floats


@dataclass(frozen=True)
class Wide:
    """K contrasts by M metrics: the named drivers, the candidates, then the outcome."""

    metrics: tuple[str, ...]
    n_named: int
    contrasts: Contrasts  # the same K, of a few of the metrics
    effect: Floats  # (K, M) zero where a metric is absent
    variance: Floats  # (K, M) of the noise; NaN where a metric is absent
    correlation: Floats  # (M, M) of the noise, in every contrast; NaN where it is not known
    control_mean: Floats  # (M,)

    def subset(self, keep: Flags) -> Self:
        contrasts = self.contrasts.subset(keep)
        return replace(
            self, contrasts=contrasts, effect=self.effect[keep], variance=self.variance[keep]
        )
