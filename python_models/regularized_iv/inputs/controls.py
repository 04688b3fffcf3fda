"""Which arm of an experiment is its control. dbt, `riv fit` and `fit` all decide it here."""

import re
from functools import cache

import numpy as np

from regularized_iv.core.moments import Flags, Floats, Ints, Labels

# In order of preference. A name that says "control" outranks one that only implies it, and a
# holdout is the control only where there is no other, since it also lacks earlier launches.
CONTROL_ARMS = (
    *("control", "ctrl", "baseline", "original", "status_quo", "default", "current", "existing"),
    *("legacy", "old", "off", "false", "disabled", "untreated", "placebo", "0", "A"),
    *("holdout", "holdback"),
)
_WORD = re.compile(r"\d+(?:\.\d+)*|[^\W\d_]+")
# As in control_2, Control B and control group.
_SUFFIX = re.compile(r"\d+|\w|group|arm")
# A shorter name with a suffix is too often something else, as off_10 is a discount.
_SHORTEST_WITH_SUFFIX = 4


def choose_controls(
    experiment: Ints, arm_id: Labels, mark: Floats, names: tuple[str, ...]
) -> Flags:
    """All are (A,), sorted by experiment. `mark` is 1, 0, or NaN to leave it to the names."""
    preference = {_words(name): rank for rank, name in reversed(list(enumerate(names)))}
    ranks = cache(lambda arms: _ranks(arms, preference))
    groups = np.split(arm_id, np.flatnonzero(np.diff(experiment)) + 1) if len(arm_id) else []
    rank = np.array([rank for arms in groups for rank in ranks(tuple(arms))], dtype=float)
    rank = np.select([mark == 1, mark == 0], [-1, np.inf], rank)
    best = np.full(experiment.max(initial=-1) + 1, np.inf)
    np.minimum.at(best, experiment, rank)
    return (rank == best[experiment]) & (rank < np.inf)


def _ranks(arms: tuple[str, ...], preference: dict[tuple[str, ...], int]) -> list[float]:
    """Words that all the arms share do not count: old_checkout beside new_checkout is `old`."""
    spelt = [_words(arm) for arm in arms]
    shared = set(spelt[0]).intersection(*spelt)

    def rank(words: tuple[str, ...]) -> float:
        forms = [words, tuple(word for word in words if word not in shared)]
        forms += [
            form[:-1]
            for form in forms
            if len("".join(form[:-1])) >= _SHORTEST_WITH_SUFFIX and _SUFFIX.fullmatch(form[-1])
        ]
        return min(preference.get(form, np.inf) for form in forms)

    return list(map(rank, spelt))


def _words(name: str) -> tuple[str, ...]:
    """A leading minus stays, so that -1 is not 1."""
    text = name.strip().casefold()
    return ("-",) * text.startswith("-") + (tuple(_WORD.findall(text)) or (text,))
