"""Constrained maximum likelihood and the weighted median, from R's MendelianRandomization.

They take the metrics' noise as independent, so they get effects rotated to make it so.
"""

import subprocess
from pathlib import Path

import numpy as np
import pandas as pd

from regularized_iv.core.contrasts import Contrasts
from regularized_iv.core.moments import Floats
from regularized_iv.core.noise import pool_noise

ROBUST_PEERS = ("cML", "Median")


def robust_peer_slopes(draws: list[Contrasts]) -> Floats:
    """(draws, peers, D), infinite where a peer fails. `Rscript` must be on the path."""
    rotations = [_rotation(contrasts) for contrasts in draws]
    frames = [_effects(*pair) for pair in zip(draws, rotations, strict=True)]
    table = pd.concat(frames, keys=range(len(frames)), names=["draw", "row"]).to_csv()
    command = ["Rscript", str(Path(__file__).with_suffix(".R"))]
    printed = subprocess.run(command, input=table, stdout=subprocess.PIPE, text=True, check=True)
    rotated = np.loadtxt(printed.stdout.splitlines()).reshape(len(draws), len(ROBUST_PEERS), -1)
    residual = np.dstack([-rotated, np.ones(rotated.shape[:2])]) @ np.array(rotations).mT
    return np.nan_to_num(-residual[..., :-1] / residual[..., -1:], nan=np.inf)


def _rotation(contrasts: Contrasts) -> Floats:
    """(M, M): the drivers whitened, then the outcome less what their noise predicts of it."""
    noise = pool_noise(contrasts)
    outcome = np.append(-noise.confounded, 1)
    outcome /= np.sqrt(outcome @ noise.covariance @ outcome)
    return np.column_stack([np.pad(noise.basis, [(0, 1), (0, 0)]), outcome])


def _effects(contrasts: Contrasts, rotation: Floats) -> pd.DataFrame:
    names = [*(f"x{j}" for j in range(len(rotation) - 1)), "y"]
    errors = np.sqrt([contrasts.noise_times(column) @ column for column in rotation.T])
    frame = pd.DataFrame(contrasts.effect @ rotation, columns=names)
    frame[[f"se_{name}" for name in names]] = errors.T
    return frame.assign(n=2 * np.median(contrasts.arms.n))
