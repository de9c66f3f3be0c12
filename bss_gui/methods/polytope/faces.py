"""The polytope F, where no pixel is negative, in up to three dimensions."""

from dataclasses import dataclass

import numpy as np

from bss_gui.methods.polytope.alpha_space import TOLERANCE

MOST_FACES = 48
START_SIZE = 50  # Of the simplex that is cut down to F: far larger than anything on view.


@dataclass(frozen=True, eq=False)
class Polytope:
    vertices: np.ndarray  # (v, n), as points of α-space. There are none if F is empty.
    edges: np.ndarray  # (e, 2): rows of `vertices`.
    faces: np.ndarray  # For each binding face, the column of the pixel that makes it.


def feasible_polytope(pixels: np.ndarray, spanning: np.ndarray) -> Polytope:
    """F among the points that the rows of `spanning` (2 to 4 points of α-space) combine to.

    A large simplex is cut by the pixel that is most negative at some vertex, until none is.
    """
    size = len(spanning)
    vertices = (np.eye(size) * START_SIZE - (START_SIZE - 1) / size) @ spanning
    touching = ~np.eye(size, dtype=bool)  # Which planes each vertex lies on.
    lowest, culprits = _lowest(vertices, pixels)
    cuts = [-1] * size
    while len(vertices) and lowest.min() < -TOLERANCE and len(cuts) < size + MOST_FACES:
        cuts.append(int(culprits[lowest.argmin()]))
        # Within the tolerance, so that an F that only touches this space is not cut away.
        values = vertices @ pixels[:, cuts[-1]] + TOLERANCE / 4
        kept = values >= 0
        inner, outer = np.nonzero(_joined(touching) & np.outer(kept, ~kept))
        along = (values[inner] / (values[inner] - values[outer]))[:, None]
        added = vertices[inner] + along * (vertices[outer] - vertices[inner])
        vertices = np.vstack([vertices[kept], added])
        planes = np.vstack([touching[kept], touching[inner] & touching[outer]])
        touching = np.column_stack([planes, np.arange(len(vertices)) >= kept.sum()])
        low, blamed = _lowest(added, pixels)
        lowest, culprits = np.append(lowest[kept], low), np.append(culprits[kept], blamed)
    binding = np.array(cuts)[touching.any(0)]
    return Polytope(vertices, np.argwhere(np.triu(_joined(touching))), binding[binding >= 0])


def _joined(touching: np.ndarray) -> np.ndarray:
    """Which vertices share an edge: those that differ in just one of their planes."""
    return touching.astype(np.float32) @ ~touching.T == 1


def _lowest(points: np.ndarray, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values = points @ pixels
    culprits = values.argmin(1)
    return values[np.arange(len(points)), culprits], culprits
