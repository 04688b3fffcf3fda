"""The experiments as an ordinary regression, so that each has a likelihood of its own.

Take from the outcome what the drivers' noise predicts of it. What is left is linear in the
posterior means of the true driver effects, with an error that is unrelated to them: regression
calibration (Carroll et al. 2006). Plain residuals would not do, as they share the drivers' noise.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array, csr_array

from regularized_iv.core.contrasts import Contrasts
from regularized_iv.core.instrument import Instrument
from regularized_iv.core.linalg import blocks, diagonals, group_sums, ratio
from regularized_iv.core.moments import Flags, Floats, Ints
from regularized_iv.core.noise import PooledNoise
from regularized_iv.core.variances import moderated_variance

# Rotating n contrasts together costs n squared, and gains little once they are many.
_MOST_ROTATED = 64
# Faults make experiments stand out, so their shares are fitted apart in these tiers of rank.
_TIERS = (1 / 64, 1 / 16, 1 / 4)
# In standard errors. Among smaller effects, changed logging cannot be told from chance.
_JUMP = 5.0
# In standard errors. An effect of this size counts half in telling which way a group moved.
_CLEAR = 2.0
# The least allows for a prior that is wrong. Above the greatest, the second mode starts to explain
# away the faults of the benchmark's weak collections.
_UNSHRUNK = (0.01, 0.05)


@dataclass(frozen=True)
class Regression:
    """N independent rows, an experiment's arms less one, in units of a typical row's noise."""

    experiments: Ints  # (E,) their numbers in the contrasts
    experiment: Ints  # (N,) index into `experiments`
    target: Floats  # (N,)
    effects: Floats  # (N, R) posterior means of the true driver effects
    uncertainty: Floats  # (N, R) their posterior variances
    driver_noise: Floats  # (N, R) the observed effects less those means
    unshrunk: Floats  # (N,) the chance that the true effects are about as large as observed
    level: Floats  # (N,) variance of the noise in the observed effects
    treated: Floats  # (N,)
    noise: Floats  # (N,) variance of the target's
    size: Floats  # (N,) variance that a direct effect of a fixed spread gives
    to_drivers: Floats  # (R, D) `effects @ to_drivers` has each driver in units of its own noise
    to_slopes: Floats  # (D, R) slopes = confounded + to_slopes @ coefficients
    confounded: Floats  # (D,)

    @cached_property
    def design(self) -> Floats:
        return np.column_stack([self.effects, self.driver_noise, self.treated])

    @cached_property
    def rows(self) -> Ints:
        """(E,): how many each experiment has."""
        return np.bincount(self.experiment)

    @cached_property
    def strength(self) -> Floats:
        """(N,): the expected square of a driver's true effect."""
        squares = (self.effects @ self.to_drivers) ** 2 + self.uncertainty @ self.to_drivers**2
        return squares.mean(axis=1)

    @cached_property
    def rank(self) -> Floats:
        """(E,): the share of experiments that moved the drivers further."""
        order = np.argsort(-self.total(self.strength / self.noise) / self.rows)
        return np.argsort(order) / len(order)

    @cached_property
    def tier(self) -> Ints:
        return np.digitize(self.rank, _TIERS)

    @cached_property
    def heading(self) -> Floats:
        """(E, D): which way treatment moved the drivers, with a length near one if it clearly did.

        It is zero where no control is known.
        """
        lift = self.effects @ self.to_drivers * self.treated[:, None]
        error = np.sqrt(self.total(self.level * self.treated**2))
        lift = ratio(group_sums(lift, self.experiment), error[:, None])
        length = np.linalg.norm(lift, axis=1, keepdims=True)
        return lift * length / (length**2 + _CLEAR**2)

    @cached_property
    def flat(self) -> Floats:
        """(R,): the coefficients at which every slope is zero."""
        unit = np.linalg.norm(self.to_slopes, axis=1, keepdims=True).clip(1e-300)
        return np.linalg.lstsq(self.to_slopes / unit, -self.confounded / unit[:, 0])[0]

    @cached_property
    def jump(self) -> Floats:
        """(N, R): the part of `effects` that is due to the driver that moved most."""
        moved = self.effects @ self.to_drivers
        most = np.abs(moved).argmax(axis=1)
        return moved[np.arange(len(most)), most, None] * np.linalg.pinv(self.to_drivers)[most]

    @cached_property
    def has_jump(self) -> Flags:
        """(E,): whether a driver moved too far for noise to have done it."""
        return self.total((self.jump**2).sum(axis=1) / self.noise > _JUMP**2) > 0

    def total(self, per_row: Floats) -> Floats:
        return np.bincount(self.experiment, per_row).astype(float, copy=False)


