"""Did treatment move a unit's attribute? Then a segment's arms hold unlike units."""

import numpy as np
from scipy.special import chdtrc, ndtr, xlogy

from regularized_iv.core.linalg import group_sums, ratio
from regularized_iv.core.moments import ArmMoments, Floats
from regularized_iv.errors import InputError

# Of each of three tests. A refusal stops the build, and analyses are rebuilt daily.
_FALSE_REFUSALS = 1e-5
# Expected units, from which a count is near enough to normal to be pooled.
_ENOUGH = 5


def check_balance(name: str, segments: list[str], arms: ArmMoments, counts: Floats) -> None:
    """`counts` (A, S) are the segments' units. They are tested in each arm, and over all arms."""
    experiment = arms.experiment
    in_arm, in_segment = counts.sum(axis=1, keepdims=True), group_sums(counts, experiment)
    in_segment = in_segment[experiment]
    total = in_segment.sum(axis=1, keepdims=True)
    arm_share, share = ratio(in_arm, total), ratio(in_segment, total)
    expected = in_arm * share
    excess = counts - expected

    def refuse(segment: int, where: str) -> None:
        raise InputError(
            f"Cannot split by '{name}': the share of units in '{segments[segment]}' differs "
            f"between arms {where}, far beyond chance. Treatment seems to move it, which would "
            "bias each segment's slope. Use its value from before assignment, or drop it from `by`."
        )

    # The likelihood ratio of each two-by-two table, which holds in the far tail of small counts.
    cells = [(counts, expected), (in_arm - counts, in_arm - expected)]
    cells += [(in_segment - counts, in_segment - expected)]
    cells += [(total - in_arm - in_segment + counts, total - in_arm - in_segment + expected)]
    deviance = 2 * sum(xlogy(seen, ratio(seen, mean.clip(1e-9))) for seen, mean in cells)
    arm, segment = np.unravel_index(np.argmax(deviance), counts.shape)
    if chdtrc(1, np.max(deviance)) < _FALSE_REFUSALS / counts.size:
        refuse(int(segment), f"in experiment '{arms.experiment_id[arm]}'")

    variance = ratio(expected * (1 - share) * total, (total - 1).clip(1))
    is_thin = (in_arm > 0) & (np.minimum(expected, in_arm - expected) < _ENOUGH)
    is_used = (group_sums(1.0 * is_thin, experiment) == 0)[experiment] & (in_arm > 0)
    df = (group_sums(1.0 * is_used, experiment) - 1).clip(0).sum(axis=0)
    pearson = np.where(is_used, ratio(excess**2, variance.clip(1e-9)), 0).sum(axis=0)
    scattered = np.where(df > 0, chdtrc(df.clip(1), pearson), 1)
    # Controls against the rest (Mantel and Haenszel 1959).
    control_share = group_sums(arm_share * arms.is_control[:, None], experiment)[experiment]
    spread = np.sqrt((arms.is_control @ (variance * (1 - control_share))).clip(0))
    one_way = 2 * ndtr(-np.abs(arms.is_control @ excess) / spread.clip(np.sqrt(_ENOUGH)))
    p_values = np.minimum(scattered, one_way)
    if p_values.min() < _FALSE_REFUSALS / len(segments):
        refuse(int(p_values.argmin()), "over all experiments")
