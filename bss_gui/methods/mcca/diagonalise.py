"""Linear MCCA: the joint diagonalisation of the lagged covariances of whitened signals.

Applied to the features of a kernel space, the same algorithm is the paper's kernel MCCA.
"""

import numpy as np

from bss_gui.core.progress import report_progress, tracked
from bss_gui.methods.mcca.features import FeatureSpace
from bss_gui.methods.mcca.mixtures import Mixtures
from bss_gui.methods.sampling.blocks import BlockLayout, lagged_pair

# The limit on Jacobi sweeps, each of which rotates every pair of components once.
SWEEPS = 30
ANGLE_TOLERANCE = 1e-5  # Radians. The sweeps stop once every rotation is smaller.
KERNEL_SWEEPS = 5  # Kernel spaces are larger, and further sweeps change little.


def linear_rotation(mixtures: Mixtures) -> np.ndarray:
    """Linear MCCA: the rotation (n, n) that jointly diagonalises the lagged covariances."""
    return joint_diagonaliser(lagged_covariances(mixtures.white, mixtures.layout))


def diagonalise_space(space: FeatureSpace) -> tuple[np.ndarray, np.ndarray]:
    """The rotation (d, d) to all components of a kernel space, and its lagged covariances."""
    lagged = lagged_covariances(space.z, space.mixtures.layout)
    return joint_diagonaliser(lagged, KERNEL_SWEEPS), lagged


def lagged_covariances(white: np.ndarray, layout: BlockLayout) -> np.ndarray:
    """The covariance R(τ) of d whitened signals (d, samples) at each lag τ, as (lags, d, d).

    For whitened signals it equals the identity minus half the covariance of the increments, and
    computing it in that way makes it exactly symmetric.
    """
    matrices = []
    for offset in tracked(layout.offsets(), "Measuring lagged covariances"):
        values, lagged_values = lagged_pair(white, layout, offset)
        increments = (lagged_values - values).reshape(len(white), -1)
        semivariance = increments @ increments.T / (2 * increments.shape[1])
        matrices.append(np.eye(len(white)) - semivariance)
    return np.array(matrices)


def joint_diagonaliser(matrices: np.ndarray, sweeps: int = SWEEPS) -> np.ndarray:
    """The orthogonal W (d, d) that makes every W R Wᵀ as diagonal as possible.

    This is equation 15 of the paper cited in `fitting.py`. Jacobi rotations minimise the squared
    off-diagonal entries of the `matrices` R (lags, d, d). For a single matrix, W consists of its
    eigenvectors (equation 14).
    """
    if len(matrices) == 1:
        return np.linalg.eigh(matrices[0])[1].T[::-1]
    size = matrices.shape[1]
    # The eigenvectors of Σ R² are the exact solution if one exists, and otherwise a good start.
    rotation = np.linalg.eigh((matrices @ matrices).sum(0))[1].T[::-1]
    # Single precision is enough to find the angles; the rotation itself stays in double.
    stack = np.ascontiguousarray((rotation @ matrices @ rotation.T).transpose(1, 0, 2), np.float32)
    rounds = _disjoint_pairs(size)
    for sweep in range(sweeps):
        largest_angle = 0.0
        for p, q in rounds:
            report_progress(sweep / sweeps, "Diagonalising")
            diagonal_gap, off_diagonal = stack[p, :, p] - stack[q, :, q], 2 * stack[p, :, q]
            # This is the closed-form angle that minimises entry (p, q) over all the matrices.
            sines = 2 * np.vecdot(diagonal_gap, off_diagonal)
            cosines = np.vecdot(diagonal_gap + off_diagonal, diagonal_gap - off_diagonal)
            angles = np.arctan2(sines, cosines, dtype=float) / 4
            rotation = _rotate_rows(rotation, p, q, angles)
            # The matrices are symmetric, so their columns are rotated as the rows of the transpose.
            stack = _rotate_rows(_rotate_rows(stack, p, q, angles).T.copy(), p, q, angles)
            largest_angle = max(largest_angle, np.abs(angles).max(initial=0))
        if largest_angle < ANGLE_TOLERANCE:
            break
    return rotation


def _rotate_rows(rows: np.ndarray, p: np.ndarray, q: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Rotate each pair of rows (p, q) by its angle, in place."""
    flat_rows = rows.reshape(len(rows), -1)
    cosines, sines = np.cos(angles), np.sin(angles)
    givens_rotations = np.array([[cosines, -sines], [sines, cosines]], rows.dtype).T.copy()
    pair_indices = np.array([p, q]).T
    flat_rows[pair_indices] = givens_rotations @ flat_rows[pair_indices]
    return flat_rows.reshape(rows.shape)


def _disjoint_pairs(size: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Every pair once, in rounds in which no index appears twice."""
    first, second = np.triu_indices(size, 1)
    round_of_pair = (first + second) % size
    return [(first[round_of_pair == k], second[round_of_pair == k]) for k in range(size)]
