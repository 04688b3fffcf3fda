"""For whom the effects hold, and since when."""

import pandas as pd

from regularized_iv.report.listing import Listing
from regularized_iv.report.opening import meaningful_change
from regularized_iv.report.source import Results, records
from regularized_iv.report.trust import Trust
from regularized_iv.report.wording import amount, listed

_DIFFERENT = 0.05
# The splits that come unasked: the check that each serves, and a segment in words.
_UNASKED = {
    "drift": ("drift", "Tests from {}"),
    "curvature_level": ("curvature", "Tests where {1} averaged {0}"),
    "curvature_size": ("curvature", "Tests with {}"),
    "curvature_sign": ("curvature", "Tests with {}"),
}
_TITLES = {"drift": "Since when", "curvature": "Where the effect changes"}


def segments(results: Results, trust: Trust) -> list[Listing]:
    """Splits that the user asked for, then those that a check warns of, then the rest, folded."""
    table = results["segment_coefficients"].sort_values(["driver", "rank"], kind="stable")
    typical = results["driver_ranking"].set_index("driver").typical_change

    def listing(title: str, intro: str, rows: pd.DataFrame, shown: int = 12) -> Listing:
        lines = []
        for row in records(rows.sort_values(["driver", "segment_by"], kind="stable")):
            is_down = (row.segment_by, row.segment) == ("curvature_sign", "decreases")
            change = meaningful_change(typical[row.driver])
            effect = trust.effect(row).times(-change if is_down else change)
            name = _UNASKED.get(row.segment_by, ("", "{}"))[1].format(row.segment, row.driver)
            move = f"{row.driver} goes {'down' if is_down else 'up'} by {amount(change)}"
            lines.append((name, move, effect.cell, effect.span))
        headings = "Among", "When", trust.outcome, "Likely range"
        return Listing(title, intro, headings, lines, shown, widths=(24, 33, 23, 20))

    is_unasked = table.segment_by.isin(_UNASKED)
    listings = [
        listing(f"For whom: by {name}", _difference(rows), rows)
        for name, rows in table[~is_unasked].groupby("segment_by")
    ]
    rest, diagnostics = table[is_unasked], results["diagnostics"]
    for check, title in _TITLES.items():
        warned = diagnostics.driver[
            (diagnostics.diagnostic == check) & (diagnostics.status == "warn")
        ]
        splits = [name for name, (served, _) in _UNASKED.items() if served == check]
        is_shown = rest.segment_by.isin(splits) & rest.driver.isin(warned)
        intro = f"The effect of {listed(warned)} is not the same in all of these."
        listings.append(listing(title, intro, rest[is_shown]))
        rest = rest[~is_shown]
    intro = (
        "Where the overall figure is in doubt, these rows are too, and cannot confirm it."
        if trust.has_doubtful_slope
        else "No check found a difference here that matters."
    )
    intro += " Each row rests on fewer tests than the overall figure, so expect some scatter."
    return [*listings, listing("Does it hold over time, and for any change?", intro, rest, shown=0)]


def _difference(rows: pd.DataFrame) -> str:
    p_values = rows.groupby("driver").p_difference.first()
    differ, alike = p_values.index[p_values < _DIFFERENT], p_values.index[p_values >= _DIFFERENT]
    sentences = [
        (differ, "The effect of {} differs between these groups."),
        (alike, "For {}, the gaps between groups could be chance, so go by the overall figure."),
        (p_values.index[p_values.isna()], "For {}, the groups cannot be compared."),
    ]
    return " ".join(text.format(listed(names)) for names, text in sentences if len(names))
