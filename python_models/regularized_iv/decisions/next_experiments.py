"""riv_next_experiments: how much one more experiment on each driver would teach.

Drivers are measured in a typical effect's standard errors. An arm whose shrunk driver effects are
m, with noise variance v, adds m m' / v to the information about the coefficients.
"""

import numpy as np
import pandas as pd

from regularized_iv.analysis import Fit
from regularized_iv.core.linalg import diagonals, ratio
from regularized_iv.core.moments import Floats
from regularized_iv.decisions.effects import Effects
from regularized_iv.decisions.slopes import usable_slopes
from regularized_iv.decisions.spread import Spread
from regularized_iv.decisions.unexplained import fit_unexplained
from regularized_iv.selection import Selection

_SMALLEST_CHANGE = 2.0
# In standard errors of a typical test: an effect on the outcome that would settle the matter.
_CLEAR = 3.0
_UNLIKELY = 0.02
# Keeps the count within an integer column.
_MOST_TESTS = 1e9


def next_experiments(fit: Fit, trusted: Effects, spread: Spread | None) -> pd.DataFrame:
    """Tests that would tell the members of a group apart come first."""
    if spread is None:
        return pd.DataFrame()
    rows = _narrowing(fit, trusted, spread).assign(separates_from=None)
    if fit.selection and (tests := _separating(fit.selection)):
        first = pd.DataFrame(tests).set_index("driver")
        order = first.index.append(pd.Index(rows["driver"])).unique()
        rows = first.combine_first(rows.set_index("driver")).reindex(order).reset_index()
        rows["tests_to_halve"] = rows["tests_to_halve"].where(rows["separates_from"].isna())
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


def _narrowing(fit: Fit, trusted: Effects, spread: Spread) -> pd.DataFrame:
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
            "tests_to_halve": _tests_to_halve(fit, trusted, spread, square),
            "status": fit.coefficients.status,
        }
    )
    return rows.sort_values(["variance_reduction", "driver"], ascending=[False, True])


def _tests_to_halve(fit: Fit, trusted: Effects, spread: Spread, square: float) -> Floats:
    """(D,): half the width takes four times today's information, so the tests must add three.

    Each moves one driver by the root of `square`, in standard errors. There is no count for an
    interval that is unbounded, that is a bound for missing covariances,
    or that spans two answers.
    """
    slopes, effect = usable_slopes(fit, spread), fit.coefficients
    if fit.is_bounded:
        return np.full(len(spread.unit), np.nan)
    b, change = np.append(-slopes.beta, 1), np.sqrt(square) * np.diag(spread.unit)
    direct = fit_unexplained(trusted, np.ones(len(trusted), dtype=bool), slopes.beta, spread)
    level = np.full(len(change), np.median(spread.level))
    strength = ((change @ spread.prior.basis) ** 2).sum(axis=1)
    residual = np.median(trusted.noise_between(b, b)) + direct.variance(level, strength)
    std_error = (effect.ci_upper - effect.ci_lower) / (2 * slopes.z) * spread.unit
    count = 3 * ratio(residual, std_error**2) * (square + 1) / square**2
    is_one = np.array(["two_answers" not in warnings for warnings in effect.warnings])
    return np.where(np.isfinite(std_error) & is_one, np.ceil(count.clip(1, _MOST_TESTS)), np.nan)
