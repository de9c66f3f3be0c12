"""Projecting a simplex of any dimension onto the screen, and mapping screen points back."""

from dataclasses import dataclass

import numpy as np

TETRAHEDRON = (
    np.array([[0, 3, 0], [6**0.5, -1, -(2**0.5)], [0, -1, 8**0.5], [-(6**0.5), -1, -(2**0.5)]]) / 3
)
# In radians. This view shows all four corners on the outline, with one edge behind.
INITIAL_ROTATION = (0.25, 0.45)


@dataclass(frozen=True, eq=False)
class Projection:
    """A linear map from barycentric coordinates to the screen."""

    corner_positions: np.ndarray  # (n, 3): the x, y and depth of each corner of the simplex.
    shown: tuple[int, ...]  # The sources that have a corner of their own in the picture.
    solid: bool = False  # The simplex is drawn as a tetrahedron that can be rotated.

    def to_screen(self, points: np.ndarray) -> np.ndarray:
        """The screen positions (..., 2) of barycentric points (..., n)."""
        return points @ self.corner_positions[:, :2]

    def from_screen(self, screen_points: np.ndarray) -> np.ndarray:
        """The barycentric points (p, n) that screen positions (p, 2) represent."""
        points = np.zeros((len(screen_points), len(self.corner_positions)))
        corners = self.corner_positions[list(self.shown)]
        if self.solid:
            coordinates = _innermost_points(corners, screen_points)
        elif len(corners) > 3:
            coordinates = _mean_value_coordinates(corners[:, :2], screen_points)
        else:
            coordinates = _least_norm(corners[:, :2], screen_points)
        points[:, list(self.shown)] = coordinates
        return points

    def step(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """The change in a point that is dragged between two screen positions, at constant depth."""
        if self.solid:
            return (end - start) @ np.linalg.pinv(self.corner_positions[:, :2])
        before, after = self.from_screen(np.array([start, end]))
        return after - before

    def rotated(self, sideways: float, downwards: float) -> "Projection":
        """The tetrahedron rotated by these angles, in radians."""
        cos_yaw, cos_pitch = np.cos([sideways, downwards])
        sin_yaw, sin_pitch = np.sin([sideways, downwards])
        yaw = np.array([[cos_yaw, 0, -sin_yaw], [0, 1, 0], [sin_yaw, 0, cos_yaw]])
        pitch = np.array([[1, 0, 0], [0, cos_pitch, sin_pitch], [0, -sin_pitch, cos_pitch]])
        return Projection(self.corner_positions @ yaw @ pitch, self.shown, self.solid)


def projection_of(n: int, shown: tuple[int, ...] | None = None) -> Projection:
    """A line segment, a tetrahedron, or a regular polygon of the sources `shown`.

    Sources that are not shown project onto the centre.
    """
    if shown is None and n == 4:
        return Projection(TETRAHEDRON, (0, 1, 2, 3), solid=True).rotated(*INITIAL_ROTATION)
    shown = shown or tuple(range(n))
    angles = (np.pi if n == 2 else np.pi / 2) - 2 * np.pi * np.arange(len(shown)) / len(shown)
    corner_positions = np.zeros((n, 3))
    corner_positions[list(shown), :2] = np.column_stack([np.cos(angles), np.sin(angles)]).round(12)
    return Projection(corner_positions, shown)


def _least_norm(corners: np.ndarray, screen_points: np.ndarray) -> np.ndarray:
    """The minimum-norm barycentric coordinates, for corners that are centred on the origin."""
    return 1 / len(corners) + screen_points @ np.linalg.pinv(corners)


def _innermost_points(corners: np.ndarray, screen_points: np.ndarray) -> np.ndarray:
    """On each line of sight, the point that is farthest inside the tetrahedron."""
    mid_plane_points, view_direction = _least_norm(corners[:, :2], screen_points), corners[:, 2]
    # The innermost point maximises the smallest coordinate. Along a line, that maximum lies where a
    # rising coordinate crosses a falling one, so only those crossings are compared.
    rising, falling = np.nonzero(np.outer(view_direction > 1e-9, view_direction < -1e-9))
    gaps = mid_plane_points[:, falling] - mid_plane_points[:, rising]
    depths = gaps / (view_direction[rising] - view_direction[falling])
    candidates = mid_plane_points[:, None] + depths[..., None] * view_direction
    return candidates[np.arange(len(screen_points)), candidates.min(2).argmax(1)]


def _mean_value_coordinates(corners: np.ndarray, screen_points: np.ndarray) -> np.ndarray:
    """Floater's mean value coordinates in a polygon: smooth, and linear along each side."""
    # The tiny shift keeps a point off the corners and sides, where the formula divides by zero.
    rays = corners @ [1, 1j] - (screen_points @ [1, 1j] + (1e-9 + 2.7e-9j))[:, None]
    tangents = np.tan(np.angle(np.roll(rays, -1, axis=1) / rays) / 2)
    weights = (tangents + np.roll(tangents, 1, axis=1)) / np.abs(rays)
    return weights / weights.sum(1, keepdims=True)
