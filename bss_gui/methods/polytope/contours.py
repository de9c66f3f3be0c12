"""The noise-tolerant α-space polytope, as level sets of an image's mean negative part.

The polytope of the CAMNS paper is the set of images Cα + d (see `alpha_space.py`) that have no
negative pixel. With noise that set is tiny or empty, so this module uses

    g(α) = mean over pixels of max(0, −(Cα + d)),

which is convex, and zero on the paper's polytope. Each source has its own value of g, so the level
is interpolated linearly between them. The set on which g stays below that level is still convex,
has every source on its boundary, and equals the paper's polytope when there is no noise.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from bss_gui.methods.polytope.alpha_space import TOLERANCE, AlphaSpace
from bss_gui.methods.polytope.projection import Projection

# How far g exceeds the sources' level on the outer contours, as fractions of the image's mean.
OUTER_LEVELS = (0.01, 0.03, 0.06)
N_EDGE_RAYS, N_RANDOM_RAYS = 120, 160
MAX_REACH = 4  # Rays end at this multiple of the distance to the simplex, which is out of view.
MAX_EXTENT = 1.9  # The picture ends at this multiple of the distance from the centre to a corner.
BISECTIONS = 11
SAMPLED_PIXELS = 1500
# This many of each source's lowest pixels are always sampled, since they define the faces.
LOWEST_PIXELS = 150


@dataclass(frozen=True, eq=False)
class Contours:
    """Points (rays, n) of α-space on the boundary of the polytope and of each outer contour."""

    polytope: np.ndarray
    outer: tuple[np.ndarray, ...]
    is_exact: bool  # No source has a negative pixel, so this is the paper's own polytope.

    def extent(self, projection: Projection) -> np.ndarray:
        """The projected points (k, 2) that a picture of the polytope should include."""
        # A polytope that is far larger than the simplex is cropped, so that the corners stay apart.
        shape = outline(self.polytope, projection).clip(-MAX_EXTENT, MAX_EXTENT)
        # The factor leaves a margin around the drawing.
        return 1.12 * np.vstack([projection.corner_positions[:, :2], shape])


def find_contours(space: AlphaSpace, shown: tuple[int, ...]) -> Contours:
    """Find the contours in the span of the sources `shown`, along rays from their centre."""
    pixels, weights = _weighted_pixels(space.pixels)
    corners = np.eye(space.n_sources)[list(shown)]
    centre, rays = corners.mean(0), _rays(len(corners)) @ corners
    centre_image, slopes = (centre @ pixels).astype(np.float32), (rays @ pixels).astype(np.float32)
    centre_image += TOLERANCE
    levels = np.maximum(-pixels - TOLERANCE, 0) @ weights

    boundaries = []
    radii = np.ones(len(rays))  # Every contour encloses the simplex.
    for excess in (0, *OUTER_LEVELS):
        inside, outside = radii, np.full(len(rays), float(MAX_REACH))
        for _ in range(BISECTIONS):
            middle = (inside + outside) / 2
            images = centre_image + middle[:, None].astype(np.float32) * slopes
            negative_part = -(np.minimum(images, 0, out=images) @ weights)
            is_inside = negative_part <= (centre + middle[:, None] * rays) @ levels + excess
            inside = np.where(is_inside, middle, inside)
            outside = np.where(is_inside, outside, middle)
        radii = inside
        boundaries.append(centre + radii[:, None] * rays)
    return Contours(boundaries[0], tuple(boundaries[1:]), not levels[list(shown)].any())


def outline(points: np.ndarray, projection: Projection) -> np.ndarray:
    """The polygon (k, 2) that a convex set of α-space covers on the screen, from its boundary."""
    xy, angles = projection.to_screen(points), np.linspace(0, 2 * np.pi, 360, endpoint=False)
    if len(projection.shown) == 2:  # An interval is drawn as a band.
        left, right = xy[:, 0].min(), xy[:, 0].max()
        return np.array([[left, -0.4], [right, -0.4], [right, 0.4], [left, 0.4]])
    # The points that lie furthest in each of 360 directions approximate the convex hull.
    hull_indices = (xy @ np.array([np.cos(angles), np.sin(angles)])).argmax(0)
    return xy[hull_indices[hull_indices != np.roll(hull_indices, 1)]]


def _rays(n: int) -> np.ndarray:
    """Directions (rays, n) from the centre of a simplex, each ending on its boundary."""
    pairs = list(combinations(range(n), 2)) if n <= 4 else [(i - 1, i) for i in range(n)]
    steps = np.linspace(0, 1, max(N_EDGE_RAYS // len(pairs), 2) + 1)[:, None]
    corners = np.eye(n)
    if n == 2:
        return corners - 1 / n
    rays = np.vstack([corners[i] + steps * (corners[j] - corners[i]) for i, j in pairs]) - 1 / n
    if n == 3:
        return rays
    # In more dimensions the edges alone miss the places where the faces bulge.
    random_rays = np.random.default_rng(0).normal(size=(N_RANDOM_RAYS, n))
    random_rays -= random_rays.mean(1, keepdims=True)
    return np.vstack([rays, random_rays / (-n * random_rays.min(1, keepdims=True))])


def _weighted_pixels(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A sample (n, k) that includes each source's lowest pixels, with weights that sum to 1."""
    count = pixels.shape[1]
    n_lowest = min(LOWEST_PIXELS, count, SAMPLED_PIXELS // len(pixels))
    is_lowest = np.zeros(count, bool)
    is_lowest[np.argpartition(pixels, n_lowest - 1, axis=1)[:, :n_lowest]] = True
    stride = count // SAMPLED_PIXELS + 1
    lowest, others = np.flatnonzero(is_lowest), np.flatnonzero(~is_lowest)[::stride]
    weights = np.r_[np.ones(len(lowest)), np.full(len(others), stride)].astype(np.float32)
    return pixels[:, np.r_[lowest, others]], weights / weights.sum()
