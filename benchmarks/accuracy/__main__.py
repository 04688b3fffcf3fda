"""Print the tables of docs/accuracy.md."""

import argparse

import numpy as np

from benchmarks.accuracy.peers import PEERS
from benchmarks.accuracy.score import false_findings, score
from benchmarks.accuracy.worlds import A_A, REPORTED, TUNING


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("--draws", type=int, default=200, help="of each world")
    parser.add_argument("--tuning", action="store_true", help="run the tuning worlds instead")
    args = parser.parse_args()

    print_row("World", "Tests", "Drivers", "Signal", "Direct", *PEERS, "Coverage", "Width")
    print("|---" + "|---:" * (len(PEERS) + 6) + "|")
    ratios = []
    for world in TUNING if args.tuning else REPORTED:
        result = score(world, args.draws)
        ratios.append(result.ratios)
        print_row(
            world.name,
            world.experiments,
            world.drivers,
            f"{world.signal:g}",
            f"{world.direct or world.common_direct:g}",
            *(f"{ratio:.2f}" for ratio in result.ratios),
            f"{result.coverage:.1%}",
            f"{result.width:.2f}",
        )
    means = np.exp(np.log(ratios).mean(axis=0))
    print_row("**Geometric mean**", *[""] * 4, *(f"**{mean:.2f}**" for mean in means), "", "")

    collections = 5 * args.draws
    excludes_zero, ok = false_findings(A_A, collections)
    print(
        f"\nIn {collections:,} collections of {A_A.experiments} A/A tests, {excludes_zero:.1%} of"
        f" intervals exclude zero and {ok:.1%} of statuses are `ok`."
    )


if __name__ == "__main__":
    main()
