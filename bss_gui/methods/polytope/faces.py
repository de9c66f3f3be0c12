"""The feasible polytope F in α-space, where no pixel is negative, in up to three dimensions."""

from dataclasses import dataclass

import numpy as np

from bss_gui.methods.polytope.alpha_space import TOLERANCE

MAX_FACES = 48
# The size of the initial simplex that is cut down to F. It is far larger than the view.
START_SIZE = 50


@dataclass(frozen=True, eq=False)
class Polytope:
    vertices: np.ndarray  # (v, n), as points of α-space. There are none if F is empty.
    edges: np.ndarray  # (e, 2): rows of `vertices`.
    faces: np.ndarray  # For each face, the column of the pixel whose constraint forms it.


def feasible_polytope(pixels: np.ndarray, spanning: np.ndarray) -> Polytope:
    """The part of F in the affine span of `spanning`, whose rows are 2 to 4 points of α-space.

    This is a cutting-plane method. A large simplex is repeatedly cut by the constraint of the pixel
    that is most negative at any vertex, until none is negative.
    """
    size = len(spanning)
    vertices = (np.eye(size) * START_SIZE - (START_SIZE - 1) / size) @ spanning
    touching = ~np.eye(size, dtype=bool)  # Which planes each vertex lies on.
    lowest, lowest_pixels = _lowest(vertices, pixels)
    cuts = [-1] * size
    while len(vertices) and lowest.min() < -TOLERANCE and len(cuts) < size + MAX_FACES:
        cuts.append(int(lowest_pixels[lowest.argmin()]))
        # The offset keeps an F that only touches this subspace from being cut away entirely.
        values = vertices @ pixels[:, cuts[-1]] + TOLERANCE / 4
        kept = values >= 0
        inner, outer = np.nonzero(_joined(touching) & np.outer(kept, ~kept))
        along = (values[inner] / (values[inner] - values[outer]))[:, None]
        added = vertices[inner] + along * (vertices[outer] - vertices[inner])
        vertices = np.vstack([vertices[kept], added])
        planes = np.vstack([touching[kept], touching[inner] & touching[outer]])
        touching = np.column_stack([planes, np.arange(len(vertices)) >= kept.sum()])
        low, new_pixels = _lowest(added, pixels)
        lowest = np.append(lowest[kept], low)
        lowest_pixels = np.append(lowest_pixels[kept], new_pixels)
    binding = np.array(cuts)[touching.any(0)]
    return Polytope(vertices, np.argwhere(np.triu(_joined(touching))), binding[binding >= 0])


def _joined(touching: np.ndarray) -> np.ndarray:
    """Which vertices share an edge: those that differ in just one of their planes."""
    return touching.astype(np.float32) @ ~touching.T == 1


def _lowest(points: np.ndarray, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lowest pixel value in each point's image, and the column of that pixel."""
    values = points @ pixels
    lowest_pixels = values.argmin(1)
    return values[np.arange(len(points)), lowest_pixels], lowest_pixels
