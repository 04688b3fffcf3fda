"""Print the tables of docs/accuracy.md."""

import argparse

import numpy as np

from benchmarks.accuracy.peers import PEERS
from benchmarks.accuracy.robust_peers import ROBUST_PEERS, robust_peer_slopes
from benchmarks.accuracy.score import draws, errors_of, false_findings, loss, score
from benchmarks.accuracy.simulate import World
from benchmarks.accuracy.worlds import A_A, BROKEN, BROKEN_TUNING, HELD_OUT, REPORTED, TUNING

SOUND_SETS = {"sound": REPORTED, "sound-tuning": TUNING}
BROKEN_SETS = {"broken": BROKEN, "broken-tuning": BROKEN_TUNING, "held-out": HELD_OUT}


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row("World", *names)
    print("|---" + "|---:" * len(names) + "|")


def geometric_means(rows: list) -> list[str]:
    return [f"**{mean:.2f}**" for mean in np.exp(np.log(rows).mean(axis=0))]


def print_sound(worlds: list[World], count: int) -> None:
    print_header("Tests", "Drivers", "Signal", "Direct", *PEERS, "Coverage", "Width", "`ok`")
    ratios = []
    for world in worlds:
        result = score(world, count)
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
            f"{result.ok:.0%}",
        )
    print_row("**Geometric mean**", *[""] * 4, *geometric_means(ratios), "", "", "")


def print_broken(worlds: list[World], count: int, r_count: int) -> None:
    """Each error is over that of `adaptive` on the same draws unspoilt."""
    peers = ("k-class", *(ROBUST_PEERS if r_count else ()))
    print_header("`adaptive`", *peers, "Coverage", "`ok`", "`ok` and wrong")
    ratios = []
    for world in worlds:
        result = score(world, count)
        losses = [result.loss, result.loss * result.ratios[PEERS.index("k-class")]]
        if r_count:
            losses += list(loss(errors_of(world, robust_peer_slopes(list(draws(world, r_count))))))
        ratios.append(np.array(losses) / score(world.spoilt(), count).loss)
        shares = (f"{share:.1%}" for share in (result.coverage, result.ok, result.ok_and_wrong))
        print_row(world.name, *(f"{ratio:.2f}" for ratio in ratios[-1]), *shares)
    print_row("**Geometric mean**", *geometric_means(ratios), "", "", "")


def print_a_a(collections: int) -> None:
    excludes_zero, ok = false_findings(A_A, collections)
    print(
        f"\nIn {collections:,} collections of {A_A.experiments} A/A tests, {excludes_zero:.1%} of"
        f" intervals exclude zero and {ok:.1%} of statuses are `ok`."
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument(
        "--worlds",
        nargs="+",
        choices=[*SOUND_SETS, "a-a", *BROKEN_SETS],
        default=["sound", "a-a", "broken", "held-out"],
    )
    parser.add_argument("--draws", type=int, default=200, help="of each world")
    parser.add_argument("--r-draws", type=int, default=0, help="of each, for the peers in R")
    args = parser.parse_args()
    for name in args.worlds:
        if name in SOUND_SETS:
            print_sound(SOUND_SETS[name], args.draws)
        elif name in BROKEN_SETS:
            print_broken(BROKEN_SETS[name], args.draws, args.r_draws)
        else:
            print_a_a(5 * args.draws)


if __name__ == "__main__":
    main()