def build_regression(contrasts: Contrasts, noise: PooledNoise, shrunk: Instrument) -> Regression:
    b, size = np.append(-noise.confounded, 1), contrasts.size
    # An experiment's own variance excuses a huge unit. The moderated one excuses bad luck.
    moderated = moderated_variance(contrasts, b[:, None]).variance
    variance = np.maximum(moderated, contrasts.noise_times(b) @ b) * size
    level, root = shrunk.level * size, np.sqrt(contrasts.weight)
    x_unit, y_unit = np.sqrt(np.median(level)), np.sqrt(np.median(variance))
    effects, observed = (root[:, None] / x_unit * values for values in (shrunk.mean, shrunk.z))
    kept, unshrunk = _posterior_shape(shrunk)
    back = shrunk.prior.inverse_basis
    to_drivers = back / np.linalg.norm(back, axis=0).clip(1e-300)

    rotation, experiment = _principal_contrasts(contrasts, effects @ to_drivers)
    mixing = rotation**2
    experiments, experiment = np.unique(experiment, return_inverse=True)
    return Regression(
        experiments=experiments,
        experiment=experiment,
        target=rotation @ (root * (contrasts.effect @ b)) / y_unit,
        effects=rotation @ effects,
        uncertainty=mixing @ (kept * level[:, None]) / x_unit**2,
        driver_noise=rotation @ (observed - effects),
        unshrunk=(mixing @ unshrunk).clip(*_UNSHRUNK),
        level=mixing @ level / x_unit**2,
        treated=rotation @ (root * contrasts.treated) / np.median(root),
        noise=mixing @ variance / y_unit**2,
        size=mixing @ size / np.median(size),
        to_drivers=to_drivers,
        to_slopes=shrunk.loadings[:-1] * y_unit / x_unit,
        confounded=noise.confounded,
    )


def _posterior_shape(shrunk: Instrument) -> tuple[Floats, Floats]:
    """The variances (K, R) over those of the noise, and (K,) a value for `unshrunk`.

    By Tweedie's formula the first are in the Jacobian. Along the observed effects it exceeds the
    share that shrinkage keeps, as far as the posterior has a second mode there.
    """
    z, mean = shrunk.z - shrunk.centre, shrunk.mean - shrunk.centre
    variances, along = np.empty(z.shape), np.empty(len(z))
    for rows in blocks(np.broadcast_to(0, (*z.shape, z.shape[1]))):
        jacobian = shrunk.jacobian(rows)
        variances[rows] = diagonals(jacobian).clip(0)
        along[rows] = np.einsum("ki,kij,kj->k", z[rows], jacobian, z[rows])
    excess = ratio(along - (mean * z).sum(axis=1), (z**2).sum(axis=1)).clip(0)
    return variances, ratio(excess, excess + ((z - mean) ** 2).sum(axis=1) / shrunk.level)


def _principal_contrasts(contrasts: Contrasts, effects: Floats) -> tuple[csr_array, Ints]:
    """An (N, K) rotation within experiments, and each row's experiment.

    The new rows have orthogonal effects, so they stay independent if an experiment has slopes of
    its own. The one combination of an experiment's contrasts that is always zero is left out.
    """
    experiment, index = contrasts.experiment, np.arange(len(contrasts))
    first = np.flatnonzero((index - np.searchsorted(experiment, experiment)) % _MOST_ROTATED == 0)
    lengths = np.diff(first, append=len(index))
    # A long column along that combination makes it the first singular vector.
    null = 1e3 * (1 + np.abs(effects).max()) * np.sqrt(1 - contrasts.count)
    columns, keep, entries = np.column_stack([null, effects]), np.ones(len(index), dtype=bool), []
    for length in np.unique(lengths):
        rows = first[lengths == length, None] + np.arange(length)
        vectors = np.linalg.svd(columns[rows])[0] if length > 1 else 1.0
        keep[rows[:, 0]] = contrasts.count[rows].sum(axis=1) > length - 0.5
        entries.append(
            [a.ravel() for a in np.broadcast_arrays(vectors, rows[:, None], rows[..., None])]
        )
    values, row, column = map(np.concatenate, zip(*entries, strict=True))
    return coo_array((values, (row, column))).tocsr()[keep], experiment[keep]
