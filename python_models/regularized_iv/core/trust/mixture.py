"""A mixture of regressions (De Veaux 1989) in which each experiment is of one kind, fitted by EM.

Penalties are in units of log likelihood. They were chosen on the benchmark's tuning worlds: lower
ones set sound experiments aside, and higher ones let changed logging through.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.optimize import nnls
from scipy.special import betaln, gammaln, log_expit

from regularized_iv.core.linalg import cross
from regularized_iv.core.moments import Floats, Ints
from regularized_iv.core.trust.regression import Regression

# The first two kinds are trusted. A loose experiment's slopes vary more than a sound one's.
SOUND, LOOSE, OUTLYING, MISLOGGED, SECOND_LINE = KINDS = range(5)

GROWTH_PENALTY, _FAULT_PENALTY, _FAULT_AND_GROWTH_PENALTY = 4.0, 0.5, 2.0
_KIND_PENALTY = {OUTLYING: 2.0, MISLOGGED: 1.0, SECOND_LINE: 3.0}
_SHARE_PENALTY, _TIERED_LINE_PENALTY = 0.7, 5.0
# Two normals stand in for the heavy tails of an unknown slope times an uncertain effect.
_LOOSE_SHARE, _LOOSE_FACTOR = 0.15, 10.0
# In standard errors. Outliers are rare within this distance, and have Cauchy tails beyond it.
_OUTLYING = 5.0
# A row's noise is the larger of two estimates, so may be overstated by this factor.
_LEAST_NOISE = 0.9
# The prior that most are sound counts as this many experiments, with tiers and without.
_SOUND_PRIOR = {True: 30.0, False: 10.0}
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
        density[SOUND] = _two_modes(data, residual, variance[SOUND], slope)
        if self.has_growth:
            density[SOUND] += np.log1p(-_LOOSE_SHARE)
            density[LOOSE] = np.log(_LOOSE_SHARE) + _normal(data, residual, variance[LOOSE])
            density[[SOUND, LOOSE]] += _skew(data, residual, variance, slope)
            penalty += GROWTH_PENALTY + _FAULT_AND_GROWTH_PENALTY * self.has_faults
        if self.has_faults:
            unexplained = residual + data.jump @ (fitted[:rank] - data.flat)
            density[OUTLYING] = _outlying(data, residual, variance[OUTLYING])
            density[MISLOGGED] = _two_modes(data, unexplained, variance[MISLOGGED], slope)
            penalty += _FAULT_PENALTY
        if self.has_line:
            offset, residual = self._second_line(residual, slope, variance)
            density[SECOND_LINE] = _two_modes(data, residual, variance[SECOND_LINE], slope + offset)
            # Student's prior, so that a far line is unlikely but not impossible.
            penalty += _occam(self.line_information) + (rank + 1) / 2 * np.log1p(offset @ offset)
            penalty += _TIERED_LINE_PENALTY * self.is_tiered
        penalty += self._add_shares(density)

        highest = density.max(axis=0)
        odds = np.exp(density - highest)
        total = odds.sum(axis=0)
        found = {"membership": odds / total, "variance": variance, "fitted": fitted}
        return replace(
            self, **found, offset=offset, score=(highest + np.log(total)).sum() - penalty
        )

    def _variances(self, residual: Floats, slope: Floats) -> Floats:
        """One step of Fisher scoring for the direct effects, from the trusted kinds."""
        data, kinds = self.data, [SOUND, LOOSE][: 1 + self.has_growth]
        known = _LEAST_NOISE * data.noise + data.uncertainty @ slope**2
        sources = np.column_stack([data.noise, data.size, data.strength * self.has_growth])
        factors = np.array([[1, 1, 1], [1, 1, _LOOSE_FACTOR]])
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


def _normal(data: Regression, residual: Floats, variance: Floats) -> Floats:
    return data.total(_row_density(residual, variance))


def _row_density(residual: Floats, variance: Floats) -> Floats:
    return -(residual**2 / variance + np.log(variance)) / 2


def _two_modes(data: Regression, residual: Floats, variance: Floats, slope: Floats) -> Floats:
    """Two normals with this variance together: for an effect that is as observed, and for the rest.

    Where effects are sparse, one normal fits so badly that a second line would be found.
    """
    chance, shift = data.unshrunk, data.driver_noise @ slope
    doubt, whole = data.uncertainty @ slope**2, data.level * (slope @ slope)
    rest = ((doubt - chance * (whole + shift**2 / (1 - chance))) / (1 - chance)).clip(0)
    parts = [(chance, shift, whole), (1 - chance, -shift * chance / (1 - chance), rest)]
    densities = [
        np.log(share)
        + _row_density(residual - mean, (variance - doubt).clip(_LEAST_NOISE * data.noise) + own)
        for share, mean, own in parts
    ]
    return data.total(np.logaddexp(*densities))


def _skew(data: Regression, residual: Floats, variance: Floats, slope: Floats) -> Floats:
    """A slope that strays from the confounded one also magnifies the effect's uncertainty.

    That skews the residuals, which a second line would otherwise be credited with. The factor is
    Edgeworth's first term, bounded, in a form that keeps the total at one (Azzalini 1985).
    """
    extra = variance[LOOSE] - variance[SOUND]
    total = variance[SOUND] + _LOOSE_SHARE * extra
    growth = extra * (_LOOSE_SHARE + 1 / (_LOOSE_FACTOR - 1)) / data.strength.clip(1e-300)
    shape = data.to_drivers @ data.to_drivers.T / data.to_drivers.shape[1]
    skewness = 6 * growth * ((data.effects @ shape * data.uncertainty) @ slope) / total**1.5
    z = residual / np.sqrt(total)
    hermite = (z**3 - 3 * z) / (1 + (z / 3) ** 2) ** 1.5
    return data.total(np.log(2) + log_expit(skewness / 3 * hermite))


def _outlying(data: Regression, residual: Floats, variance: Floats) -> Floats:
    """A beta prime law for the sum of squares, on the scale of `_normal`.

    It vanishes at zero (Johnson and Rossell 2010), so it takes no share of the sound residuals:
    trimming those would pass for less noise, and bias the correction for it.
    """
    half, squares = data.rows / 2, data.total(residual**2 / variance) / _OUTLYING**2
    halves = np.arange(1, data.rows.max() + 1) / 2
    constant = gammaln(halves) - betaln(halves + 2, 0.5) + halves * np.log(2 / _OUTLYING**2)
    shape = 2 * np.log(squares + 1e-12) - (half + 2.5) * np.log1p(squares)
    return constant[data.rows - 1] + shape - data.total(np.log(variance)) / 2
