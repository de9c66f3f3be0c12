"""Lagged covariances of white signals, and the rotation that makes them all nearly diagonal."""

from collections.abc import Sequence

import numpy as np

from bss_gui.core.progress import Progress, silent, tracked
from bss_gui.methods.kernel_mcca.blocks import Layout, Offset, lagged_pair


def lagged_covariances(
    white: np.ndarray, layout: Layout, offsets: Sequence[Offset], progress: Progress = silent
) -> np.ndarray:
    """R(τ) as (lags, d, d). Made from differences, it is symmetric and blind to block ends."""
    matrices = []
    for offset in tracked(offsets, progress, "Measuring lagged covariances"):
        here, there = lagged_pair(white, layout, offset)
        steps = (there - here).reshape(len(white), -1)
        matrices.append(np.eye(len(white)) - (steps @ steps.T) / (2 * steps.shape[1]))
    return np.array(matrices)


def joint_diagonaliser(
    matrices: np.ndarray, sweeps: int, progress: Progress = silent
) -> np.ndarray:
    """The orthogonal W of equation 15, by Jacobi rotations. One matrix is equation 14."""
    if len(matrices) == 1:
        return np.linalg.eigh(matrices[0])[1].T[::-1]
    size = matrices.shape[1]
    total = np.linalg.eigh((matrices @ matrices).sum(0))[1].T[::-1]
    # Single precision is enough to find the angles; the rotation itself stays in double.
    matrices = (total @ matrices @ total.T).astype(np.float32)
    rounds = _disjoint_pairs(size)
    for sweep in range(sweeps):
        largest = 0.0
        for p, q in rounds:
            progress(sweep / sweeps, "Diagonalising")
            a, b = matrices[:, p, p] - matrices[:, q, q], 2 * matrices[:, p, q]
            angles = np.arctan2(2 * (a * b).sum(0), (a * a - b * b).sum(0), dtype=float) / 4
            rotation = np.eye(size)
            rotation[p, p] = rotation[q, q] = np.cos(angles)
            rotation[p, q], rotation[q, p] = np.sin(angles), -np.sin(angles)
            total, single = rotation @ total, rotation.astype(np.float32)
            matrices = single @ matrices @ single.T
            largest = max(largest, np.abs(angles).max(initial=0))
        if largest < 1e-5:
            break
    return total


def _disjoint_pairs(size: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Every pair once, in rounds in which no index appears twice."""
    first, second = np.triu_indices(size, 1)
    turn = (first + second) % size
    return [(first[turn == k], second[turn == k]) for k in range(size)]
