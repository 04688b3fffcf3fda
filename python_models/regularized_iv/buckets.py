"""The correlations of the metrics' noise, from the buckets of units in int_riv__moments."""

import numpy as np
import pandas as pd


def bucket_correlations(stats: pd.DataFrame) -> pd.DataFrame:
    """Rows of metric_a, metric_b and correlation, each pooled over the arms that have both.

    `stats` has a row for each arm and metric, with what each bucket adds to the error of its mean.
    Buckets are drawn at random, so those errors vary together as the errors of the means do.
    """
    stats = stats[stats["buckets"].notna() & (stats["variance"].astype(float) > 0)]
    if stats.empty:
        return pd.DataFrame(columns=["metric_a", "metric_b", "correlation"])
    arm = stats.groupby(["experiment_id", "arm_id"]).ngroup().to_numpy()
    metric, names = pd.factorize(stats["metric"], sort=True)
    errors = np.array(stats["buckets"].tolist(), dtype=float)
    # In standard errors, so that every arm weighs the same, and one huge unit no more.
    errors /= np.sqrt(stats["variance"].to_numpy(float) / stats["n"].to_numpy(float))[:, None]
    table = np.zeros((len(names), arm.max() + 1, errors.shape[1]))
    table[metric, arm] = errors
    is_there = np.zeros(table.shape[:2])
    is_there[metric, arm] = 1
    flat = table.reshape(len(names), -1)
    squares = np.einsum("mab,mab->ma", table, table) @ is_there.T
    scale = np.sqrt(squares * squares.T)
    a, b = np.nonzero(np.triu(scale, 1))
    correlation = ((flat @ flat.T)[a, b] / scale[a, b]).clip(-1, 1)
    return pd.DataFrame({"metric_a": names[a], "metric_b": names[b], "correlation": correlation})
