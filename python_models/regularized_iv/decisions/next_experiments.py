"""riv_next_experiments: how much one more experiment on each driver would teach.

Drivers are measured in a typical effect's standard errors. An arm whose shrunk driver effects are
m, with noise variance v, adds m m' / v to the information about the coefficients.
"""

import numpy as np
import pandas as pd

from regularized_iv.analysis import Fit
from regularized_iv.core.linalg import diagonals
from regularized_iv.decisions.spread import Spread

_SMALLEST_CHANGE = 2.0


def next_experiments(fit: Fit, spread: Spread) -> pd.DataFrame:
    axes, signal = spread.prior.inverse_basis / spread.unit, spread.prior.shape
    learned = signal * (spread.kept(spread.level) / spread.level[:, None]).sum(axis=0)
    # In the basis, a typical effect's noise variance is this, where it is one for each driver.
    learned *= np.median(spread.level)
    # A vague prior gives a finite variance to the coefficient of a driver that nothing moved.
    covariance = np.linalg.inv(np.eye(len(spread.unit)) + axes.T * learned @ axes)

    # The new arm is as strong as a typical past one, with all of its strength on one driver.
    square = max(len(spread.unit) * np.median(signal @ axes**2), _SMALLEST_CHANGE**2)
    added = square**2 / (square + 1)
    removed = (covariance**2).sum(axis=0) / (1 / added + diagonals(covariance))
    rows = pd.DataFrame(
        {
            "driver": fit.settings.drivers,
            "typical_change": np.sqrt(square) * spread.unit,
            "variance_reduction": removed / np.trace(covariance),
            "status": fit.coefficients.status,
        }
    )
    rows = rows.sort_values(["variance_reduction", "driver"], ascending=[False, True])
    return rows.assign(priority=np.arange(len(rows)) + 1)
