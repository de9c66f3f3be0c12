"""Picking pure samples: the corners of the scatter."""

import numpy as np


def successive_projection(points: np.ndarray, n: int) -> list[int]:
    """The columns that lie farthest out, each from the span of those before."""
    lengths = np.einsum("dk,dk->k", points, points)
    basis = np.zeros((0, len(points)))
    corners = []
    for _ in range(n):
        corners.append(int(np.argmax(lengths)))
        along = points[:, corners[-1]] - basis.T @ (basis @ points[:, corners[-1]])
        along /= np.linalg.norm(along) or 1
        lengths -= np.square(along @ points)
        lengths[corners] = -np.inf
        basis = np.vstack([basis, along])
    return corners


def pure_samples(
    scores: np.ndarray, noise: np.ndarray | float = 0.0, held: np.ndarray | None = None
) -> np.ndarray:
    """N columns of principal components (N, k) that span the cone of all of them.

    `noise` is each sample's standard deviation. Dim samples, whose direction it blurs, count less.
    The columns `held` come first, in place of as many samples.
    """
    spread = np.sqrt(np.einsum("dk,dk->d", scores, scores) / scores.shape[1])
    white = scores / spread[:, None]
    floor = 3 * noise * np.linalg.norm(1 / spread) + 1e-6
    white /= np.abs(white[0]) + floor
    if held is not None and held.size:
        basis = np.linalg.qr(held / spread[:, None])[0]
        rest = successive_projection(white - basis @ (basis.T @ white), len(scores) - len(basis.T))
        return np.hstack([held, scores[:, rest]])
    return scores[:, successive_projection(white, len(scores))]
