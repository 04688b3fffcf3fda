"""Direct effects: residual variance beyond sampling noise.

Their variance may be constant, or grow with a contrast's noise, or with its strength. Strength is
read from drivers cleaned of the residual, or the noise that they share would pass for growth.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import chdtrc

from regularized_iv.estimators.adaptive.prior import normalized
from regularized_iv.estimators.adaptive.solve import Solution
from regularized_iv.estimators.adaptive.steady import Steady, steady_variance
from regularized_iv.moments import Floats

# Three strongly correlated tests reject about as often as two independent ones.
_TESTS = 2
# Twice the gain in log likelihood that growth must bring: spurious growth wastes the best data.
_GROWTH_EVIDENCE = 4


@dataclass(frozen=True)
class DirectEffects:
    noise: Steady  # of the residual
    base: Floats  # (K,) variance of direct effects at no strength
    growth: float  # its slope in strength; zero unless the evidence is clear
    variance: Floats  # (K,) with any growth at all, for standard errors


def fit_direct_effects(solution: Solution) -> DirectEffects:
    """Regress squared residuals, less their noise, on the three sources, with no negative term."""
    steady, own, squares = _residual_variances(solution)
    noise, own = steady.variance, own * (1 + 2 * steady.shortfall)
    count = solution.equation.contrasts.count

    def regress(features: Floats, total: Floats) -> Floats:
        for _ in range(3):
            root = np.sqrt(count) / total
            shares = _non_negative_fit(features * root[:, None], (squares - own) * root)
            total = noise + features @ shares
        return shares

    features = np.column_stack([np.ones(len(noise)), noise])
    total = noise + features @ regress(features, noise * (1 + np.median(squares / noise)))
    strength = _cleaned_strength(solution, noise / total)
    shares = regress(np.column_stack([features, strength]), total)
    grown = noise + features @ shares[:2] + shares[2] * strength
    gain = count @ (np.log(total / grown) + (squares - own + noise) * (1 / total - 1 / grown))
    if gain < _GROWTH_EVIDENCE:
        return DirectEffects(steady, total - noise, 0.0, grown - noise)
    return DirectEffects(steady, features @ shares[:2], shares[2], grown - noise)


def direct_p_value(solution: Solution) -> float:
    """Score tests for each source, as scaled chi-squares. The instrument must be fully cleaned."""
    if not solution.residual_df:
        return 1.0
    steady, own, squares = _residual_variances(solution)
    noise, moment = steady.variance, solution.equation.moment
    count, strength = moment.contrasts.count, moment.instrument.strength
    unit = noise / noise.mean()
    features = np.column_stack([np.ones(len(unit)), unit, strength / (strength.max() or 1) + 1e-12])
    weights = features * (count / unit / noise)[:, None]
    # These weights divide by the noise twice, once and twice.
    expected = own @ (weights * (1 + np.outer(steady.shortfall, [2, 1, 2])))
    df = expected**2 / ((own[:, None] * weights).T ** 2 @ (1 / count))
    df *= solution.residual_df / count.sum()
    smallest = chdtrc(df, df * (squares @ weights) / expected).min()
    return float(smallest * (_TESTS - (_TESTS - 1) * smallest))


def _residual_variances(solution: Solution) -> tuple[Steady, Floats, Floats]:
    """The residual's noise, steady and as reported, and its square scaled up for its leverage."""
    contrasts, b = solution.equation.contrasts, solution.vector[:-1]
    noise = steady_variance(contrasts, b[:, None])
    own = np.maximum(contrasts.noise_times(b) @ b, 1e-6 * noise.variance)
    moment = solution.equation.moment
    design = moment.values * np.sqrt(moment.variance / contrasts.count)[:, None]
    design /= np.linalg.norm(design, axis=0).clip(1e-300)
    leverage = (design @ np.linalg.pinv(design.T @ design, 1e-10) * design).sum(axis=1)
    return noise, own, solution.residual**2 / (1 - leverage / contrasts.count).clip(0.02)


def _cleaned_strength(solution: Solution, noise_share: Floats) -> Floats:
    instrument, b = solution.equation.moment.instrument, solution.vector[:-1]
    slope = solution.noise.residual_slope(b) @ instrument.loadings
    z = instrument.z - np.outer(noise_share * solution.residual, slope)
    prior, level = instrument.prior, instrument.level
    membership = normalized(prior.likelihood(z, level) * prior.weights)
    return (prior.mean(z, level, membership) ** 2).sum(axis=1)


def _non_negative_fit(design: Floats, target: Floats) -> Floats:
    """Least squares over each subset of a few columns; the best with no negative coefficient."""
    scale = np.linalg.norm(design, axis=0).clip(1e-300)
    gram, pull = (design / scale).T @ (design / scale), target @ design / scale
    gram += 1e-9 * np.eye(len(gram))
    best = np.zeros(len(gram))
    for size in range(1, len(gram) + 1):
        for columns in map(list, combinations(range(len(gram)), size)):
            trial = np.zeros(len(gram))
            trial[columns] = np.linalg.solve(gram[np.ix_(columns, columns)], pull[columns])
            if trial.min() >= 0 and trial @ pull > best @ pull:
                best = trial
    return best / scale
