"""Extracts 2-D slices from the voxel grid and orients them in the radiological convention."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np

from bss_gui.core.dataset import Dataset

# For a slice perpendicular to each RAS axis, these are the RAS axes that run down and to the right
# on the screen. Both run towards their negative end (inferior, posterior, the patient's left).
_SCREEN_AXES = {0: (2, 1), 1: (2, 0), 2: (1, 0)}
_AXIS_END_LETTERS = ("RL", "AP", "SI")
_PLANE_NAMES = ("Sagittal", "Coronal", "Axial")
# An axis is the slice axis if its spacing exceeds the median by this factor. A smaller difference
# may come from rectangular pixels.
_THICK_SLICE_RATIO = 1.2


@dataclass(frozen=True)
class Plane:
    """One slice of the grid, whose rows and columns are in screen order from the top left."""

    grid: tuple[int, ...]
    normal: int | None  # The grid axis perpendicular to the slice. None for a 2-D image.
    level: int  # The slice's index along `normal`.
    axes: tuple[int, int]  # The grid axes that run down and to the right on the screen.
    flips: tuple[bool, bool]  # Whether each of those axes is reversed on the screen.
    pixel_size: tuple[float, float]  # The physical height and width of a pixel.
    orientation_letters: str  # For the top, bottom, left and right. Empty if unknown.
    name: str  # Such as "Axial". Empty if the orientation is unknown.

    @property
    def shape(self) -> tuple[int, int]:
        return self.grid[self.axes[0]], self.grid[self.axes[1]]

    @property
    def index(self) -> tuple[int | slice, ...]:
        """The NumPy index that selects this slice from the grid, before it is oriented."""
        return tuple(self.level if i == self.normal else slice(None) for i in range(len(self.grid)))

    def orient(self, images: np.ndarray) -> np.ndarray:
        """Return a view in screen order of images (..., a, b) that were selected by `index`."""
        if self.axes[0] > self.axes[1]:
            images = images.swapaxes(-1, -2)
        down, right = (-1 if flip else 1 for flip in self.flips)
        return images[..., ::down, ::right]

    def cut(self, array: np.ndarray) -> np.ndarray:
        """Return this slice of an array (..., *grid) as a view (..., rows, columns)."""
        return self.orient(array[(..., *self.index)])

    def read(self, data: Dataset, channels: int | slice = slice(None), step: int = 1) -> np.ndarray:
        """Read this slice of one or more channels as calibrated values, at every `step`th pixel."""
        index = (
            axis_index if isinstance(axis_index, int) else slice(None, None, step)
            for axis_index in self.index
        )
        return self.orient(data.read(channels, *index, dtype=np.float32))

    def to_grid(self, row: int, column: int) -> tuple[int, ...]:
        position = [self.level] * len(self.grid)
        for axis, flip, screen_index in zip(self.axes, self.flips, (row, column), strict=True):
            position[axis] = self.grid[axis] - 1 - screen_index if flip else screen_index
        return tuple(position)

    def from_grid(self, position: tuple[int, ...]) -> tuple[int, int]:
        row, column = (
            self.grid[axis] - 1 - position[axis] if flip else position[axis]
            for axis, flip in zip(self.axes, self.flips, strict=True)
        )
        return row, column


def acquired_normal(data: Dataset) -> int | None:
    """Return the acquisition's slice axis: one of length 1, else the coarsest, else the first."""
    if len(data.grid) < 3:
        return None
    if 1 in data.grid:
        return data.grid.index(1)
    spacing = np.array(data.spacing or (1, 1, 1))
    return int(spacing.argmax()) if spacing.max() > _THICK_SLICE_RATIO * np.median(spacing) else 0


def is_placeholder(affine: np.ndarray) -> bool:
    """Whether the affine is the 0- or 1-based identity that is written when geometry is unknown."""
    # Our axes are (slice, row, column), which is the reverse of a file's (x, y, z).
    is_identity = np.array_equal(affine[:3, :3], np.eye(3)[::-1])
    return is_identity and set(affine[:3, 3]) in ({0}, {1})


def plane_of(data: Dataset, normal: int | None = None, level: int | None = None) -> Plane:
    """Return slice `level` along the axis `normal`, by default the middle acquired slice."""
    if normal is None:
        normal = acquired_normal(data)
    if level is None:
        level = 0 if normal is None else data.grid[normal] // 2
    down, right = (axis for axis in range(len(data.grid)) if axis != normal)
    flips = (False, False)
    orientation_letters = name = ""
    if data.affine is not None and data.oriented and normal is not None:
        directions = data.affine[:3, :3] / np.array(data.spacing)
        nearest_ras_axes = max(
            permutations(range(3)), key=lambda p: abs(directions[p, range(3)]).sum()
        )
        vertical, horizontal = _SCREEN_AXES[nearest_ras_axes[normal]]
        down, right = nearest_ras_axes.index(vertical), nearest_ras_axes.index(horizontal)
        flips = bool(directions[vertical, down] > 0), bool(directions[horizontal, right] > 0)
        orientation_letters = _AXIS_END_LETTERS[vertical] + _AXIS_END_LETTERS[horizontal]
        name = _PLANE_NAMES[nearest_ras_axes[normal]]
        if is_placeholder(data.affine):
            orientation_letters = ""
    size = (data.spacing[down], data.spacing[right]) if data.spacing else (1.0, 1.0)
    return Plane(data.grid, normal, level, (down, right), flips, size, orientation_letters, name)


def matrix_axes(data: Dataset) -> list[int]:
    """The axes of an image's grid as scanners list them: width, height and then any slices."""
    plane = plane_of(data)
    return [*plane.axes[::-1], *(() if plane.normal is None else (plane.normal,))]
