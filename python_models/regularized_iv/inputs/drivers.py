"""The drivers alone, for arms whose outcome may be missing or immature."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from regularized_iv.core.moments import ArmMoments
from regularized_iv.inputs.columns import lookup, positions
from regularized_iv.inputs.sample import Frames, read_sample
from regularized_iv.settings import Settings


def read_drivers(frames: Frames, fuller: Frames | None, settings: Settings) -> ArmMoments:
    """Experiments in `fuller` replace those of `frames`."""

    def read(source: Frames) -> ArmMoments:
        return read_sample(source, settings, with_outcome=False).arms

    if fuller is None or fuller.stats.empty:
        return read(frames)
    preferred = read(fuller)
    replaced = positions(frames.stats["experiment_id"], lookup(pd.unique(preferred.experiment_id)))
    return _stack(preferred, read(replace(frames, stats=frames.stats[replaced < 0])))


def _stack(first: ArmMoments, second: ArmMoments) -> ArmMoments:
    offset = len(first.n)
    second = replace(second, experiment=second.experiment + offset, cluster=second.cluster + offset)
    stacked: dict[str, Any] = {}
    for name in vars(first).keys() - {"metrics", "has_units"}:
        parts = [(getattr(arms, name), arms.covariance.shape) for arms in (first, second)]
        if any(part is not None for part, _ in parts):
            stacked[name] = np.concatenate(
                [np.zeros(shape, dtype=bool) if part is None else part for part, shape in parts]
            )
    for name in ("experiment", "cluster"):
        stacked[name] = pd.factorize(stacked[name])[0]
    return replace(first if offset else second, **stacked)
