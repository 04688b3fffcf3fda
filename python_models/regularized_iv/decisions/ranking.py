"""riv_driver_ranking: every driver and candidate, on a scale that can be compared."""

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from regularized_iv.analysis import Fit
from regularized_iv.core.contrasts import Contrasts
from regularized_iv.core.linalg import dependence
from regularized_iv.core.moments import Floats, control_means
from regularized_iv.decisions.levels import control_level


def driver_ranking(fit: Fit) -> pd.DataFrame:
    rows = _of_named(fit) if fit.selection is None else _of_candidates(fit)
    rows["outcome"] = fit.settings.outcome
    rows["outcome_mean"] = control_level(fit, fit.settings.outcome).mean
    rows["typical_impact"] = rows["typical_change"] * rows["estimate"]
    # A named driver counts as certain.
    keys = -rows["typical_impact"].abs().fillna(-1), -rows["probability"].fillna(1)
    rows = rows.iloc[np.lexsort(keys)]
    return rows.assign(rank=np.arange(len(rows)) + 1, group_id=pd.factorize(rows["group"])[0] + 1)


def _of_named(fit: Fit) -> pd.DataFrame:
    contrasts, scaled = fit.contrasts, fit.estimation.contrasts
    rows = pd.DataFrame({"driver": fit.settings.drivers, "estimate": fit.coefficients.estimate})
    rows = rows.assign(probability=np.nan, group_probability=np.nan, is_chosen=True)
    if not len(contrasts):
        return rows.assign(group=rows.index, control_mean=np.nan, typical_change=np.nan)
    is_tied = dependence((scaled.between + scaled.within)[:-1, :-1])
    variance, trust = contrasts.noise_variances(), fit.weights[contrasts.experiment]
    return rows.assign(
        group=connected_components(is_tied, directed=False)[1],
        control_mean=control_means(contrasts.arms, contrasts.arms.mean)[:-1],
        typical_change=_true_spread(contrasts, contrasts.effect, variance, trust),
    )


def _of_candidates(fit: Fit) -> pd.DataFrame:
    selection = fit.selection
    assert selection is not None
    wide = selection.wide
    columns = {
        "driver": selection.names,
        # Further digits are sampling error, and would keep impact from ranking the sure ones.
        "probability": selection.probability.round(4),
        "group": selection.group,
        "group_probability": selection.group_probability.round(4),
        "is_chosen": selection.is_driver,
        "estimate": selection.estimate,
        "control_mean": wide.control_mean[:-1],
        "typical_change": _true_spread(
            wide.contrasts, wide.effect, wide.variance, selection.weight
        ),
    }
    return pd.DataFrame(columns)


def _true_spread(contrasts: Contrasts, effect: Floats, variance: Floats, trust: Floats) -> Floats:
    """(D,): the standard deviation of treatments' true effects. NaN marks an absent variance."""
    effect, variance, treated = effect[:, :-1], variance[:, :-1], contrasts.treated
    # Small tests, which are mostly noise, count for less. Large ones count no more than any other.
    size = contrasts.size / np.median(contrasts.size) if len(contrasts) else contrasts.size
    weight = (contrasts.count * trust * size.clip(max=1))[:, None] * ~np.isnan(variance)
    lift = treated @ (weight * effect) / (treated**2 @ weight).clip(1e-300)
    squares = (effect - np.outer(treated, lift)) ** 2 - np.nan_to_num(variance)
    total = np.where(weight.any(axis=0), weight.sum(axis=0), np.nan)
    return np.sqrt((weight * squares).sum(axis=0).clip(0) / total)
