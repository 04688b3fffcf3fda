"""How far coefficients can move when noise covariances are known only to within a radius.

A noise-corrected estimator solves a linear system whose entries then lie in intervals. The
solutions of such a system have closed-form bounds (Hansen, Bliek and Rohn), exact for one driver.
"""

from dataclasses import dataclass

import numpy as np

from regularized_iv.contrasts import Contrasts
from regularized_iv.estimators.linear import Equation
from regularized_iv.linalg import blocks, diagonals, outer
from regularized_iv.moments import Flags, Floats


@dataclass(frozen=True)
class Range:
    """Where the coefficients can lie, before sampling error."""

    lower: Floats  # (P,)
    upper: Floats  # (P,)
    feedback: Floats  # (P, P) how an error in one coefficient can enlarge those of all

    @property
    def middle(self) -> Floats:
        return (self.lower + self.upper) / 2


def noise_radius(
    contrasts: Contrasts, flagged: Flags, correlation: float | None = None
) -> Contrasts:
    """Contrasts whose "noise" is how far the flagged covariances can be off.

    That is by the given correlation, or else as far as Cauchy-Schwarz allows.
    """
    arms = contrasts.arms
    radius = np.empty(arms.covariance.shape)
    anywhere = flagged.any(axis=0)
    for rows in blocks(radius):
        block = arms.covariance[rows]
        bound = outer(np.sqrt(diagonals(block)))
        # An arm of one unit borrows the covariances of others, known or not.
        mask = flagged[rows] | ((arms.n[rows] == 1)[:, None, None] & anywhere)
        radius[rows] = mask * (
            bound + np.abs(block) if correlation is None else correlation * bound
        )
    return contrasts.with_covariance(radius)


def equation_slack(equation: Equation, radius: Contrasts) -> Floats:
    """(P, M): the most that each entry of `inverse @ equation` can be off."""
    inverse, jacobian = equation.solution.inverse, equation.jacobian
    if jacobian is None:
        return np.abs(inverse) @ radius.noise_sum(equation.gain)[:-1]
    slack = np.zeros((len(inverse), len(inverse) + 1))
    for rows, block in radius.noise_blocks():
        slack += (np.abs(inverse @ jacobian(rows)) @ block[:, :-1]).sum(axis=0)
    return slack


def solution_range(beta: Floats, slack: Floats) -> Range | None:
    """None if some covariances within the slack would leave the system with no single solution."""
    if np.abs(np.linalg.eigvals(slack[:, :-1])).max() >= 1:
        return None
    feedback = np.linalg.inv(np.eye(len(beta)) - slack[:, :-1]).astype(float)
    own, largest = np.diag(feedback), feedback @ (np.abs(beta) + slack[:, -1])
    lower, upper = own * (beta + np.abs(beta)) - largest, own * (beta - np.abs(beta)) + largest
    shrink = 2 * own - 1
    return Range(np.minimum(lower, lower / shrink), np.maximum(upper, upper / shrink), feedback)
