"""Solve the equation in the directions that experiments moved, with a Fuller-style ridge."""

from dataclasses import dataclass

import numpy as np

from regularized_iv.estimators.adaptive.equation import Equation
from regularized_iv.estimators.adaptive.noise import PooledNoise
from regularized_iv.moments import Flags, Floats

# The first-stage z-score that a direction needs. About 3% of A/A collections reach it, since the
# instrument is chosen on the same data.
_MOVED = 2.2


@dataclass(frozen=True)
class Solution:
    equation: Equation
    noise: PooledNoise
    coefficients: Floats  # (D + 1,) slopes, then the treated intercept
    inverse: Floats  # (D + 1, R + 1) change in the coefficients per unit of the equation
    directions: Floats  # (D, R) columns, of unit noise
    strength: Floats  # (R,) how far experiments moved each, in units of that noise
    is_moved: Flags  # (R,)

    @property
    def vector(self) -> Floats:
        """(-slopes, 1, -intercept)."""
        return np.insert(-self.coefficients, -1, 1.0)

    @property
    def residual(self) -> Floats:
        return self.equation.regressors @ self.vector

    @property
    def residual_df(self) -> int:
        contrasts = self.equation.contrasts
        return max(round(contrasts.count.sum() - self.is_moved.sum() - contrasts.treated.any()), 0)

    def unmoved_part(self, changes: Floats) -> tuple[Floats, Floats]:
        """Each change's (N, D) squared length along unmoved directions, and its level by chance.

        Noise tilts an unmoved direction toward the moved ones. The level is for one direction.
        """
        along, moved = (changes @ self.directions) ** 2, self.is_moved
        return along[:, ~moved].sum(axis=1), along[:, moved] @ self.strength[moved] ** -2.0


def solve(equation: Equation, noise: PooledNoise, screen: bool = True) -> Solution:
    """Unmoved directions stay at the observational slope, which must never be shown.

    A pilot fit turns `screen` off, and so uses every direction with any sign of movement.
    """
    total, basis = equation.total, noise.basis
    slopes = total[:-1, :-2]
    whiten = _row_whitening(equation, noise)
    left, strength, right = np.linalg.svd(whiten @ slopes @ basis, full_matrices=False)
    rows, directions = left.T @ whiten, basis @ right.T
    score = _first_stage_scores(equation, rows, directions, strength)
    is_moved = _moved(score) if screen else score > 0
    # Inverting a noisy matrix errs away from the observational slope, more so with more drivers.
    ridge = min(1.2 + 0.3 * len(strength), 3.5)
    gain = is_moved * strength / (strength**2 + ridge)

    inverse = np.zeros((len(basis) + 1, len(total)))
    inverse[:-1, :-1] = directions * gain @ rows
    if total[-1, -1] > 0:
        inverse[-1] = (np.eye(len(total))[-1] - total[-1, :-2] @ inverse[:-1]) / total[-1, -1]
    start = np.append(noise.confounded, 0.0)
    coefficients = start + inverse @ total @ np.insert(-start, -1, 1.0)
    return Solution(equation, noise, coefficients, inverse, directions, strength, is_moved)


def _row_whitening(equation: Equation, noise: PooledNoise) -> Floats:
    """Combine the slopes' equations so that noise in the drivers gives each a variance of one."""
    contrasts, values = equation.contrasts, equation.moment.values[:, :-1]
    variance = values.T * (noise.level / contrasts.count) @ values
    correction = (values.T @ contrasts.x - equation.total[:-1, :-2]) @ noise.basis
    variance += correction @ correction.T / (contrasts.count.sum() * len(correction))
    scale = 1 / np.sqrt(np.diag(variance).clip(1e-300))
    eigenvalues, vectors = np.linalg.eigh(variance * np.outer(scale, scale))
    return (scale[:, None] * vectors / np.sqrt(eigenvalues.clip(1e-12))).T


def _first_stage_scores(
    equation: Equation, rows: Floats, directions: Floats, strength: Floats
) -> Floats:
    """z-scores for each direction's true spread: negative where effects vary less than noise."""
    padded, vectors = np.pad(rows, [(0, 0), (0, 1)]), np.pad(directions.T, [(0, 0), (0, 2)])
    variance = equation.noise_covariance(padded, vectors, vectors)
    observed = ((equation.moment.values @ padded.T) * (equation.regressors @ vectors.T)).sum(0)
    return np.sign(observed) * strength / np.sqrt(variance.clip(1e-12))


def _moved(score: Floats) -> Flags:
    """A rank test from the weakest direction up; the bar rises as the best of several flukes."""
    order = np.argsort(score)
    passes = score[order] > _MOVED + 1.4 * (np.sqrt(np.arange(1, len(score) + 1)) - 1)
    return np.logical_or.accumulate(passes)[np.argsort(order)]
