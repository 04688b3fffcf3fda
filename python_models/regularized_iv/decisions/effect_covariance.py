"""riv_effect_covariance: the covariance of measured effects, less that of their noise."""

import numpy as np
import pandas as pd

from regularized_iv.decisions.effects import Effects


def effect_covariance(effects: Effects) -> pd.DataFrame:
    """Of two or more effects."""
    count, arms = len(effects), effects.arms
    observed = np.cov(effects.value.T)
    # Noise from a control moves all the arms that share it together, and centring removes some.
    sharing = np.bincount(effects.cluster)[effects.cluster]
    noise = effects.noise_sum(np.full(count, 1 / count), (1 - sharing / count) / (count - 1))
    if arms.unknown is not None:
        noise[arms.unknown.any(axis=0)] = np.nan
    pairs = pd.MultiIndex.from_product([arms.metrics] * 2, names=["metric_a", "metric_b"])
    return pairs.to_frame(index=False).assign(
        observed=observed.ravel(), noise=noise.ravel(), corrected=(observed - noise).ravel()
    )
