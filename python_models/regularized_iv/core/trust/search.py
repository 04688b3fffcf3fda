"""EM finds the nearest explanation, so it is started from each that is likely. None is random."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.linalg import eigh
from scipy.special import chdtri, expit

from regularized_iv.core.linalg import cross
from regularized_iv.core.moments import Flags, Floats
from regularized_iv.core.trust.mixture import (
    GROWTH_PENALTY,
    KINDS,
    LOOSE,
    MISLOGGED,
    OUTLYING,
    SECOND_LINE,
    SOUND,
    VAGUE,
    Mixture,
    with_prior,
)
from regularized_iv.core.trust.regression import Regression

# An explanation stays in play if its score is within this of the best. Less lets the benchmark's
# weak second route pass as `ok`, and more casts doubt on its changed logging, though that is found.
_PLAUSIBLE = 5.0
# The same for one that holds every ignored jump as mislogged. More casts doubt on slopes of zero.
_HELD_WITHIN = 1.0
# Growth has then earned back little of its penalty: a likelihood ratio test at about 10%.
_NO_GROWTH = GROWTH_PENALTY - 1
# About what two lines are charged beyond growth. Less lets the benchmark's widely shared route pass
# as `ok`, and more casts doubt on slopes that vary.
_LINE_ALLOWANCE = 4.0
_MOST_STEPS, _CONVERGED = 40, 0.02
# A run is given up if this many more steps like its last would still leave it implausible.
_PATIENCE = 8
# In the starts, an effect counts for no more than one of this many standard errors.
_BOUND = 3.0
_START_STEPS = 7
_MEDIAN_SQUARE = chdtri(1, 0.5)
# One start holds out this share of experiments, the strongest, in case all of them are broken.
_HELD_OUT = 1 / 16
# The share by which reported noise is allowed to be too low, if the residuals suggest as much.
_MOST_UNDERSTATED = 0.3


def explanations(data: Regression, is_noise_measured: bool) -> list[Mixture]:
    """The plausible ones, from the best down."""
    found: list[Mixture] = []

    def run(start: Mixture) -> Mixture:
        found.append(_converged(start, max((m.score for m in found), default=-np.inf)))
        return found[-1]

    starts = [_bounded_fit(data, data.rank < held_out) for held_out in (0, _HELD_OUT)]
    precision = starts[0].noise_precision * is_noise_measured
    starts = [replace(start, noise_precision=precision) for start in starts]
    sound = run(replace(_divided(starts[0], 0.0), has_faults=False))
    growing = run(_growing(sound))
    logging = list(_logging_starts(sound))
    faulty = _best([run(start) for start in starts + logging])
    found += [m for m in map(_held, logging) if m.score > _best(found).score - _HELD_WITHIN]
    # A second line would show as growth or as faults, so most collections need no more.
    if growing.score > sound.score - _NO_GROWTH or faulty.score > sound.score:
        run(_growing(faulty))
        lined = _best([run(start) for start in _line_starts(starts, faulty)])
        for start in (lined, run(_swapped(lined))):
            run(replace(start, is_tiered=not start.is_tiered))
        if _best(found).has_line:
            run(_growing(_best(found)))
    # Whatever most experiments do is the rule, and no fault.
    found = [m for m in found if m.trusted.sum() >= m.membership[OUTLYING:].sum(axis=1).max()]
    least, allowance = _best(found).score - _PLAUSIBLE, _line_allowance(found)
    kept = (m for m in found if m.score + allowance * (not m.is_tiered) >= least)
    return sorted(kept, key=lambda m: -m.score)


def _line_allowance(found: list[Mixture]) -> float:
    """How much further two lines may trail, as it grows clear that the slopes are not all one.

    Weak experiments show that slopes differ long before they show how. Slopes that scatter evenly
    then win only by having fewer parameters, which is no reason to rule out a second route.
    """
    if _best(found).has_line:
        return 0.0
    growing, even = (
        max((m.score for m in found if m.has_growth == grows and not m.has_line), default=-np.inf)
        for grows in (True, False)
    )
    return float(np.interp(growing - even, [-_NO_GROWTH, -_NO_GROWTH / 2], [0, _LINE_ALLOWANCE]))


def _best(mixtures: list[Mixture]) -> Mixture:
    return max(mixtures, key=lambda mixture: mixture.score)


def _converged(mixture: Mixture, best: float) -> Mixture:
    least = best - _PLAUSIBLE - _LINE_ALLOWANCE * (not mixture.is_tiered)
    mixture = mixture.improved()
    for step in range(_MOST_STEPS):
        before, mixture = mixture.score, mixture.improved()
        gain = abs(mixture.score - before)
        if gain < _CONVERGED or (step and mixture.score + _PATIENCE * gain < least):
            break
    return mixture


def _held(start: Mixture) -> Mixture:
    """At its first memberships.

    EM lets a few large jumps back in, which pin the slope near zero and so vouch for each other.
    """
    for _ in range(2):
        start = replace(start.improved(), membership=start.membership)
    return start


def _divided(mixture: Mixture, faulty: Floats | float, on_line: Floats | None = None) -> Mixture:
    """With these memberships to start from."""
    membership = np.zeros((len(KINDS), len(mixture.data.rank)))
    membership[[OUTLYING, MISLOGGED]] = faulty / 2
    membership[SECOND_LINE] = 0 if on_line is None else on_line
    membership[SOUND] = (1 - membership.sum(axis=0)).clip(0)
    return replace(mixture, membership=membership, has_faults=True, has_line=on_line is not None)


def _growing(mixture: Mixture) -> Mixture:
    """It starts from slopes that vary by a seventh of a noise per noise."""
    return replace(mixture, has_growth=True, variance=mixture.variance + mixture.data.strength / 50)


def _swapped(mixture: Mixture) -> Mixture:
    """The second line as the sound one."""
    kinds = [SECOND_LINE, LOOSE, OUTLYING, MISLOGGED, SOUND]
    membership, variance = mixture.membership[kinds], mixture.variance[kinds]
    return replace(mixture, membership=membership, variance=variance, is_tiered=True)


def _logging_starts(sound: Mixture) -> Iterator[Mixture]:
    """Each jump that the outcome ignored, as mislogged, if together they outweigh the rest."""
    data, variance = sound.data, sound.variance[SOUND]
    unexplained = sound.residual + data.jump @ (sound.fitted[: len(data.flat)] - data.flat)
    is_suspect = data.has_jump & ~_is_far(data, data.total(unexplained**2 / variance))
    information = data.total(data.strength / variance)
    if information @ is_suspect > information @ ~is_suspect:
        membership = np.zeros_like(sound.membership)
        membership[[SOUND, MISLOGGED]] = ~is_suspect, is_suspect
        yield replace(sound, membership=membership, has_faults=True)


def _is_far(data: Regression, squares: Floats) -> Flags:
    """(E,): from the sum of each experiment's squared z-scores."""
    return squares > data.rows + (_BOUND**2 - 1) * np.sqrt(data.rows)


