"""Measures a push along a pattern by generalized least squares, from the metrics that are there.

Each contrast lacks its own metrics, and inverting the noise for each would be slow. So a metric
that is often absent is taken to share only the largest common factor with the others, which
Woodbury's identity handles for all contrasts at once.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from regularized_iv.core.linalg import outer
from regularized_iv.core.moments import Flags
from regularized_iv.selection.scores import RIDGE, Scores

# Single precision halves the time, and an instrument need not be exact.
Singles = NDArray[np.float32]

# A metric that under this share of the contrasts has is patchy.
_COMPLETE = 0.99
# Of a pattern's information: with less than this share to be seen, it has as good as none.
_FAINT = 0.01


@dataclass(frozen=True)
class Filter:
    is_patchy: Flags  # (D,)
    seen: Singles  # (K, D) the precision of a patchy metric, and one for the others
    factor: Singles  # (D,) loadings
    inverse: Singles  # (D, D) of the rest of the noise

    @classmethod
    def of(cls, scores: Scores) -> Self:
        is_patchy = scores.is_present[:, :-1].mean(axis=0) < _COMPLETE
        factor = scores.common[:, -1:].sum(axis=1)
        # A principal component also holds one metric's worth of the rest.
        factor *= np.sqrt(1 - (1 - np.mean(factor**2)) / max(factor @ factor, 1))
        rest = scores.correlation[:-1, :-1] - outer(factor)
        rest = np.where(outer(~is_patchy), rest, np.diag(np.diag(rest)))
        inverse = np.linalg.inv(rest + RIDGE * np.eye(len(rest)))
        seen = np.where(is_patchy, scores.precision, 1)
        return cls(is_patchy, *(values.astype(np.float32) for values in (seen, factor, inverse)))

    def along(self, patterns: Singles) -> tuple[Callable[[Singles], Singles], Singles]:
        """For patterns (N, D): what turns `effects * seen` into z-scores, and the errors (K, N)."""
        reading, of_factor = self.inverse @ patterns.T, self.inverse @ self.factor
        overlap = self.seen @ (patterns * of_factor).T
        lost = overlap / (1 + self.seen @ (self.factor * of_factor))[:, None]
        whole = patterns.T * reading
        information = self.seen @ whole - lost * overlap
        error = 1 / np.sqrt(np.maximum(information, _FAINT * information.max(axis=0) + 1e-9))

        def read(visible: Singles) -> Singles:
            return (visible @ reading - (visible @ of_factor)[:, None] * lost) * error

        return read, error
