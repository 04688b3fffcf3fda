"""Time and memory of `fit`, from a small analysis to 50 drivers and 10,000 experiments.

Run as `python -m benchmarks.fit_scale`. Each size runs in a process of its own, so that its peak
memory, which includes Python and the input frames, is its own.
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd

from regularized_iv import fit

SIZES = [(2, 200), (8, 1_000), (8, 10_000), (50, 1_000), (50, 10_000)]
UNITS = 1_000


def simulate(n_drivers: int, n_experiments: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Two-arm tests with t(3) effects. Every coefficient is one and text is categorical."""
    rng, n_metrics = np.random.default_rng(0), n_drivers + 1
    noise = 0.7 * np.eye(n_metrics) + 0.3
    mean = rng.multivariate_normal(np.zeros(n_metrics), noise / UNITS, (n_experiments, 2))
    moved = rng.standard_t(3, (n_experiments, n_drivers)) * np.sqrt(2 / UNITS)
    mean[:, 1] += np.column_stack([moved, moved.sum(axis=1)])
    metrics = [*(f"x{j}" for j in range(n_drivers)), "y"]

    def rows(**metric_codes: np.ndarray) -> pd.DataFrame:
        each = len(next(iter(metric_codes.values())))
        experiments = pd.Categorical([f"e{i}" for i in range(n_experiments)])
        arms = pd.Categorical(["control", "treated"] * n_experiments)
        columns = {"experiment_id": experiments.repeat(2 * each), "arm_id": arms.repeat(each)}
        for name, codes in metric_codes.items():
            tiled = np.tile(codes.astype(np.int8), 2 * n_experiments)
            columns[name] = pd.Categorical.from_codes(tiled, pd.Index(metrics))
        return pd.DataFrame(columns, copy=False)

    a, b = np.triu_indices(n_metrics, 1)
    stats = rows(metric=np.arange(n_metrics)).assign(n=UNITS, mean=mean.ravel(), variance=1.0)
    return stats, rows(metric_a=a, metric_b=b).assign(covariance=0.3)


def measure(size: tuple[int, int]) -> str:
    stats, covariances = simulate(*size)
    start = time.process_time()
    result = fit(stats, covariances, outcome="y", drivers=[f"x{j}" for j in range(size[0])])
    n_estimators = result.estimator_comparison["estimator"].nunique()
    seconds = time.process_time() - start
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    covered = len(result.coefficients.query("ci_lower < 1 < ci_upper"))
    cells = f"{size[0]} | {size[1]:,} | {len(covariances):,} | {n_estimators} | {seconds:.2f}"
    return f"| {cells} | {gigabytes:.2f} | {covered} of {size[0]} |"


def main() -> None:
    print("| Drivers | Experiments | Covariance rows | Estimators | CPU s | Peak GB | Covered |")
    print("|---:" * 7 + "|")
    with ProcessPoolExecutor(max_workers=1, max_tasks_per_child=1) as pool:
        for line in pool.map(measure, SIZES):
            print(line, flush=True)


if __name__ == "__main__":
    main()
