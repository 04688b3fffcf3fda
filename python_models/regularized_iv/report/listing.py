"""A titled table of text, which is what the page shows below each opening."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Listing:
    title: str
    intro: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    # Rows past this many are folded away. None is dropped.
    shown: int = 8
    # Whether the first column names a test, and so is searched.
    has_tests: bool = False
    is_printed: bool = True
    # Of the columns, in percent. They are equal by default.
    widths: Sequence[int] = ()
