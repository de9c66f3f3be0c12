"""Lagged covariances of whitened signals, and their approximate joint diagonalisation."""

from collections.abc import Sequence

import numpy as np

from bss_gui.core.progress import report_progress, tracked
from bss_gui.methods.sampling.blocks import BlockLayout, Offset, lagged_pair


def lagged_covariances(
    white: np.ndarray, layout: BlockLayout, offsets: Sequence[Offset]
) -> np.ndarray:
    """R(τ) as (lags, d, d). It is computed from differences, so it is symmetric."""
    matrices = []
    for offset in tracked(offsets, "Measuring lagged covariances"):
        here, there = lagged_pair(white, layout, offset)
        steps = (there - here).reshape(len(white), -1)
        matrices.append(np.eye(len(white)) - (steps @ steps.T) / (2 * steps.shape[1]))
    return np.array(matrices)


def joint_diagonaliser(matrices: np.ndarray, sweeps: int) -> np.ndarray:
    """The orthogonal W of equation 15, by Jacobi rotations. A single matrix gives equation 14."""
    if len(matrices) == 1:
        return np.linalg.eigh(matrices[0])[1].T[::-1]
    size = matrices.shape[1]
    total = np.linalg.eigh((matrices @ matrices).sum(0))[1].T[::-1]
    # Single precision is enough to find the angles; the rotation itself stays in double.
    stack = np.ascontiguousarray((total @ matrices @ total.T).transpose(1, 0, 2), np.float32)
    rounds = _disjoint_pairs(size)
    for sweep in range(sweeps):
        largest = 0.0
        for p, q in rounds:
            report_progress(sweep / sweeps, "Diagonalising")
            a, b = stack[p, :, p] - stack[q, :, q], 2 * stack[p, :, q]
            angles = np.arctan2(2 * np.vecdot(a, b), np.vecdot(a + b, a - b), dtype=float) / 4
            total = _rotated_rows(total, p, q, angles)
            # The matrices are symmetric, so their columns are rotated as the rows of the transpose.
            stack = _rotated_rows(_rotated_rows(stack, p, q, angles).T.copy(), p, q, angles)
            largest = max(largest, np.abs(angles).max(initial=0))
        if largest < 1e-5:
            break
    return total


def _rotated_rows(rows: np.ndarray, p: np.ndarray, q: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Rotate each pair of rows (p, q) by its angle, in place."""
    pairs = rows.reshape(len(rows), -1)
    cosines, sines = np.cos(angles), np.sin(angles)
    turns = np.array([[cosines, -sines], [sines, cosines]], rows.dtype).T.copy()
    both = np.array([p, q]).T
    pairs[both] = turns @ pairs[both]
    return pairs.reshape(rows.shape)


def _disjoint_pairs(size: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Every pair once, in rounds in which no index appears twice."""
    first, second = np.triu_indices(size, 1)
    turn = (first + second) % size
    return [(first[turn == k], second[turn == k]) for k in range(size)]
