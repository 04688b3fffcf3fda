"""The correlations of the metrics' noise, from the buckets of units in int_riv__moments."""

import numpy as np
import pandas as pd

from regularized_iv.inputs.noise_correlations import CORRELATION_COLUMNS
from regularized_iv.inputs.wide import overlap


def bucket_correlations(stats: pd.DataFrame) -> pd.DataFrame:
    """Rows of metric_a, metric_b and correlation, each pooled over the arms that have both.

    `stats` has a row for each arm and metric, with what each bucket adds to the error of its mean.
    Buckets are drawn at random, so those errors vary together as the errors of the means do.
    """
    stats = stats[stats["buckets"].notna() & (stats["variance"].astype(float) > 0)]
    if stats.empty:
        return pd.DataFrame(columns=CORRELATION_COLUMNS)
    arm = stats.groupby(["experiment_id", "arm_id"]).ngroup().to_numpy()
    metric, names = pd.factorize(stats["metric"], sort=True)
    errors = np.array(stats["buckets"].tolist(), dtype=float)
    # In standard errors, so that every arm weighs the same, and one huge unit no more.
    errors /= np.sqrt(stats["variance"].to_numpy(float) / stats["n"].to_numpy(float))[:, None]
    table = np.zeros((len(names), arm.max() + 1, errors.shape[1]))
    table[metric, arm] = errors
    n = np.zeros(table.shape[:2])
    n[metric, arm] = stats["n"].to_numpy(float)
    flat = table.reshape(len(names), -1)
    squares = np.einsum("mab,mab->ma", table, table) @ (n > 0).T
    # `fit` takes correlations between units, and allows for metrics that some units lack.
    scale = np.sqrt(squares * squares.T) * overlap(n.T)
    a, b = np.nonzero(np.triu(scale, 1))
    correlation = ((flat @ flat.T)[a, b] / scale[a, b]).clip(-1, 1)
    rows = {"metric_a": names[a], "metric_b": names[b], "correlation": correlation}
    return pd.DataFrame(rows).assign(source="measured")
