"""Projecting a simplex of any dimension onto the screen, and mapping screen points back."""

from dataclasses import dataclass

import numpy as np

TETRAHEDRON = (
    np.array([[0, 3, 0], [6**0.5, -1, -(2**0.5)], [0, -1, 8**0.5], [-(6**0.5), -1, -(2**0.5)]]) / 3
)
INITIAL_ROTATION = (0.25, 0.45)  # This shows all four corners on the outline, with one edge behind.


@dataclass(frozen=True, eq=False)
class Projection:
    """A linear map from barycentric coordinates to the screen."""

    places: np.ndarray  # (n, 3): the x, y and depth of each reference corner.
    shown: tuple[int, ...]  # The sources that have a corner of their own in the picture.
    solid: bool = False  # The simplex is drawn as a tetrahedron that can be rotated.

    def flat(self, points: np.ndarray) -> np.ndarray:
        """The screen positions (..., 2) of barycentric points (..., n)."""
        return points @ self.places[:, :2]

    def lifted(self, spots: np.ndarray) -> np.ndarray:
        """The barycentric points (p, n) that screen positions (p, 2) represent."""
        points = np.zeros((len(spots), len(self.places)))
        corners = self.places[list(self.shown)]
        if self.solid:
            found = _deepest(corners, spots)
        elif len(corners) > 3:
            found = _mean_value_coordinates(corners[:, :2], spots)
        else:
            found = _least_norm(corners[:, :2], spots)
        points[:, list(self.shown)] = found
        return points

    def step(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """The change in a point that is dragged between two screen positions, at constant depth."""
        if self.solid:
            return (end - start) @ np.linalg.pinv(self.places[:, :2])
        before, after = self.lifted(np.array([start, end]))
        return after - before

    def turned(self, sideways: float, downwards: float) -> "Projection":
        """The tetrahedron rotated by these angles, in radians."""
        (ca, cb), (sa, sb) = np.cos([sideways, downwards]), np.sin([sideways, downwards])
        yaw = np.array([[ca, 0, -sa], [0, 1, 0], [sa, 0, ca]])
        pitch = np.array([[1, 0, 0], [0, cb, sb], [0, -sb, cb]])
        return Projection(self.places @ yaw @ pitch, self.shown, self.solid)


def projection_of(n: int, shown: tuple[int, ...] | None = None) -> Projection:
    """A line segment, a tetrahedron, or a regular polygon of the sources `shown`.

    Sources that are not shown project onto the centre.
    """
    if shown is None and n == 4:
        return Projection(TETRAHEDRON, (0, 1, 2, 3), solid=True).turned(*INITIAL_ROTATION)
    shown = shown or tuple(range(n))
    angles = (np.pi if n == 2 else np.pi / 2) - 2 * np.pi * np.arange(len(shown)) / len(shown)
    places = np.zeros((n, 3))
    places[list(shown), :2] = np.column_stack([np.cos(angles), np.sin(angles)]).round(12)
    return Projection(places, shown)


def _least_norm(corners: np.ndarray, spots: np.ndarray) -> np.ndarray:
    """The minimum-norm barycentric coordinates, for corners that are centred on the origin."""
    return 1 / len(corners) + spots @ np.linalg.pinv(corners)


def _deepest(corners: np.ndarray, spots: np.ndarray) -> np.ndarray:
    """On each line of sight, the point that is farthest inside the tetrahedron."""
    middle, sight = _least_norm(corners[:, :2], spots), corners[:, 2]
    rising, falling = np.nonzero(np.outer(sight > 1e-9, sight < -1e-9))
    depths = (middle[:, falling] - middle[:, rising]) / (sight[rising] - sight[falling])
    tried = middle[:, None] + depths[..., None] * sight
    return tried[np.arange(len(spots)), tried.min(2).argmax(1)]


def _mean_value_coordinates(corners: np.ndarray, spots: np.ndarray) -> np.ndarray:
    """Floater's mean value coordinates in a polygon: smooth, and linear along each side."""
    # The tiny shift keeps a spot off the corners and sides, where the formula divides by zero.
    rays = corners @ [1, 1j] - (spots @ [1, 1j] + (1e-9 + 2.7e-9j))[:, None]
    tangents = np.tan(np.angle(np.roll(rays, -1, axis=1) / rays) / 2)
    weights = (tangents + np.roll(tangents, 1, axis=1)) / np.abs(rays)
    return weights / weights.sum(1, keepdims=True)
