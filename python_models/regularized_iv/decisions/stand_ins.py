"""Candidates that stand in for causes which the experiments cannot single out.

Where many metrics move together, it can be certain that some of them act on the outcome, and open
which. None is then chosen as a driver. A proxy need only predict, so it takes a few likely ones.
"""

from dataclasses import replace

import numpy as np

from regularized_iv.core.linalg import cross, outer, pseudo_inverse, scales
from regularized_iv.core.moments import Flags
from regularized_iv.selection import Selection
from regularized_iv.selection.groups import RESOLVED
from regularized_iv.settings import MAX_DRIVERS

# A stand-in is a cause with this probability at least, and adds this share of what all the
# candidates predict. A twentieth of the variance is worth about a fortieth of the gain.
_POSSIBLE, _WORTHWHILE = 0.1, 0.05


def with_stand_ins(selection: Selection) -> Selection:
    """The same choice, with any stand-ins among its drivers."""
    if selection.draws[:, ~selection.is_driver].any(axis=1).mean() < RESOLVED:
        return selection
    wide = selection.wide
    weight = wide.contrasts.weight * selection.weight
    measured = cross(wide.effect[:, :-1], weight)
    noise = cross(np.sqrt(np.nan_to_num(wide.variance[:, :-1])), weight)
    unit = scales(measured)
    signal = (measured - noise * np.nan_to_num(wide.correlation[:-1, :-1])) / outer(unit)
    measured, slopes = measured / outer(unit), selection.estimate * unit
    shared = signal @ slopes

    def predicted(used: Flags) -> float:
        return float(shared[used] @ pseudo_inverse(measured[np.ix_(used, used)]) @ shared[used])

    used, possible = selection.is_driver, np.diag(selection.probability >= _POSSIBLE)
    while used.sum() < MAX_DRIVERS and slopes @ shared > 0:
        best = max(used | possible[possible.any(axis=1)], key=predicted, default=used)
        if predicted(best) - predicted(used) < _WORTHWHILE * slopes @ shared:
            break
        used = best
    return replace(selection, is_driver=used)
