"""A mixture of regressions (De Veaux 1989) in which each experiment is of one kind, fitted by EM.

Penalties are in units of log likelihood. They were chosen on the benchmark's tuning worlds: lower
ones set sound experiments aside, and higher ones let changed logging through.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.optimize import nnls

from regularized_iv.core.linalg import cross
from regularized_iv.core.moments import Floats, Ints
from regularized_iv.core.trust.densities import (
    LEAST_NOISE,
    LOOSE_FACTOR,
    LOOSE_SHARE,
    normal,
    outlying,
    skew,
    two_modes,
)
from regularized_iv.core.trust.regression import Regression

# The first two kinds are trusted. A loose experiment's slopes vary more than a sound one's.
SOUND, LOOSE, OUTLYING, MISLOGGED, SECOND_LINE = KINDS = range(5)

GROWTH_PENALTY = 4.0
# For allowing faults at all, which settles a tie; and more if varying slopes might mimic them.
_FAULT_PENALTY, _FAULT_AND_GROWTH_PENALTY = 0.5, 2.0
# For a kind that holds an experiment.
_KIND_PENALTY = {OUTLYING: 2.0, MISLOGGED: 1.0, SECOND_LINE: 3.0}
# For each share above zero, and for a second line that is free to take just the strongest.
_SHARE_PENALTY, _TIERED_LINE_PENALTY = 0.7, 5.0
# The prior that most are sound counts as this many experiments, with tiers and without.
_SOUND_PRIOR = {True: 30.0, False: 10.0}
# More agreement is no further sign of a fault, since sound tests may all lift a driver too.
_MOST_AGREEMENT = 10.0
# Lost service and lost events lower most metrics, so a shared rise is a weaker sign than a fall.
_RISE_DISCOUNT = 4.0
# A precision that only keeps systems solvable.
VAGUE = 1e-3


def _unfitted() -> Floats:
    return np.zeros(0)


@dataclass(frozen=True)
class Mixture:
    """One explanation of the experiments. The flags say what it allows for."""

    data: Regression
    noise_precision: float  # prior of the coefficients on `driver_noise`, which should be zero
    variance: Floats  # (kinds, N) of the residuals
    membership: Floats = field(default_factory=_unfitted)  # (kinds, E)
    has_faults: bool = False
    has_growth: bool = False  # direct effects grow with strength, as when slopes vary
    has_line: bool = False
    is_tiered: bool = True  # whether the second line's share depends on rank
    fitted: Floats = field(default_factory=_unfitted)  # coefficients on `data.design`
    offset: Floats = field(default_factory=_unfitted)  # (R,) the second line's less the first's
    score: float = -np.inf  # penalized log likelihood

    @property
    def trusted(self) -> Floats:
        return self.membership[SOUND] + self.membership[LOOSE]

    @property
    def residual(self) -> Floats:
        return self.data.target - self.data.design @ self.fitted

    @cached_property
    def precision(self) -> Floats:
        """(kinds, N): each row's weight in each kind's regression."""
        return self.membership[:, self.data.experiment] / self.variance

    @cached_property
    def information(self) -> Floats:
        """On `fitted`, if the memberships were known."""
        rank = self.data.effects.shape[1]
        prior = np.repeat([VAGUE, self.noise_precision + VAGUE, VAGUE], [rank, rank, 1])
        return with_prior(cross(self.data.design, self.precision[[SOUND, LOOSE]].sum(0)), prior)

    @cached_property
    def line_information(self) -> Floats:
        """On `offset`, whose prior has a spread of one noise per noise."""
        return with_prior(cross(self.data.effects, self.precision[SECOND_LINE]), 1.0)

    @property
    def one_sidedness(self) -> float:
        """The log odds that a kind of fault pushes the drivers one way, and sound tests do not.

        Outages cut every driver at once, where treatments move a driver up or down. Rayleigh's
        statistic is near one for headings that scatter, and is their number if they agree.
        Each that agrees doubles the odds.
        """
        heading, groups = self.data.heading, np.vstack([self.trusted, self.membership[OUTLYING:]])
        resultant = groups @ heading
        agreement = (resultant**2).sum(axis=1) / (groups @ (heading**2).sum(axis=1) + VAGUE)
        agreement = agreement.clip(max=_MOST_AGREEMENT) - _RISE_DISCOUNT * (resultant.sum(1) > 0)
        trusted, *faults = agreement.clip(1)
        return max(max(faults) - trusted, 0) * np.log(2)

    def tiers(self, kind: int) -> Ints:
        is_tiered = self.is_tiered or kind != SECOND_LINE
        return self.data.tier if is_tiered else np.zeros_like(self.data.tier)

    def improved(self) -> "Mixture":
        """One step of EM."""
        data, rank = self.data, self.data.effects.shape[1]
        weight = self.precision[SOUND] + self.precision[LOOSE]
        fitted = np.linalg.solve(self.information, (weight * data.target) @ data.design)
        residual, on_noise = data.target - data.design @ fitted, fitted[rank:-1]
        slope = fitted[:rank] - on_noise  # on the true effects less their posterior means
        variance = self._variances(residual, slope)
        penalty = (self.noise_precision * on_noise @ on_noise) / 2
        penalty += _occam(self.information[:rank, :rank] + np.eye(rank))

        density, offset = np.full(self.membership.shape, -np.inf), self.offset
        density[SOUND] = two_modes(data, residual, variance[SOUND], slope)
        if self.has_growth:
            density[SOUND] += np.log1p(-LOOSE_SHARE)
            density[LOOSE] = np.log(LOOSE_SHARE) + normal(data, residual, variance[LOOSE])
            density[[SOUND, LOOSE]] += skew(data, residual, variance[SOUND], variance[LOOSE], slope)
            penalty += GROWTH_PENALTY + _FAULT_AND_GROWTH_PENALTY * self.has_faults
        if self.has_faults:
            unexplained = residual + data.jump @ (fitted[:rank] - data.flat)
            density[OUTLYING] = outlying(data, residual, variance[OUTLYING])
            density[MISLOGGED] = two_modes(data, unexplained, variance[MISLOGGED], slope)
            penalty += _FAULT_PENALTY - self.one_sidedness
        if self.has_line:
            offset, residual = self._second_line(residual, slope, variance)
            density[SECOND_LINE] = two_modes(data, residual, variance[SECOND_LINE], slope + offset)
            # Student's prior, so that a far line is unlikely but not impossible.
            penalty += _occam(self.line_information) + (rank + 1) / 2 * np.log1p(offset @ offset)
            penalty += _TIERED_LINE_PENALTY * self.is_tiered
        penalty += self._add_shares(density)

        highest = density.max(axis=0)
        odds = np.exp(density - highest)
        total = odds.sum(axis=0)
        score = (highest + np.log(total)).sum() - penalty
        return replace(
            self,
            membership=odds / total,
            variance=variance,
            fitted=fitted,
            offset=offset,
            score=score,
        )

    def _variances(self, residual: Floats, slope: Floats) -> Floats:
        """One step of Fisher scoring for the direct effects, from the trusted kinds."""
        data, kinds = self.data, [SOUND, LOOSE][: 1 + self.has_growth]
        known = LEAST_NOISE * data.noise + data.uncertainty @ slope**2
        sources = np.column_stack([data.noise, data.size, data.strength * self.has_growth])
        factors = np.array([[1, 1, 1], [1, 1, LOOSE_FACTOR]])
        root = np.sqrt(self.precision[kinds] / self.variance[kinds])
        design = (root[:, :, None] * sources * factors[kinds, None]).reshape(-1, 3)
        shares = nnls(design, (root * (residual**2 - known)).ravel())[0]
        sound, loose = known + factors * shares @ sources.T
        return np.array([loose if kind == LOOSE else sound for kind in KINDS])

    def _second_line(
        self, residual: Floats, slope: Floats, variance: Floats
    ) -> tuple[Floats, Floats]:
        """Its offset and residuals. Its slopes may vary too. Fills in its row of `variance`."""
        data, precision = self.data, self.precision[SECOND_LINE]
        offset = np.linalg.solve(self.line_information, (precision * residual) @ data.effects)
        residual = residual - data.effects @ offset
        variance[SECOND_LINE] += data.uncertainty @ ((slope + offset) ** 2 - slope**2)
        weight = precision / self.variance[SECOND_LINE] * data.strength
        growth = weight @ (residual**2 - variance[SECOND_LINE]) / (weight @ data.strength + VAGUE)
        variance[SECOND_LINE] += max(growth, 0) * data.strength
        return offset, residual

    def _add_shares(self, density: Floats) -> float:
        """Add each kind's log share to its density, and return the shares' penalty."""
        left, log_left, penalty = np.ones(density.shape[1]), np.zeros(density.shape[1]), 0.0
        for kind in [OUTLYING, MISLOGGED] * self.has_faults + [SECOND_LINE] * self.has_line:
            is_open = self.data.has_jump | (kind != MISLOGGED)
            tier, membership = self.tiers(kind), self.membership[kind] * is_open
            prior = 1 + _SOUND_PRIOR[bool(tier.any())] * np.bincount(tier, is_open) / len(tier)
            found = np.bincount(tier, membership) + 1e-9
            share = found / (np.bincount(tier, left * is_open) + prior)
            density[kind] += np.where(is_open, log_left + np.log(share)[tier], -np.inf)
            left, log_left = left - membership, log_left + is_open * np.log1p(-share)[tier]
            used = 1 if kind == SECOND_LINE else min(found.sum(), 1)
            penalty += _KIND_PENALTY[kind] * used + _SHARE_PENALTY * found.clip(max=1).sum()
            penalty -= prior @ np.log1p(-share)
        density[[SOUND, LOOSE]] += log_left
        return penalty


def with_prior(information: Floats, precision: Floats | float) -> Floats:
    """The small multiple of the diagonal keeps rounding from making it singular."""
    return information + np.diag(precision + 1e-12 * np.diag(information))


def _occam(information: Floats) -> float:
    """What Laplace's approximation charges for coefficients whose prior has unit variance."""
    return float(np.linalg.slogdet(information)[1] / 2)
