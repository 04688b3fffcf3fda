"""Direct effects: residual variance beyond sampling noise.

Their variance may be constant, or grow with a contrast's noise, or with its strength. Strength is
read from drivers cleaned of the residual, or the noise that they share would pass for growth.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls
from scipy.special import chdtr, chdtrc

from regularized_iv.core.bounds import unknown_radius
from regularized_iv.core.instrument import Instrument
from regularized_iv.core.linalg import normalized, pseudo_inverse
from regularized_iv.core.moments import Floats
from regularized_iv.core.solve import Solution
from regularized_iv.core.variances import Moderated, moderated_variance

# Three strongly correlated tests reject about as often as two independent ones.
_TESTS = 2
# Twice the gain in log likelihood that growth must bring: spurious growth wastes the best data.
_GROWTH_EVIDENCE = 4
_REWEIGHTINGS = 3


@dataclass(frozen=True)
class DirectEffects:
    noise: Moderated  # of the residual
    base: Floats  # (K,) variance of direct effects at no strength
    growth: float  # its slope in strength; zero unless the evidence is clear
    variance: Floats  # (K,) with any growth at all, for standard errors


@dataclass(frozen=True)
class DirectTest:
    """Sargan's (1958) test, with each contrast's own noise."""

    dispersion: float = 1.0  # the residuals' variance over that of their noise
    p_value: float = 1.0  # of one so high
    p_low: float = 1.0  # of one so low
    df: int = 0  # zero if there is nothing to test


def variance_features(noise: Floats, strength: Floats | None = None) -> Floats:
    """(K, 2 or 3): what the variance of direct effects is linear in."""
    return np.column_stack([np.ones(len(noise)), noise, *([] if strength is None else [strength])])


def regress_variance(
    excess: Floats, noise: Floats, features: Floats, count: Floats, total: Floats
) -> Floats:
    """The variance of direct effects per unit of each feature (K, F), none of them negative.

    `excess` is each squared residual less its noise, and `total` a first guess at its variance.
    Reweighting by the fitted variance is Fisher scoring for a normal likelihood.
    """
    for _ in range(_REWEIGHTINGS):
        root = np.sqrt(count) / total
        design = features * root[:, None]
        scale = np.linalg.norm(design, axis=0).clip(1e-300)
        shares = nnls(design / scale, excess * root)[0] / scale
        total = noise + features @ shares
    return shares


def variance_error(total: Floats, count: Floats) -> float:
    """The standard error of a constant variance, fitted to residuals with these variances."""
    return float(total.min() * np.sqrt(2 / (count @ (total.min() / total) ** 2)))


def fit_direct_effects(solution: Solution, instrument: Instrument) -> DirectEffects:
    moderated, own, squares = _residual_variances(solution)
    noise, count = moderated.variance, solution.equation.contrasts.count
    excess = squares - own * (1 + 2 * moderated.shortfall)

    features = variance_features(noise)
    guess = noise * (1 + np.median(squares / noise))
    total = noise + features @ regress_variance(excess, noise, features, count, guess)
    strength = _cleaned_strength(solution, instrument, noise / total)
    shares = regress_variance(excess, noise, variance_features(noise, strength), count, total)
    grown = noise + features @ shares[:2] + shares[2] * strength
    gain = count @ (np.log(total / grown) + (excess + noise) * (1 / total - 1 / grown))
    if gain < _GROWTH_EVIDENCE:
        return DirectEffects(moderated, total - noise, 0.0, grown - noise)
    return DirectEffects(moderated, features @ shares[:2], shares[2], grown - noise)


def direct_test(solution: Solution, instrument: Instrument) -> DirectTest:
    """Score tests for each source, as scaled chi-squares (Satterthwaite 1946).

    The instrument must be fully cleaned. Missing covariances give the most noise that they can.
    """
    if not solution.residual_df:
        return DirectTest()
    moderated, own, squares = _residual_variances(solution)
    contrasts, size = solution.equation.contrasts, np.abs(solution.vector[:-1])
    if (radius := unknown_radius(contrasts)) is not None:
        own += radius.noise_times(size) @ size
    noise, count, strength = moderated.variance, contrasts.count, instrument.strength
    unit = noise / noise.mean()
    features = variance_features(unit, strength / (strength.max() or 1) + 1e-12)
    weights = features * (count / unit / noise)[:, None]
    # These weights divide by the noise twice, once and twice.
    expected = own @ (weights * (1 + np.outer(moderated.shortfall, [2, 1, 2])))
    df = expected**2 / ((own[:, None] * weights).T ** 2 @ (1 / count))
    df *= solution.residual_df / count.sum()
    dispersion = squares @ weights / expected
    smallest = chdtrc(df, df * dispersion).min()
    return DirectTest(
        dispersion=dispersion[1],
        p_value=smallest * (_TESTS - (_TESTS - 1) * smallest),
        p_low=chdtr(df[1], df[1] * dispersion[1]),
        df=solution.residual_df,
    )


def _residual_variances(solution: Solution) -> tuple[Moderated, Floats, Floats]:
    """The residual's noise, moderated and as reported, and its square scaled up for leverage."""
    equation, b = solution.equation, solution.vector[:-1]
    contrasts = equation.contrasts
    noise = moderated_variance(contrasts, b[:, None])
    own = np.maximum(contrasts.noise_times(b) @ b, 1e-6 * noise.variance)
    design = equation.instrument * np.sqrt(equation.variance / contrasts.count)[:, None]
    leverage = (design @ pseudo_inverse(design.T @ design) * design).sum(axis=1)
    return noise, own, solution.residual**2 / (1 - leverage / contrasts.count).clip(0.02)


def _cleaned_strength(solution: Solution, instrument: Instrument, noise_share: Floats) -> Floats:
    slope = solution.noise.residual_slope(solution.vector[:-1]) @ instrument.loadings
    z = instrument.z - instrument.centre - np.outer(noise_share * solution.residual, slope)
    prior, level = instrument.prior, instrument.level
    membership = normalized(prior.likelihood(z, level) * prior.weights)
    return ((instrument.centre + prior.mean(z, level, membership)) ** 2).sum(axis=1)
