"""python -m benchmarks.decisions [--only PART] [--draws N] [--seed N]"""

import argparse

import numpy as np

from benchmarks.decisions import (
    backtest,
    chain,
    contributions,
    next_experiments,
    policies,
    predictions,
    proxy,
    scenarios,
)

# Each with its usual number of draws per world.
_PARTS = {
    "predictions": (predictions.run, 40),
    "backtest": (backtest.run, 150),
    "next_experiments": (next_experiments.run, 60),
    "proxy": (proxy.run, 40),
    "policies": (policies.run, 100),
    "chain": (chain.run, 400),
    "scenarios": (scenarios.run, 300),
    "contributions": (contributions.run, 30),
    "tests_to_halve": (next_experiments.run_halving, 30),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.decisions")
    parser.add_argument("--only", choices=list(_PARTS))
    parser.add_argument("--draws", type=int, help="per world")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for name, (run, draws) in _PARTS.items():
        if options.only in (None, name):
            table = run(options.draws or draws, np.random.default_rng(options.seed))
            print(f"\n{name}\n{table.to_string(float_format='{:.4f}'.format)}", flush=True)


if __name__ == "__main__":
    main()
