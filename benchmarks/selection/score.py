"""Scores what `fit` publishes against a simulation's truth."""

import numpy as np
import pandas as pd

from benchmarks.selection.baseline import observed_spike_and_slab
from benchmarks.selection.simulate import OUTCOME, Archive
from regularized_iv import FitResult, fit
from regularized_iv.core.moments import Flags, Floats

_SURE = 0.9


def fit_archive(archive: Archive) -> FitResult:
    stats, correlations = archive.stats(), archive.correlations()
    return fit(stats, outcome=OUTCOME, candidates="all", noise_correlations=correlations)


def tally(archive: Archive) -> dict[str, float]:
    result, truth = fit_archive(archive), pd.Series(archive.beta, archive.metrics[:-1])
    ranking, chosen = (
        result.driver_ranking.set_index("driver").loc[truth.index],
        result.coefficients,
    )
    assert result.fit.selection is not None
    rival, rival_slopes = observed_spike_and_slab(result.fit.selection.wide)
    is_cause, is_sure = archive.beta != 0, ranking["probability"].to_numpy() >= _SURE
    groups = ranking["group_id"][ranking["group_probability"] >= _SURE].unique()
    slopes = truth[chosen["driver"]].to_numpy()
    covers = ~((slopes < chosen["ci_lower"]) | (slopes > chosen["ci_upper"]))
    return {
        "causes": is_cause.sum(),
        "sure": is_sure.sum(),
        "sure causes": (is_sure & is_cause).sum(),
        "rival sure": (rival >= _SURE).sum(),
        "rival sure causes": (rival[is_cause] >= _SURE).sum(),
        "precision": _average_precision(ranking["rank"].to_numpy(float), is_cause),
        "rival precision": _average_precision(-rival, is_cause),
        "error": _error(archive, ranking["estimate"].to_numpy()),
        "rival error": _error(archive, rival_slopes),
        "groups": len(groups),
        "true groups": np.isin(groups, ranking["group_id"][is_cause]).sum(),
        "intervals": chosen["estimate"].notna().sum(),
        "covering": (covers & chosen["estimate"].notna()).sum(),
        "ok": (chosen["status"] == "ok").sum(),
        "ok covering": (covers & (chosen["status"] == "ok")).sum(),
        "names any": len(chosen) > 0,
        "rival names any": (rival >= _SURE).any(),
    }


def summarize(tallies: list[dict[str, float]]) -> dict[str, float]:
    mean = pd.DataFrame(tallies).astype(float).mean()

    def share(part: str, whole: str) -> float:
        return mean[part] / mean[whole] if mean[whole] else np.nan

    return {
        "false": 1 - share("sure causes", "sure"),
        "rival false": 1 - share("rival sure causes", "rival sure"),
        "found": share("sure causes", "causes"),
        "rival found": share("rival sure causes", "causes"),
        **{name: mean[name] for name in ("precision", "rival precision", "error", "rival error")},
        "true groups": share("true groups", "groups"),
        "coverage": share("covering", "intervals"),
        "ok": share("ok", "intervals"),
        "ok coverage": share("ok covering", "ok"),
        **{name: mean[name] for name in ("names any", "rival names any")},
    }


def _average_precision(rank: Floats, is_cause: Flags) -> float:
    hits = is_cause[np.argsort(rank, kind="stable")]
    return (hits.cumsum() / np.arange(1, len(hits) + 1))[hits].mean() if hits.any() else np.nan


def _error(archive: Archive, slopes: Floats) -> float:
    """Of the predicted true effects on the outcome, as a share of their variance."""
    truth = archive.effects @ archive.beta
    return np.mean((archive.effects @ slopes - truth) ** 2) / truth.var() if truth.any() else np.nan
