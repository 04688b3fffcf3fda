"""riv_next_experiments: how much one more experiment on each driver would teach.

Drivers are measured in a typical effect's standard errors. An arm whose shrunk driver effects are
m, with noise variance v, adds m m' / v to the information about the coefficients.
"""

import numpy as np
import pandas as pd

from regularized_iv.analysis import Fit
from regularized_iv.core.linalg import diagonals
from regularized_iv.decisions.spread import Spread
from regularized_iv.selection import Selection

_SMALLEST_CHANGE = 2.0
# In standard errors of a typical test: an effect on the outcome that would settle the matter.
_CLEAR = 3.0
_UNLIKELY = 0.02


def next_experiments(fit: Fit, spread: Spread | None) -> pd.DataFrame:
    """Tests that would tell the members of a group apart come first."""
    if spread is None:
        return pd.DataFrame()
    rows = _narrowing(fit, spread).assign(separates_from=None)
    if fit.selection and (tests := _separating(fit.selection)):
        first = pd.DataFrame(tests).set_index("driver")
        order = first.index.append(pd.Index(rows["driver"])).unique()
        rows = first.combine_first(rows.set_index("driver")).reindex(order).reset_index()
    return rows.assign(priority=np.arange(len(rows)) + 1)


def _separating(selection: Selection) -> list[dict[str, object]]:
    """For each likely member of a chosen group, a test that moves it and not the others.

    The less likely come first, as they are the ones that tests have not moved alone.
    """
    chance, group, wide = selection.probability, selection.group, selection.wide
    is_open = np.isin(group, group[selection.is_driver]) & (np.bincount(group)[group] > 1)
    is_open &= (chance >= _UNLIKELY) & ~selection.is_dependent
    clear = _CLEAR * np.sqrt(np.median(wide.variance[:, -1]))
    return [
        {
            "driver": selection.names[metric],
            "typical_change": clear * chance[metric] / abs(selection.estimate[metric] or np.nan),
            "separates_from": ", ".join(selection.names[selection.peers(metric)]),
        }
        for metric in np.lexsort((chance, group, -selection.group_probability))
        if is_open[metric]
    ]


def _narrowing(fit: Fit, spread: Spread) -> pd.DataFrame:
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
    return rows.sort_values(["variance_reduction", "driver"], ascending=[False, True])
