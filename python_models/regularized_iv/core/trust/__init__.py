"""Which experiments disagree with the rest, and how far to trust each. See docs/estimators.md."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, eigh

from regularized_iv.core.contrasts import Contrasts
from regularized_iv.core.estimate import Estimate
from regularized_iv.core.instrument import Instrument
from regularized_iv.core.linalg import cross, group_sums, outer, pseudo_inverse, ratio
from regularized_iv.core.moments import Flags, Floats
from regularized_iv.core.noise import PooledNoise
from regularized_iv.core.rare_events import eventless_share
from regularized_iv.core.score_test import ScoreTest
from regularized_iv.core.trust.mixture import MISLOGGED, SECOND_LINE, SOUND, Mixture
from regularized_iv.core.trust.regression import build_regression
from regularized_iv.core.trust.search import explanations

# A majority means little among fewer experiments, or with fewer rows to each coefficient.
_LEAST_EXPERIMENTS, _LEAST_ROWS = 6, 3
# Below this weight an experiment is left out, since its effects may be of any size.
_NEGLIGIBLE = 0.01
# A second line with this share of the experiments is a second answer, and no longer a fault.
_RIVAL_SHARE = 0.25
# Unless they moved the drivers one way, as outages do, at these log odds.
_ONE_SIDED = np.log(20)
# Doubt about memberships is taken to raise a variance tenfold at most.
_MOST_MISSING = 0.9


class Rival(NamedTuple):
    """Another answer that the experiments allow, set against the best explanation's."""

    shift: Floats  # (D,) its slopes less those
    covariances: Floats  # (2, D, D) of its slopes, and of those at known memberships
    weight: Floats  # (experiments,) how far it trusts each

    def estimate(self, own: Estimate, changes: Floats, confidence_level: float) -> Estimate:
        """The mixture rests on the prior, so only shifts and scales an estimate that does not."""
        variance, best = (changes @ self.covariances * changes).sum(axis=2)
        # An estimate that one experiment decides already has a variance far above `best`.
        factor = np.minimum(ratio(variance, best), 1 + ratio(variance, own.std_error**2))
        covariance = own.covariance * outer(np.sqrt(factor))
        test = ScoreTest(np.diag(covariance), np.full(len(changes), np.inf))
        value = own.value + changes @ self.shift
        return test.estimate(value, covariance, own.identified, confidence_level)


@dataclass(frozen=True)
class Trust:
    """Arrays have an entry for each experiment number."""

    weight: Floats  # the probability that it follows the same slopes as most
    is_mislogged: Flags  # whether its likeliest fault is a driver that moved only in the logs
    rivals: tuple[Rival, ...] = ()
    slopes_vary: bool = False  # among the trusted ones

    @property
    def is_set_aside(self) -> Flags:
        return self.weight < 0.5

    def applied(self, contrasts: Contrasts) -> Contrasts:
        # The weights need no term in the noise correction: a sum that is weighted by the chance
        # of being sound has the same mean as the sum over the sound experiments.
        weight = self.weight[contrasts.experiment]
        return replace(contrasts, count=contrasts.count * weight).subset(weight > 0)


def weigh_experiments(contrasts: Contrasts, noise: PooledNoise, shrunk: Instrument) -> Trust:
    """`shrunk` must be built from the drivers alone."""
    arms, rank = contrasts.arms, shrunk.mean.shape[1]
    size = arms.experiment[-1] + 1
    if (
        not rank
        or len(np.unique(contrasts.experiment)) < _LEAST_EXPERIMENTS
        or contrasts.count.sum() < _LEAST_ROWS * (rank + 1)
        or eventless_share(contrasts).any()  # the noise is then too far from normal
    ):
        return Trust(np.ones(size), np.zeros(size, dtype=bool))
    data = build_regression(contrasts, noise, shrunk)
    best, *others = explanations(data, arms.unknown is None and arms.supplied is None)

    def placed(values: Floats | Flags, otherwise: float = 1.0) -> Floats:
        result = np.full(size, otherwise)
        result[data.experiments] = values
        return result

    def rival(shift: Floats, own: Floats, weight: Floats) -> Rival:
        both = np.array([c[:rank, :rank] for c in (own, pseudo_inverse(best.information))])
        back = data.to_slopes
        return Rival(back @ shift[:rank], back @ both @ back.T, placed(weight))

    # With a second line, even the best explanation has more variance than fixed weights show.
    rivals = [
        rival(mixture.fitted - best.fitted, _covariance(mixture), mixture.trusted)
        for mixture in [best] * best.has_line + others
        if mixture.has_line or np.abs(mixture.trusted - best.trusted).max() > 0.5
    ]
    on_line = [m.membership[SECOND_LINE] for m in (best, *others) if m.has_line]
    is_common = best.has_line and min(share.mean() for share in on_line) > _RIVAL_SHARE
    if is_common and best.one_sidedness < _ONE_SIDED:
        rivals.append(rival(best.offset, pseudo_inverse(best.line_information), on_line[0]))
    # Rounding lets a sum of probabilities be exactly one.
    weight = best.trusted.round(6) * (best.trusted > _NEGLIGIBLE)
    is_mislogged = placed(best.membership.argmax(axis=0) == MISLOGGED, 0) > 0
    return Trust(placed(weight), is_mislogged, tuple(rivals), best.has_growth)


def _covariance(mixture: Mixture) -> Floats:
    """Of `fitted`, less the information that goes on telling two lines apart (Louis 1982)."""
    if not mixture.has_line:
        return pseudo_inverse(mixture.information)
    data, membership, tier = mixture.data, mixture.membership, mixture.tiers(SECOND_LINE)
    in_tier, share = np.eye(tier.max() + 1)[tier], membership[SECOND_LINE]
    found = share @ in_tier
    of_shares = np.diag(found * (1 - found / in_tier.sum(axis=0).clip(1)) + 1)
    complete = block_diag(mixture.information, mixture.line_information, of_shares)

    # Each experiment's score, were it known to lie on the first line or on the second.
    beyond = (mixture.residual - data.effects @ mixture.offset) / mixture.variance[SECOND_LINE]
    first = group_sums(
        data.design * (mixture.residual / mixture.variance[SOUND])[:, None], data.experiment
    )
    second = group_sums(data.effects * beyond[:, None], data.experiment)
    missing = cross(np.column_stack([first, -second, -in_tier]), membership[SOUND] * share)
    lost, vectors = eigh(missing, complete)
    return vectors / (1 - lost.clip(0, _MOST_MISSING)) @ vectors.T
