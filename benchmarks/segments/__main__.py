"""python -m benchmarks.segments [alarms] [power] [segments] [--draws N] [--only TEXT]"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.segments.simulate import World, fitted

THREE = (-0.3, 0.4, 0.2)
STEADY = {
    "F = 10": World(),
    "F = 1.5, all lift the driver": World(f=1.5, lift=0.5, direct=0),
    "3 drivers, t(3), up to 4 arms": World(300, THREE, 3, is_heavy_tailed=True, max_arms=4),
    "large direct effects": World(direct=2, lift=1),
    "2% outages, t(3)": World(f=4, is_heavy_tailed=True, outages=0.02),
    "40 tests": World(40, f=30),
}
HALVING: dict[str, dict[str, Any]] = {
    "drift": {"recent": (1 / 3, 0.5)},
    "curvature": {"at_top_level": 0.5},
}
CHANGING = {
    f"halves, {name}": {check: replace(world, **change) for check, change in HALVING.items()}
    for name, world in {
        "slope -0.3": World(),
        "slope 0.5": World(slopes=(0.5,)),
        "slope 0.5, t(3)": World(slopes=(0.5,), is_heavy_tailed=True),
        "slope 3": World(slopes=(3.0,)),
        "slope 0.5, 3 drivers": World(slopes=(0.5, -0.3, 0.2)),
    }.items()
} | {
    "halves in the last sixth, slope 3": {"drift": World(slopes=(3.0,), recent=(1 / 6, 0.5))},
    "halves for increases, slope 0.5": {"curvature": World(slopes=(0.5,), for_increases=0.5)},
    "flat beyond 3 standard errors, slope 0.5": {"curvature": World(slopes=(0.5,), saturation=3)},
}
SHARES = (0.6, 0.25, 0.1, 0.05)
PLATFORMS, TEAMS = (World(200, shares=SHARES, by=by) for by in ("platform", "team"))
SPLIT = {
    "platforms": PLATFORMS,
    "platforms, F = 3, direct": replace(PLATFORMS, f=3, direct=2, is_heavy_tailed=True),
    "platforms, aimed tests, outages": replace(PLATFORMS, aimed=0.5, outages=0.02),
    "teams": TEAMS,
    "teams, 2 drivers, t(3)": replace(TEAMS, slopes=THREE[:2], is_heavy_tailed=True, max_arms=3),
}
FACTORS = {"equal": (1.0, 1.0, 1.0, 1.0), "unequal": (1.0, 0.5, 1.5, -0.5)}


def alarms(draws: int, only: str) -> Iterator[dict[str, object]]:
    """With one slope for all: how often each check warns, and how often its slopes cover."""
    for name, world in STEADY.items():
        if only not in name:
            continue
        warned, covered = [], []
        for seed in range(draws):
            result = fitted(world, [1, seed])
            warned.append([_warns(result.diagnostics, check) for check in HALVING])
            rows = result.segment_coefficients.dropna(subset="estimate")
            truth = np.array(world.slopes)[rows["driver"].str[1:].astype(int) - 1]
            covered += list(_covers(rows, truth))
        rates = dict(zip(HALVING, np.mean(warned, axis=0), strict=True))
        yield {"world": name, **rates, "coverage": np.mean(covered)}


def power(draws: int, only: str) -> Iterator[dict[str, object]]:
    for name, worlds in CHANGING.items():
        if only in name:
            yield {"world": name} | {
                check: np.mean([_warns(fitted(w, [2, s]).diagnostics, check) for s in range(draws)])
                for check, w in worlds.items()
            }


def segments(draws: int, only: str) -> Iterator[dict[str, object]]:
    """Errors are those of the smallest segment's first slope."""
    for name, plain in SPLIT.items():
        for slopes, factors in FACTORS.items() if only in name else ():
            world, found = replace(plain, factors=factors), []
            for seed in range(draws):
                rows = fitted(world, [3, seed]).segment_coefficients
                found.append(rows[(rows["segment_by"] == world.by) & (rows["driver"] == "x1")])
            rows = pd.concat(found, ignore_index=True)
            truth = np.array([world.truth(int(segment))[0] for segment in rows["segment"]])
            rows = rows.assign(covers=_covers(rows, truth))
            errors = rows[["estimate", "own_estimate"]].sub(truth, axis=0)[rows["rank"] == 4]
            yield {
                "world": name,
                "slopes": slopes,
                "coverage": rows["covers"][rows["estimate"].notna()].mean(),
                "worst segment's": rows.groupby("segment")["covers"].mean().min(),
                "p < 0.05": (rows["p_difference"] < 0.05).mean(),
                "ok": (rows["status"] == "ok").mean(),
                **np.sqrt((errors**2).mean()).add_suffix(" RMSE"),
            }


def _warns(diagnostics: pd.DataFrame, name: str) -> bool:
    return bool((diagnostics["status"][diagnostics["diagnostic"] == name] == "warn").any())


def _covers(rows: pd.DataFrame, truth: np.ndarray) -> pd.Series:
    return ~((rows["ci_lower"] > truth) | (rows["ci_upper"] < truth))


def main() -> None:
    parts = {part.__name__: part for part in (alarms, power, segments)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--only", default="", help="worlds whose name holds this text")
    arguments = parser.parse_args()
    for name in arguments.parts:
        table = pd.DataFrame(parts[name](arguments.draws, arguments.only))
        print(table.round(3).to_string(index=False), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
