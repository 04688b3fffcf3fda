"""Causal cross-validation (IVCV) of l0's threshold, from summary statistics.

Ordinary cross-validation rewards predicting the noise that drivers and outcome share, and so picks
the confounded fit. Both losses here score on noise that is independent of what was fitted.
"""

import numpy as np
from scipy.special import chdtri

from regularized_iv.core.contrasts import Contrasts
from regularized_iv.core.folds import assign_folds
from regularized_iv.core.linalg import cross, square_root, whitener
from regularized_iv.core.moments import Floats, Ints

# With heavy-tailed effects the best threshold can keep only a few very strong contrasts.
THRESHOLDS = (
    1,
    0.5,
    0.2,
    0.1,
    0.05,
    0.02,
    *(float(f"1e-{k}") for k in (2, 3, 4, 6, 8, 16, 32, 64, 128, 256)),
)
_FOLDS = 10
_SPLITS = 10
_SEED = 0
# Less than this share of the spread along a direction is rounding error.
_SINGULAR = 1e-10


def depths(contrasts: Contrasts, x: Floats) -> Ints:
    """(S, K): the last threshold that each contrast passes, for S sets of driver effects."""
    basis = whitener((contrasts.between + contrasts.within)[:-1, :-1])
    rank = basis.shape[1]
    # In that basis noise is of order 1 / sum(weight), so this only stands in where there is none.
    floor = 1e-12 / contrasts.weight.sum() * np.eye(rank)
    white, statistic = (x @ basis).transpose(1, 2, 0), np.empty(x.shape[:2])
    for rows, noise in contrasts.noise_blocks():
        own = basis.T @ noise[:, :-1, :-1] @ basis
        # Where the noise is singular but large, rounding would swallow the floor.
        own += floor + _SINGULAR * np.linalg.trace(own)[:, None, None] * np.eye(rank)
        solved = np.linalg.solve(own, white[rows])
        statistic[:, rows] = np.abs((white[rows] * solved).sum(axis=1)).T
    return np.searchsorted(chdtri(max(rank, 1), THRESHOLDS[1:]), statistic)


def path(contrasts: Contrasts, depth: Ints) -> Floats:
    """(thresholds, P): TSLS at each threshold; NaN for the drivers that it cannot identify."""
    products = _kept_products(contrasts.effect, contrasts.weight, depth)
    return _slopes(products, products[0])


def unbiased_loss(contrasts: Contrasts, depth: Ints) -> Floats:
    """On held-out experiments, (y - x'beta)^2 less the part of it that is noise."""
    weight, fold = contrasts.weight, _folds(contrasts)
    held_out = [weight * (fold == name) for name in np.unique(fold)]
    products = np.array([_kept_products(contrasts.effect, part, depth) for part in held_out])
    total, loss = products.sum(axis=0), np.zeros(len(THRESHOLDS))
    for index, part in enumerate(held_out):
        training = np.delete(products, index, axis=0).sum(axis=0)
        b = _residual_weights(_slopes(training, total[0]))
        loss += ((b @ (products[index, 0] - contrasts.noise_sum(part))) * b).sum(axis=1)
    return loss / weight.sum()


def split_arm_loss(contrasts: Contrasts, depth: Ints) -> Floats:
    """Fit on one half of every arm, and predict the other half's outcome from the first's x."""
    weight, noise = contrasts.weight, _split_noise(contrasts)
    first, second = contrasts.effect + noise, contrasts.effect - noise
    # A half has twice the noise variance.
    half_depths = depths(contrasts, first[..., :-1] / np.sqrt(2))
    signal, loss = contrasts.between, np.zeros(len(THRESHOLDS))
    for fitted, scored, half_depth in zip(first, second, half_depths, strict=True):
        beta = _slopes(_kept_products(fitted, weight, half_depth), signal)
        loss += (scored[:, -1] - beta @ fitted[:, :-1].T) ** 2 @ weight
    return loss / (_SPLITS * weight.sum())


LOSSES = {"unbiased": unbiased_loss, "split_arm": split_arm_loss}


def _kept_products(effect: Floats, weight: Floats, depth: Ints) -> Floats:
    """(thresholds, M, M): cross-products of the contrasts that each threshold keeps."""
    steps = ((depth == step) & (weight > 0) for step in range(len(THRESHOLDS)))
    products = np.array([cross(effect[rows], weight[rows]) for rows in steps])
    return products[::-1].cumsum(axis=0)[::-1]


def _slopes(products: Floats, signal: Floats) -> Floats:
    """NaN where the contrasts span fewer directions than `signal` does."""
    basis = whitener(signal[:-1, :-1])
    spread = basis.T @ products[:, :-1, :-1] @ basis
    values, vectors = np.linalg.eigh(spread)
    # Judged against the largest too, since simulated noise can dwarf a signal near zero.
    is_usable = values > _SINGULAR * values.max(axis=1, initial=1, keepdims=True)
    along = (products[:, None, :-1, -1] @ basis @ vectors) / np.where(is_usable, values, np.nan)[
        :, None
    ]
    return (along @ vectors.mT)[:, 0] @ basis.T


def _residual_weights(slopes: Floats) -> Floats:
    return np.column_stack([-slopes, np.ones(len(slopes))])


def _shuffled_ranks(contrasts: Contrasts) -> Ints:
    """A seeded order of the contrasts that no label, row order or change of scale alters."""
    order = np.argsort(np.abs(contrasts.y), kind="stable")
    return np.random.default_rng(_SEED).permutation(len(order))[np.argsort(order)]


def _folds(contrasts: Contrasts) -> Ints:
    """By experiment; but by arm when one fold would hold most of them."""
    fold = assign_folds(contrasts, _FOLDS)
    return _shuffled_ranks(contrasts) % _FOLDS if np.bincount(fold).max() > len(fold) / 2 else fold


def _split_noise(contrasts: Contrasts) -> Floats:
    """(splits, K, M) draws from each contrast's noise, tied to no label or order of drivers."""
    between, within = np.diag(contrasts.between), np.diag(contrasts.within)
    strength_rank = np.argsort(np.argsort(between / np.where(within > 0, within, 1)))
    draws = np.random.default_rng(_SEED).standard_normal((*contrasts.effect.shape, _SPLITS))
    draws = draws[_shuffled_ranks(contrasts)][:, strength_rank]
    for rows, noise in contrasts.noise_blocks():
        draws[rows] = square_root(noise) @ draws[rows]
    return draws.transpose(2, 0, 1) * np.where(contrasts.y < 0, -1, 1)[:, None]
