"""One estimator a file, each a pure function of contrasts."""

from regularized_iv.contrasts import Contrasts
from regularized_iv.estimators.jive import solve_jive
from regularized_iv.estimators.l0 import l0_path
from regularized_iv.estimators.liml import solve_liml
from regularized_iv.estimators.observational import solve_observational
from regularized_iv.estimators.tsls import solve_tsls
from regularized_iv.moments import Floats

_SOLVERS = {
    "observational": solve_observational,
    "tsls": solve_tsls,
    "liml": solve_liml,
    "jive": solve_jive,
}


def slopes(name: str, contrasts: Contrasts, l0_loss: str = "unbiased") -> Floats | None:
    """The coefficients alone, of any estimator but `adaptive`. None if nothing is identified."""
    if not len(contrasts):
        return None
    if name == "l0":
        name, contrasts = "tsls", l0_path(contrasts, l0_loss)[1]
    solution = _SOLVERS[name](contrasts)
    return solution.beta if solution.identified.any() else None
