"""What choosing among the candidates left open."""

from collections.abc import Iterator

import numpy as np

from regularized_iv.checks.check import INFO, MOST_NAMED, PASS, WARN, Check, few
from regularized_iv.checks.noise import GIVE_COVARIANCES
from regularized_iv.selection import Selection
from regularized_iv.selection.gaps import SCARCE
from regularized_iv.selection.groups import CHOSEN, RESOLVED

# A driver must keep this probability without the one test that could most mislead.
_STURDY = 0.75


def chosen_drivers(selection: Selection) -> Iterator[Check]:
    named, outcome = selection.wide.n_named, selection.wide.metrics[-1]
    chosen, total = selection.drivers[named:], len(selection.names) - named
    if chosen:
        grade = (
            INFO,
            f"Of {total:,} candidates, the experiments point to {few(chosen, MOST_NAMED)}.",
        )
    else:
        among = f"of the {total:,} candidates"
        if selection.draws[:, named:].any(axis=1).mean() < RESOLVED:
            found = f"do not show that any {among} acts on {outcome}, nor that none does"
        else:
            found = f"show that some {among} act on {outcome}, but not which"
        message = (
            f"No driver was chosen: the experiments {found}. Add experiments that move them one "
            "at a time, or name a driver to estimate it anyway."
        )
        grade = INFO if named else WARN, message
    yield Check("chosen_drivers", None, len(chosen), *grade)


def constant_candidates(selection: Selection) -> Iterator[Check]:
    """Reported only when found."""
    named = selection.wide.n_named
    if len(constant := selection.names[named:][~selection.varies[named:]]):
        message = (
            f"No experiment shows a difference between arms in {few(constant, MOST_NAMED)}, which "
            "cannot be chosen. Check how they are computed."
        )
        yield Check("constant_candidates", None, len(constant), INFO, message)


def scarce_candidates(selection: Selection) -> Iterator[Check]:
    """Reported only when found."""
    wide = selection.wide
    share = (~np.isnan(wide.variance[:, :-1])).sum(axis=0) / max(len(wide.variance), 1)
    is_scarce = (share < SCARCE) & selection.varies & ~np.isnan(selection.probability)
    is_left_out = is_scarce & ~selection.is_driver & (selection.probability >= CHOSEN)
    if is_scarce.any():
        message = (
            f"Most experiments lack {few(selection.names[is_scarce], MOST_NAMED)}, whose effects "
            "there are predicted from the other metrics."
        )
        if is_left_out.any():
            message += (
                f" Though likely to act, {few(selection.names[is_left_out], MOST_NAMED)} cannot be "
                "fitted beside the other drivers. Name it as a driver in another analysis."
            )
        yield Check("scarce_candidates", None, is_scarce.sum(), INFO, message)


def unknown_noise(selection: Selection) -> Iterator[Check]:
    """Reported only when found."""
    if not selection.has_known_noise:
        message = (
            f"Some candidates lack covariances with {selection.wide.metrics[-1]}, so the ranking "
            f"takes them from the small effects, which are mostly noise. {GIVE_COVARIANCES}"
        )
        yield Check("unknown_noise", None, np.nan, WARN, message)


def uncertain_driver(selection: Selection) -> Iterator[Check]:
    """For every candidate, since a scenario may change one that was not chosen."""
    for metric in range(selection.wide.n_named, len(selection.names)):
        name, chance = selection.names[metric], selection.probability[metric]
        found = f"{name} acts directly with a probability of {chance:.2f}"
        peers = few(selection.names[selection.peers(metric)])
        is_fragile = selection.sturdy_probability[metric] < _STURDY
        rivals = selection.unseen_rivals
        unseen = "" if rivals is None else few(selection.names[rivals[metric]])
        if selection.is_dependent[metric] and peers:
            message = (
                f"{name} is an exact combination of {peers}, so no experiment can tell them apart. "
                "Leave one of them out of the candidates."
            )
        elif peers and selection.group_probability[metric] >= CHOSEN:
            message = (
                f"{found}: the experiments cannot tell it from {peers}. "
                "riv_next_experiments lists the tests that would."
            )
        elif not selection.is_driver[metric]:
            message = f"{found}, and was not chosen. Name it as a driver to estimate its effect."
        elif unseen:
            message = (
                f"{found}, but may stand in for {unseen}, which most experiments lack. Log those "
                "in more experiments, or leave them out of the candidates if they cannot act."
            )
        elif chance >= RESOLVED and is_fragile:
            message = (
                f"{found}, but of {selection.sturdy_probability[metric]:.2f} without a test in "
                "which a metric jumped and those that usually move with it did not. Check whether "
                "its logging changed, or repeat it."
            )
        else:
            message = f"{found}." + " Run experiments that move it." * bool(chance < RESOLVED)
        is_sure = (
            selection.is_driver[metric]
            and chance >= RESOLVED
            and not (peers or unseen or is_fragile)
        )
        yield Check("uncertain_driver", name, chance, PASS if is_sure else WARN, message)


OF_CHOICE = (
    chosen_drivers,
    constant_candidates,
    scarce_candidates,
    unknown_noise,
    uncertain_driver,
)


def check_choice(selection: Selection) -> list[Check]:
    return [found for check in OF_CHOICE for found in check(selection)]
