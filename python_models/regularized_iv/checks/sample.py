"""What reading the moments found."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from regularized_iv.checks.check import INFO, PASS, WARN, Check, few, wide_chi_square_tail
from regularized_iv.checks.controls import HOW_TO_NAME
from regularized_iv.core.linalg import diagonals, group_sums, ratio
from regularized_iv.inputs.sample import Sample

# A gap in n that rounding or a few late rows explain.
_COUNT_GAP = 0.01
_BALANCE_LEVEL = 0.001
_NEEDED = ("driver", "covariate", "variance")


def covariate_balance(sample: Sample) -> Iterator[Check]:
    """Arms differ in a covariate only by chance, unless it was measured after assignment."""
    arms = sample.covariates
    if sample.variance_kept is None:
        return
    n, variance = arms.n[:, None], diagonals(arms.covariance)

    def total(values: np.ndarray) -> np.ndarray:
        return group_sums(values, arms.experiment)[arms.experiment]

    if arms.has_units:
        between = n * (arms.mean - total(n * arms.mean) / total(n)) ** 2
        within = total((n - 1) * variance)
        squares, df = ratio(between * (total(n) - 1), within + total(between)), 1 - n / total(n)
        # The worst that skew can do: one outlier, which falls in a small arm.
        excess = total(n) / n - total(n / n)
    else:
        within = total(variance)
        # A control with no variance of its own is the point that the others are measured from.
        precision = within / np.maximum(variance, 1e-12 * within).clip(1e-300) + (within == 0)
        centre = total(precision * arms.mean) / total(precision)
        squares = ratio(precision * (arms.mean - centre) ** 2, within)
        df, excess = 1 - precision / total(precision), 0 * n
    terms = np.where(within > 0, np.broadcast_arrays(squares, df, excess), 0).sum(axis=1)
    tails = [wide_chi_square_tail(*test) if test[1] > 0 else 1.0 for test in terms.T]
    p_values = len(tails) * np.array(tails)
    if moved := few(np.array(arms.metrics, dtype=object)[p_values < _BALANCE_LEVEL]):
        message = (
            f"Arms differ in {moved} by more than chance, so adjusting for it biases the result. "
            "Use only covariates that are measured before assignment."
        )
    else:
        message = "Arms differ in the covariates only by chance."
    yield Check("covariate_balance", None, min(1.0, *p_values), WARN if moved else PASS, message)


def unequal_counts(sample: Sample) -> Iterator[Check]:
    """Reported only when found."""
    gaps = sample.count_gap
    if gaps.any():
        metrics = np.array([*sample.arms.metrics, *sample.covariates.metrics], dtype=object)
        found = f"Within an arm, up to {gaps.max():.1%} of units lack {metrics[gaps.argmax()]}"
        if gaps.max() > _COUNT_GAP:
            advice = "so the metrics may describe different people. Compute all on the same units"
            grade = WARN, f"{found}, {advice}."
        else:
            grade = PASS, f"{found}."
        yield Check("unequal_counts", None, gaps.max(), *grade)


def control_arms(sample: Sample) -> Iterator[Check]:
    arms = sample.arms
    if not len(arms.n):
        return
    controls = pd.DataFrame({"arm": arms.arm_id, "of": arms.experiment})[arms.is_control]
    counts = controls["arm"].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    named = few((f"'{name}' in {count:,}" for name, count in counts.items()), 10)
    known, total = controls["of"].nunique(), arms.experiment[-1] + 1
    message = f"Taken as controls: {named} of {total:,} experiments." if known else ""
    if known < total:
        lacking = arms.arm_id[~np.isin(arms.experiment, controls["of"])]
        message += (
            f" {total - known:,} experiments have no known control among their arms "
            f"({few(lacking)}). {HOW_TO_NAME}"
        )
    yield Check("control_arms", None, known / total, INFO, message.strip())


def shared_controls(sample: Sample) -> Iterator[Check]:
    arms = sample.arms
    first = np.flatnonzero(np.diff(arms.experiment, prepend=-1))
    cluster = arms.cluster[first]
    sharing = arms.experiment_id[first][np.bincount(cluster)[cluster] > 1]
    if len(sharing):
        message = (
            f"{len(sharing):,} experiments ({few(sharing)}) share a control group with others. "
            "They count as one cluster, and identical controls count once."
        )
        yield Check("shared_controls", None, len(sharing), INFO, message)
    else:
        yield Check("shared_controls", None, 0, PASS, "No experiments share a control group.")


def incomplete_arms(sample: Sample) -> Iterator[Check]:
    """Reported only when found. A missing outcome is normal in a running experiment."""
    left_out = sample.exclusions
    faulty = left_out[left_out["reason"].isin([f"missing_{part}" for part in _NEEDED])]
    if len(faulty):
        message = (
            f"{len(faulty):,} arms, in {few(faulty['experiment_id'])}, lack a metric or a variance "
            "and are left out. riv_exclusions lists them."
        )
        share = len(faulty) / (len(faulty) + len(sample.arms.n))
        yield Check("incomplete_arms", None, share, INFO, message)


def covariate_adjustment(sample: Sample) -> Iterator[Check]:
    kept, covariates = sample.variance_kept, sample.covariates.metrics
    if kept is not None:
        message = (
            f"Covariates remove {1 - kept[-1]:.0%} of the variance of {sample.arms.metrics[-1]}."
        )
        yield Check("covariate_adjustment", None, 1 - kept[-1], PASS, message)
    elif covariates and len(sample.arms.n):
        message = (
            f"Some covariances of {few(covariates)} are missing, so no covariate was used. "
            "Give them for a narrower interval."
        )
        yield Check("covariate_adjustment", None, np.nan, INFO, message)


OF_SAMPLE = (
    covariate_balance,
    unequal_counts,
    control_arms,
    shared_controls,
    incomplete_arms,
    covariate_adjustment,
)


def check_sample(sample: Sample) -> list[Check]:
    return [found for check in OF_SAMPLE for found in check(sample)]
