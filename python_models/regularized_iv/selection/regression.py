"""The sparse regression of the outcome on the candidates' true effects. See docs/candidates.md.

At given slopes the residual is noise, part of which it shares with the measured effects. Taking
that part out of them (Kleibergen 2002) leaves effects that are independent of the residual, so
whatever is learned from them is a valid instrument. Each round learns the true effects in this
way, and then samples the slopes from the likelihood that is linear about the last ones.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from regularized_iv.core.linalg import cross
from regularized_iv.core.moments import Floats
from regularized_iv.selection.faults import largest_jumps, shared_faults
from regularized_iv.selection.gaps import fill_gaps
from regularized_iv.selection.pushes import Pushes
from regularized_iv.selection.residuals import narrowness, weigh_residuals
from regularized_iv.selection.scores import RIDGE, Scores
from regularized_iv.selection.subsets import Subsets, sample_subsets

# Constants here and in this folder were chosen on the tuning worlds of benchmarks/selection.
# The sampler's sweeps in each round. The slopes settle in the first two rounds.
_SWEEPS, _UNSETTLED = (40, 40, 40, 40, 40, 1000), 2
# The most that units' correlations can favour one candidate over another: too little for either
# of two that the experiments cannot tell apart to reach a probability of 0.9.
_MOST_ODDS = 6.0
# The prior odds of a shared fault, against those of a typical candidate.
_FAULT_ODDS = 1.0
# A candidate that no test moved has the prior of one with this share of the upper quartile's
# information, or else of one that a single test moved by this many standard errors.
_UNMOVED, _ONE_PUSH = 0.5, 5.0
# True effects with this share of the common noise's variance halve the control variate.
_STILL = 0.03


@dataclass(frozen=True)
class Regression:
    """In the units of `Scores`."""

    subsets: Subsets  # its coefficients are over `slope_unit`
    without_jumps: Callable[[], Subsets]  # the same, less each metric's largest lone jump
    slope_unit: Floats  # (D,)
    effects: Floats  # (K, D) posterior means of the true ones
    weight: Floats  # (K,) from 0 to 1: how far each contrast counts
    pushes: Pushes
    intercept: float
    of_faults: Floats  # (K,) the part of the outcome that shared faults explain
    leverage: Floats  # (K,)

    @property
    def beta(self) -> Floats:
        return self.subsets.mean * self.slope_unit


def regress(scores: Scores, n_named: int) -> Regression:
    """The first `n_named` drivers are in every model."""
    odds, fitted = _prior_odds(scores), None
    for step, sweeps in enumerate(_SWEEPS):
        fitted = _round(scores, fitted, odds, n_named, sweeps, is_settled=step >= _UNSETTLED)
    assert fitted is not None
    return fitted


def _round(
    scores: Scores,
    last: Regression | None,
    odds: Floats,
    n_named: int,
    sweeps: int,
    *,
    is_settled: bool,
) -> Regression:
    x, y, count, treated = scores.value[:, :-1], scores.value[:, -1], scores.count, scores.treated
    is_present = scores.is_present[:, :-1]
    if last is None:
        beta = control = np.zeros(x.shape[1])
        residual, leverage, squares = y, np.zeros(len(y)), (scores.precision * x**2 - 4).clip(0)
        of_faults = leverage
    else:
        beta, control, leverage = last.beta, _control(scores, last), last.leverage
        rest, squares, of_faults = is_present * (x - last.effects), last.effects**2, last.of_faults
        residual = y - last.effects @ beta - rest @ (beta + control) - last.intercept * treated
        residual -= of_faults
    b = np.append(-beta - control, 1)
    shared = scores.error * ((scores.error * b) @ scores.correlation)
    noise = np.maximum(shared @ b, 1e-4 * scores.error[:, -1] ** 2)
    sources = [
        noise,
        1 / scores.row_unit**2,  # direct effects of one size in all tests
        squares.sum(axis=1),  # or that grow with a test's strength
        squares @ beta**2,  # slopes that vary by test
        of_faults**2,  # faults that do
        ~is_present @ (beta**2 * squares.mean(axis=0)),  # what an absent cause did
    ]
    # Residuals are left out of their own fit, or a test could vouch for a driver by itself.
    variance, trust = weigh_residuals(
        residual / (1 - leverage), noise, np.column_stack(sources), count, is_settled=is_settled
    )

    cleaned = x - shared[:, :-1] * (trust * residual / variance)[:, None]
    pushes = Pushes(cleaned, scores) if last is None else last.pushes
    pushes.improve(cleaned)
    effects = fill_gaps(pushes.mean, is_present, beta * (x if last is None else last.effects))
    effects -= effects @ scores.dependencies @ scores.dependencies.T

    trust = trust * narrowness(effects)
    target, weight = y - is_present * (x - effects) @ (beta + control), count * trust / variance
    lift = weight * treated / (weight @ treated**2 or 1.0)
    size, regressors = len(beta), np.hstack([effects, shared_faults(effects, scores)])
    design = regressors - np.outer(treated, lift @ regressors)
    # The prior is on a cause's impact, so that one that tests seldom move may be steeper.
    information = weight @ design**2
    least = max(_UNMOVED * np.quantile(information[:size], 0.75), _ONE_PUSH**2 * np.median(weight))
    unit = 1 / np.sqrt(information + least)
    design *= unit
    odds = np.pad(odds, (0, len(unit) - size), constant_values=_FAULT_ODDS)

    def sample(weight: Floats, sweeps: int) -> Subsets:
        gram, score = cross(design, weight), (weight * target) @ design
        return sample_subsets(gram, score, odds, sweeps, n_named)

    def without_jumps() -> Subsets:
        return sample(weight * ~largest_jumps(effects, scores), sweeps // 3).first(size)

    subsets = sample(weight, sweeps)
    slopes = subsets.mean * unit
    return Regression(
        subsets=subsets.first(size),
        without_jumps=without_jumps,
        slope_unit=unit[:size],
        effects=effects,
        weight=trust * (1 - subsets.probability[size:] * (regressors[:, size:] != 0)).prod(axis=1),
        pushes=pushes,
        intercept=float(lift @ (target - regressors @ slopes)),
        of_faults=regressors[:, size:] @ slopes[size:],
        leverage=_leverage(design[:, (subsets.draws != 0).mean(axis=0) > 0.3], weight),
    )


def _prior_odds(scores: Scores) -> Floats:
    """A candidate that predicts the outcome among units, given all the others, is likelier."""
    odds = scores.varies[:-1].astype(float)
    if scores.has_known_noise and scores.correlation[:-1, -1].any():
        inverse = np.linalg.inv(scores.correlation + RIDGE * np.eye(len(odds) + 1))
        partial = inverse[:-1, -1] ** 2 / np.diag(inverse)[:-1]
        odds *= 1 + (_MOST_ODDS - 1) * partial / (partial + 3 * partial.mean() + 1e-6)
    return odds / (odds.sum() / max(np.count_nonzero(odds), 1) or 1.0)


def _control(scores: Scores, last: Regression) -> Floats:
    """(D,): the slopes of a control variate, which takes out the luck of drawing keen users.

    The metrics that a test did not move show that luck. It counts for less as far as their mix
    follows the pushes by more than noise would, or is itself moved by tests.
    """
    count, effects, beta = scores.count, last.effects, last.beta
    moved, reading = count @ effects**2, scores.common / (scores.common**2).sum(axis=0)
    slopes = reading @ (scores.correlation[:-1] @ np.append(-beta, 1) @ reading)
    if not (scores.has_known_noise and slopes.any() and moved.any()):
        return np.zeros(len(slopes))
    luck = scores.is_present[:, :-1] * (scores.value[:, :-1] - effects) @ slopes
    noise = slopes @ scores.correlation[:-1, :-1] @ slopes
    squares = ((count * luck) @ effects) ** 2 / moved.clip(1e-9)
    following = np.average(squares, weights=moved.clip(max=100))
    own = np.average((last.pushes.dense @ slopes) ** 2, weights=count)
    return slopes / max(following / noise, 1) / (1 + own / noise / _STILL)


def _leverage(held: Floats, weight: Floats) -> Floats:
    inverse = np.linalg.inv(cross(held, weight) + 0.01 * np.eye(held.shape[1]))
    return (weight * (held @ inverse * held).sum(axis=1)).clip(0, 0.95)
