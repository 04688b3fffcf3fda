"""Each experiment's log density (E,), given its rows' residuals (N,), up to one constant.

`slope` (R,) is the coefficient on the part of the true effects that their posterior means miss.
"""

import numpy as np
from scipy.special import betaln, gammaln, log_expit

from regularized_iv.core.moments import Floats
from regularized_iv.core.trust.regression import Regression

# Two normals stand in for the heavy tails of an unknown slope times an uncertain effect.
LOOSE_SHARE, LOOSE_FACTOR = 0.15, 10.0
# In standard errors. Outliers are rare within this distance, and have Cauchy tails beyond it.
_OUTLYING = 5.0
# A row's noise is the larger of two estimates, so may be overstated by this factor.
LEAST_NOISE = 0.9


def normal(data: Regression, residual: Floats, variance: Floats) -> Floats:
    return data.total(_row_density(residual, variance))


def _row_density(residual: Floats, variance: Floats) -> Floats:
    return -(residual**2 / variance + np.log(variance)) / 2


def two_modes(data: Regression, residual: Floats, variance: Floats, slope: Floats) -> Floats:
    """Two normals with this variance together: for an effect that is as observed, and for the rest.

    Where effects are sparse, one normal fits so badly that a second line would be found.
    """
    chance, shift = data.unshrunk, data.driver_noise @ slope
    doubt, whole = data.uncertainty @ slope**2, data.level * (slope @ slope)
    rest = ((doubt - chance * (whole + shift**2 / (1 - chance))) / (1 - chance)).clip(0)
    noise = (variance - doubt).clip(LEAST_NOISE * data.noise)
    large = np.log(chance) + _row_density(residual - shift, noise + whole)
    small = np.log1p(-chance) + _row_density(residual + shift * chance / (1 - chance), noise + rest)
    return data.total(np.logaddexp(large, small))


def skew(data: Regression, residual: Floats, sound: Floats, loose: Floats, slope: Floats) -> Floats:
    """A slope that strays from the confounded one also magnifies the effect's uncertainty.

    That skews the residuals, which a second line would otherwise be credited with. The factor is
    Edgeworth's first term, bounded, in a form that keeps the total at one (Azzalini 1985).
    """
    extra = loose - sound
    total = sound + LOOSE_SHARE * extra
    growth = extra * (LOOSE_SHARE + 1 / (LOOSE_FACTOR - 1)) / data.strength.clip(1e-300)
    shape = data.to_drivers @ data.to_drivers.T / data.to_drivers.shape[1]
    skewness = 6 * growth * ((data.effects @ shape * data.uncertainty) @ slope) / total**1.5
    z = residual / np.sqrt(total)
    hermite = (z**3 - 3 * z) / (1 + (z / 3) ** 2) ** 1.5
    return data.total(np.log(2) + log_expit(skewness / 3 * hermite))


def outlying(data: Regression, residual: Floats, variance: Floats) -> Floats:
    """A beta prime law for the sum of squares.

    It vanishes at zero (Johnson and Rossell 2010), so it takes no share of the sound residuals:
    trimming those would pass for less noise, and bias the correction for it.
    """
    half, squares = data.rows / 2, data.total(residual**2 / variance) / _OUTLYING**2
    halves = np.arange(1, data.rows.max() + 1) / 2
    constant = gammaln(halves) - betaln(halves + 2, 0.5) + halves * np.log(2 / _OUTLYING**2)
    shape = 2 * np.log(squares + 1e-12) - (half + 2.5) * np.log1p(squares)
    return constant[data.rows - 1] + shape - data.total(np.log(variance)) / 2
