"""An effect in plain words, which claim no more than its interval and its status."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

import pandas as pd

from regularized_iv.display import number

DIGITS = 3


class Grade(StrEnum):
    """How far a figure can be trusted. The value is also its CSS class."""

    SOLID = "solid"
    ROUGH = "rough"
    DOUBTFUL = "doubtful"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Effect:
    """A change in the outcome. A NaN bound is no bound."""

    estimate: float
    lower: float
    upper: float
    grade: Grade

    @property
    def sign(self) -> int:
        if self.grade == Grade.UNKNOWN:
            return 0
        return 1 if self.lower > 0 else -1 if self.upper < 0 else 0

    def times(self, change: float) -> "Effect":
        lower, upper = (self.lower, self.upper) if change > 0 else (self.upper, self.lower)
        return Effect(self.estimate * change, lower * change, upper * change, self.grade)

    @property
    def span(self) -> str:
        if self.grade == Grade.UNKNOWN:
            return ""
        if pd.isna(self.lower) and pd.isna(self.upper):
            return "any size"
        if pd.isna(self.lower):
            return f"{signed(self.upper)} or lower"
        if pd.isna(self.upper):
            return f"{signed(self.lower)} or higher"
        return f"{signed(self.lower)} to {signed(self.upper)}"

    @property
    def words(self) -> str:
        """What the outcome does, to follow its name."""
        if self.grade == Grade.UNKNOWN:
            return "cannot be told"
        if not self.sign:
            return "could go either way"
        verb = "rise" if self.sign > 0 else "fall"
        if self.grade == Grade.SOLID:
            return f"{verb}s by about {amount(abs(self.estimate))}"
        # The estimate alone would look more certain than it is.
        near, far = (self.lower, self.upper) if self.sign > 0 else (-self.upper, -self.lower)
        verb = f"seems to {verb}" if self.grade == Grade.DOUBTFUL else f"{verb}s"
        if pd.isna(far):
            return f"{verb} by at least {amount(near)}"
        return f"{verb} by between {amount(near)} and {amount(far)}"

    @property
    def cell(self) -> str:
        """The words, to stand alone in a table."""
        return ("In doubt. " if self.grade == Grade.DOUBTFUL else "") + capital(self.words)


def amount(value: float) -> str:
    return number(value, DIGITS)


def signed(value: float) -> str:
    return ("+" if value > 0 else "\N{MINUS SIGN}" if value < 0 else "") + amount(abs(value))


def chance(probability: float) -> str:
    """Rounding must not make anything certain."""
    if pd.isna(probability):
        return ""
    if probability > 0.99:
        return "over 99%"
    return "under 1%" if probability < 0.01 else f"{probability:.0%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str], most: int = 4) -> str:
    distinct = list(dict.fromkeys(names))
    if len(distinct) > most:
        distinct[most - 1 :] = [f"{len(distinct) - most + 1:,} others"]
    return " and ".join(filter(None, [", ".join(distinct[:-1]), *distinct[-1:]]))


def capital(phrase: str) -> str:
    """Only for phrases that start with a word of ours: a user's name keeps its case."""
    return phrase[:1].upper() + phrase[1:]
