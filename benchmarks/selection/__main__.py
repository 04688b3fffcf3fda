"""python -m benchmarks.selection [--tuning] [--only WORLD] [--draws N] [--seed N] [--scale]"""

import argparse
import resource
import time

import pandas as pd

from benchmarks.selection.score import fit_archive, summarize, tally
from benchmarks.selection.simulate import simulate
from benchmarks.selection.worlds import HELD_OUT, TUNING, WIDEST
from regularized_iv.tables import TABLES


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.selection")
    parser.add_argument("--tuning", action="store_true", help="in place of the held-out worlds")
    parser.add_argument("--only", nargs="+", choices=[*HELD_OUT, *TUNING])
    parser.add_argument("--draws", type=int, default=30, help="per world")
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--scale", action="store_true", help="time every table of a wide analysis")
    options = parser.parse_args()
    if options.scale:
        return _time_widest(options.seed)
    seeds = range(options.seed, options.seed + options.draws)
    tallies = {
        name: [tally(simulate(world, seed)) for seed in seeds]
        for name, world in (TUNING if options.tuning else HELD_OUT).items()
        if name in (options.only or [name])
    }
    tallies["all with causes"] = [row for rows in tallies.values() for row in rows if row["causes"]]
    table = pd.DataFrame({name: summarize(rows) for name, rows in tallies.items() if rows})
    print(table.T.to_string(float_format="{:.3f}".format))


def _time_widest(seed: int) -> None:
    archive, start = simulate(WIDEST, seed), time.perf_counter()
    result = fit_archive(archive)
    print(f"coefficients and ranking: {time.perf_counter() - start:.0f} s")
    for name in TABLES.keys() - {"causal_graph"}:
        getattr(result, name)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"every table: {time.perf_counter() - start:.0f} s, at most {peak:.1f} GB")


if __name__ == "__main__":
    main()
