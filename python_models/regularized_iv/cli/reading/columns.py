"""Which columns a run needs from a file, and where they are in its header."""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import cache

from regularized_iv.cli.inputs import INPUTS, Kind
from regularized_iv.cli.settings import (
    Vars,
    attribute_names,
    metric_names,
    not_candidates,
    tag_names,
)
from regularized_iv.errors import InputError

# As a name, every column that no earlier `Wanted` has taken. No header holds a NUL.
ANY_OTHER = "\0"


@dataclass(frozen=True)
class Wanted:
    name: str
    kind: Kind
    # What --column calls it, for a column that the file must have.
    required_as: str | None = None
    # A column whose presence means that this one is not used.
    unless: str | None = None


def wanted_columns(input_name: str, settings: Vars) -> list[Wanted]:
    spec = INPUTS[input_name]
    mapping = settings["riv_columns"].get(input_name, {})
    wanted = []
    for column, kind in (spec.required | spec.optional).items():
        if mapping.get(column, column) is None:
            continue
        is_required = column in spec.required or column in mapping
        required_as = f"{input_name}.{column}" if is_required else None
        wanted.append(Wanted(str(mapping.get(column, column)), kind, required_as))
    # A column that is also a metric or in a condition keeps the kind that those need.
    attributes = [Wanted(name, "label") for name in attribute_names(settings)]
    if input_name in ("outcomes", "events"):
        event = mapping.get("event", "event") if input_name == "events" else None
        wanted += [Wanted(name, "number", unless=event) for name in metric_names(settings)]
        wanted += attributes if input_name == "outcomes" else []
        if (excepted := not_candidates(settings)) is not None:
            wanted += [Wanted(name, "unused", unless=event) for name in sorted(excepted)]
            wanted.append(Wanted(ANY_OTHER, "candidate", unless=event))
    if input_name == "experiments":
        wanted += [Wanted(name, "tag") for name in tag_names(settings)]
    return wanted + attributes * (input_name in ("assignments", "experiments"))


def positions(header: list[str], name: str) -> list[int]:
    """Columns of that name in any letter case; failing that, `Unit ID` serves for `unit_id`."""
    exact = [at for at, found in enumerate(header) if found.lower() == name.lower()]
    return exact or [at for at, found in enumerate(header) if _loose(found) == _loose(name)]


def match_columns(header: list[str], wanted: list[Wanted]) -> dict[int, Wanted]:
    matched: dict[int, Wanted] = {}
    for column in wanted:
        if column.unless and positions(header, str(column.unless)):
            continue
        if column.name == ANY_OTHER:
            others = {at: replace(column, name=name) for at, name in enumerate(header) if name}
            return matched | {at: other for at, other in others.items() if at not in matched}
        found = positions(header, column.name)
        if len(found) > 1:
            numbers = " and ".join(str(at + 1) for at in found)
            raise InputError(f"columns {numbers} are both named {column.name!r}. Rename one.")
        if found:
            matched.setdefault(found[0], column)
        elif column.required_as:
            raise InputError(
                f"there is no column {column.name!r} among {', '.join(map(repr, header)):.300}. "
                f"If it has another name, pass --column {column.required_as}=NAME."
            )
    return matched


@cache
def _loose(name: str) -> str:
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())
