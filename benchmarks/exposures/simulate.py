"""Exposure logs with one kind of fault in a quarter of their experiments, and a known slope."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]
SLOPE = 0.5


@dataclass(frozen=True)
class Kind:
    """`share` is the treatment's, given how much of the test has run and its effect on y."""

    share: Callable[[Floats, Floats], Floats | float] = lambda elapsed, effect: 0.5
    returning_to: str | None = None  # the arm in which keen users are logged again, or "random"
    lost: float = 0  # of a treatment's units, the least keen
    is_timed: bool = True
    names: tuple[tuple[str, str], ...] = (("control", "treatment"),)
    novelty: float = 0


KINDS = {
    "clean": Kind(),
    "steady 80/20": Kind(lambda t, _: 0.2),
    "steady 60/40": Kind(lambda t, _: 0.4),
    "ramp in one step": Kind(lambda t, _: np.where(t < 0.23, 0.05, 0.5)),
    "ramp in three steps": Kind(lambda t, _: np.select([t < 0.1, t < 0.3], [0.01, 0.2], 0.5)),
    "gradual ramp": Kind(lambda t, _: 0.05 + 0.45 * t),
    "dark launch": Kind(lambda t, _: np.where(t < 0.17, 0, 0.5)),
    "rollout": Kind(lambda t, _: np.where(t < 0.55, 0.5, 1)),
    "switched on for all": Kind(lambda t, _: np.where(t < 0.41, 0, 1)),
    "paused": Kind(lambda t, _: np.where((t > 0.1) & (t < 0.21), 0, 0.5)),
    "bandit": Kind(lambda t, effect: 0.5 + 0.45 * np.tanh(20 * t * effect)),
    "shipped winner": Kind(returning_to="treatment"),
    "re-randomized": Kind(returning_to="random"),
    "shipped winner, no times": Kind(returning_to="treatment", is_timed=False),
    "re-randomized, no times": Kind(returning_to="random", is_timed=False),
    "25% of exposures lost": Kind(lost=0.25),
    "15% of exposures lost": Kind(lost=0.15),
    "other names, with novelty": Kind(
        names=(("0", "1"), ("off", "on"), ("old", "new"), ("A", "B"), ("holdout", "exposed")),
        novelty=0.1,
    ),
}


def simulate(kind: Kind, seed: int, experiments: int = 60, units: int = 2500) -> pd.DataFrame:
    """The log, with each unit's metrics on each of its rows. Keen users arrive first.

    Tests differ in size, in length (from hours to weeks), in the hour that they start and in how
    fast arrivals die away. One seed gives every kind the same units.
    """
    random = np.random.default_rng(seed)
    sizes = (units * random.lognormal(-0.08, 0.4, experiments)).astype(int)
    test = np.repeat(np.arange(experiments), sizes)
    days = np.exp(random.uniform(np.log(0.5), np.log(40), experiments))[test]
    rank = random.random(len(test))
    elapsed = rank ** random.uniform(1, 1.6, experiments)[test]
    keenness = random.normal(size=len(test)) - 2 * (rank - 0.5)
    lift = random.normal(0.05, 0.2, experiments)[test]

    is_affected = test % 4 == 0
    share = np.where(is_affected, kind.share(elapsed, SLOPE * lift), 0.5)
    is_treated = random.random(len(test)) < share
    x = lift * is_treated + keenness + random.normal(size=len(test))
    y = SLOPE * x + 1.5 * keenness + kind.novelty * is_treated + random.normal(size=len(test))
    start = 20_000 + random.uniform(0, 300, experiments)[test]
    names = np.array(kind.names, dtype=object)[test % len(kind.names)]
    log = pd.DataFrame(
        {
            "experiment_id": test,
            "arm_id": names[np.arange(len(test)), is_treated.astype(int)],
            "unit_id": np.arange(len(test)),
            "assigned_at": pd.to_datetime(86_400 * (start + days * elapsed) // 1, unit="s"),
            "x": x,
            "y": y,
        }
    )
    if kind.lost:
        log = log[~(is_affected & is_treated & (keenness < np.quantile(keenness, kind.lost)))]
    if kind.returning_to:
        again = log[is_affected & (keenness + random.normal(size=len(test)) > 0.5)]
        arms = ["control", "treatment"] if kind.returning_to == "random" else [kind.returning_to]
        later = again["assigned_at"] + pd.Timedelta(days=45)
        log = pd.concat(
            [log, again.assign(arm_id=random.choice(arms, len(again)), assigned_at=later)]
        )
    return log if kind.is_timed else log.drop(columns="assigned_at")