def _line_starts(starts: list[Mixture], faulty: Mixture) -> Iterator[Mixture]:
    """Lines through the suspect experiments, then through those that lean to either side."""
    for start in starts:
        yield _divided(start, 0.2 * (1 - start.trusted), 0.8 * (1 - start.trusted))
    lean, suspect = _lean(faulty), (1 - faulty.trusted) / 2
    for side in (lean, -lean):
        on_line = (1 - suspect) * expit(2 * side - _BOUND)
        yield replace(_divided(faulty, suspect, on_line), is_tiered=False)


def _bounded_fit(data: Regression, held_out: Flags) -> Mixture:
    """A start from Mallows's bounded-influence regression, reached from slopes of zero."""
    design, fitted = np.column_stack([data.effects, data.treated]), np.append(data.flat, 0)
    for _ in range(_START_STEPS):
        variance = data.noise + data.uncertainty @ fitted[:-1] ** 2
        squares = (data.target - design @ fitted) ** 2 / variance
        dispersion = max(np.median(squares) / _MEDIAN_SQUARE, 1)
        variance, squares = variance * dispersion, data.total(squares) / dispersion
        # Cauchy's loss: an experiment that is two standard errors off counts half.
        weight = (~held_out / (1 + squares / data.rows / 4))[data.experiment]
        weight /= variance + data.strength / _BOUND**2
        information = with_prior(cross(design, weight), VAGUE)
        fitted = np.linalg.solve(information, (weight * data.target) @ design)
    # The posterior means are off by the prior's sampling error, and by any noise that is clearly
    # understated. Either puts a like share of the slopes on `driver_noise`.
    error = 2 / np.sqrt(len(design))
    understated = np.clip(dispersion - 1 - 2.5 * error, 0, _MOST_UNDERSTATED)
    spread = (np.mean(fitted[:-1] ** 2) + 0.1) * (error**2 + understated**2)
    start = Mixture(data, 1 / spread, np.tile(variance, (len(KINDS), 1)))
    return _divided(start, (_is_far(data, squares) | held_out).astype(float))


def _lean(mixture: Mixture) -> Floats:
    """(E,): z-scores of each experiment's own slope, in the direction where slopes differ most."""
    data, variance = mixture.data, mixture.variance[SOUND]
    weight = 1 / (variance + data.strength / _BOUND**2)
    excess = (mixture.residual**2 / variance).clip(max=2 * _BOUND**2) - 1
    information = with_prior(cross(data.effects, weight), VAGUE)
    along = data.effects @ eigh(cross(data.effects, weight * excess), information)[1][:, -1]
    score = data.total(along * mixture.residual / variance)
    return score / np.sqrt(data.total(along**2 / variance) + 1e-300)
