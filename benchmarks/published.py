"""Two published simulations, for docs/accuracy.md: `python -m benchmarks.published`."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from regularized_iv.analysis import fit_analysis
from regularized_iv.core.contrasts import Contrasts, build_contrasts
from regularized_iv.core.moments import ArmMoments, Floats
from regularized_iv.estimators.ivcv import LOSSES, THRESHOLDS, depths, path
from regularized_iv.settings import Settings

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"
DRAWS = 200
UNITS, CONFOUNDING, EFFECT_SCALE, EXTRA_NOISE = 100, 10, 0.4, 0.1
ARM_COUNTS = (100, 250, 1_000, 2_500, 10_000)
Random = np.random.Generator


def contrasts_of(mean: Floats, covariance: Floats, n: int, arms_each: int) -> Contrasts:
    experiment, arm = np.divmod(np.arange(len(mean)), arms_each)
    arms = ArmMoments(
        metrics=tuple(f"m{j}" for j in range(mean.shape[1])),
        experiment_id=experiment.astype(object),
        arm_id=arm.astype(object),
        experiment=experiment,
        cluster=experiment,
        is_control=np.zeros(len(mean), dtype=bool),
        n=np.full(len(mean), float(n)),
        mean=mean,
        covariance=covariance,
    )
    return build_contrasts(arms)


def peysakhovich_eckles(rng: Random, n_arms: int) -> Contrasts:
    """X = Z + U and Y = X + 10 U, simulated unit by unit."""
    hidden, x_noise, y_noise = rng.normal(size=(3, n_arms, UNITS))
    x = EFFECT_SCALE * rng.standard_t(3, (n_arms, 1)) + hidden + EXTRA_NOISE * x_noise
    units = np.stack([x, x + CONFOUNDING * hidden + EXTRA_NOISE * y_noise], axis=2)
    centred = units - units.mean(axis=1, keepdims=True)
    return contrasts_of(units.mean(axis=1), centred.mT @ centred / (UNITS - 1), UNITS, n_arms)


def bibaut(rng: Random, n: int) -> tuple[Contrasts, Floats]:
    beta, sd = np.array([-0.4, 0.04]), np.sqrt([10, 25, 0.01])
    covariance = np.array([[1, -0.1, 0.8], [-0.1, 1, 0], [0.8, 0, 1]]) * np.outer(sd, sd)
    mean = rng.multivariate_normal(np.zeros(3), covariance / n, 2_000)
    moved = rng.normal(0, np.sqrt(0.001), (1_000, 2))
    mean[1::2] += np.column_stack([moved, moved @ beta])
    return contrasts_of(mean, np.tile(covariance, (2_000, 1, 1)), n, 2), beta


def first_slope(name: str, contrasts: Contrasts) -> float:
    *drivers, outcome = contrasts.arms.metrics
    settings = Settings(outcome, tuple(drivers), estimators=(name,))
    return fit_analysis(contrasts, settings).coefficients.estimate[0]


def curves(contrasts: Contrasts) -> dict[str, Floats]:
    """The l0 path, and three losses along it."""
    depth, fold = depths(contrasts, contrasts.x[None])[0], np.arange(len(contrasts)) % 10
    ordinary = np.zeros(len(THRESHOLDS))
    for held_out in (fold == name for name in range(10)):
        beta = path(contrasts.subset(~held_out), depth[~held_out])
        ordinary += ((contrasts.y[held_out] - beta @ contrasts.x[held_out].T) ** 2).sum(axis=1)
    losses = {f"IVCV, {name}": loss(contrasts, depth) for name, loss in LOSSES.items()}
    return {"path": path(contrasts, depth)[:, 0], "ordinary": ordinary / len(fold), **losses}


def plot_bias(rng: Random) -> None:
    formula = CONFOUNDING / UNITS / (3 * EFFECT_SCALE**2 + (1 + EXTRA_NOISE**2) / UNITS)
    names, medians = ("tsls", "l0", "jive"), []
    for n_arms in ARM_COUNTS:
        draws = (peysakhovich_eckles(rng, n_arms) for _ in range(DRAWS))
        medians.append(np.median([[first_slope(e, c) - 1 for e in names] for c in draws], axis=0))
    print(f"Limit of the bias of TSLS: {formula:.3f}\nMedian bias of {names} by number of arms:")
    print(np.column_stack([ARM_COUNTS, medians]).round(3).tolist())
    figure = Figure((6, 3.2), layout="constrained")
    axes = figure.subplots()
    axes.plot(ARM_COUNTS, medians, "o-", label=names)
    axes.axhline(formula, color="black", linestyle="--", label="formula for tsls")
    axes.set(xscale="log", xlabel="Arms", ylabel="Median bias")
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(IMAGES / "tsls-bias.png", dpi=100)


def plot_cross_validation(rng: Random) -> None:
    draws = [curves(peysakhovich_eckles(rng, 2_500)) for _ in range(DRAWS)]
    paths = np.array([draw.pop("path") for draw in draws])
    print(f"Root mean squared error of tsls: {np.sqrt(np.mean((paths[:, 0] - 1) ** 2)):.3f}")
    steps = np.arange(len(THRESHOLDS))
    figure = Figure((9, 3.2), layout="constrained")
    left, right = figure.subplots(1, 2, sharex=True)
    left.plot(steps, np.nanmedian(paths, axis=0), "o-", label="median, with 80% of draws")
    left.fill_between(steps, *np.nanquantile(paths, [0.1, 0.9], axis=0), alpha=0.2)
    left.axhline(1, color="black", linestyle="--", label="truth")
    for name in draws[0]:
        losses = np.array([draw[name] for draw in draws])
        best = np.nanargmin(losses, axis=1)
        error = np.sqrt(np.mean((paths[np.arange(DRAWS), best] - 1) ** 2))
        print(f"{name}: median q {THRESHOLDS[int(np.median(best))]}, error {error:.3f}")
        right.plot(steps, np.nanmean(losses - losses[:, :1], axis=0), "o-", label=name)
    left.set(xlabel="Threshold q", ylabel="Estimate of l0")
    left.set_xticks(steps[::3], [f"{q:g}" for q in THRESHOLDS[::3]])
    right.set(xlabel="Threshold q", ylabel="Mean loss, less that at q = 1")
    for axes in (left, right):
        axes.legend(frameon=False)
    figure.savefig(IMAGES / "l0-path.png", dpi=100)


def report_bibaut(rng: Random) -> None:
    names = ("tsls", "jive", "liml")
    print(f"Median bias in the first coefficient, of {names}, by units in an arm:")
    for n in (5_000, 20_000, 200_000):
        draws = (bibaut(rng, n) for _ in range(DRAWS))
        errors = [[first_slope(name, c) - beta[0] for name in names] for c, beta in draws]
        print(n, np.median(errors, axis=0).round(3))


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    for seed, step in enumerate((plot_bias, plot_cross_validation, report_bibaut)):
        step(np.random.default_rng(seed))
