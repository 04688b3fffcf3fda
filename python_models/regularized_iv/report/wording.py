"""An effect in plain words, which claim no more than its interval and its status."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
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
    is_percent: bool = False

    @property
    def sign(self) -> int:
        if self.grade == Grade.UNKNOWN:
            return 0
        return 1 if self.lower > 0 else -1 if self.upper < 0 else 0

    def times(self, change: float) -> "Effect":
        lower, upper = (self.lower, self.upper) if change > 0 else (self.upper, self.lower)
        return replace(
            self, estimate=self.estimate * change, lower=lower * change, upper=upper * change
        )

    def percent_of(self, level: float) -> "Effect":
        """Unchanged where there is no level."""
        return self if pd.isna(level) else replace(self.times(100 / abs(level)), is_percent=True)

    def _size(self, value: float) -> str:
        return percentage(abs(value)) if self.is_percent else amount(abs(value))

    def _signed(self, value: float) -> str:
        return _sign(value) + self._size(value)

    @property
    def span(self) -> str:
        if self.grade == Grade.UNKNOWN:
            return ""
        if pd.isna(self.lower) and pd.isna(self.upper):
            return "any size"
        if pd.isna(self.lower):
            return f"{self._signed(self.upper)} or lower"
        if pd.isna(self.upper):
            return f"{self._signed(self.lower)} or higher"
        return f"{self._signed(self.lower)} to {self._signed(self.upper)}"

    @property
    def words(self) -> str:
        """What the outcome does, to follow its name."""
        if self.grade == Grade.UNKNOWN:
            return "cannot be told"
        if not self.sign:
            return "could go either way"
        verb = "rise" if self.sign > 0 else "fall"
        verb = f"seems to {verb}" if self.grade == Grade.DOUBTFUL else f"{verb}s"
        return f"{verb} by {self.extent}"

    @property
    def extent(self) -> str:
        """The size of an effect whose sign is known."""
        if self.grade == Grade.SOLID:
            return f"about {self._size(self.estimate)}"
        # The estimate alone would look more certain than it is.
        near, far = (self.lower, self.upper) if self.sign > 0 else (self.upper, self.lower)
        if pd.isna(far):
            return f"at least {self._size(near)}"
        return f"between {self._size(near)} and {self._size(far)}"

    @property
    def cell(self) -> str:
        """The words, to stand alone in a table."""
        return ("In doubt. " if self.grade == Grade.DOUBTFUL else "") + capital(self.words)


def amount(value: float) -> str:
    return number(value, DIGITS)


def percentage(percent: float) -> str:
    return f"{number(percent, 2)}%"


def signed(value: float) -> str:
    return _sign(value) + amount(abs(value))


def _sign(value: float) -> str:
    return "+" if value > 0 else "\N{MINUS SIGN}" if value < 0 else ""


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
