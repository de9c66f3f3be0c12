"""The voxel grid of a DICOM series: grouping frames into slices, and computing the affine."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.formatting import size_text
from bss_gui.io.formats.dicom.frames import Frame, ImagePlane, normal_of

LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
# Frames closer than this fraction of the slice thickness are at the same position. Even overlapping
# slices are at least a quarter of their thickness apart.
_SLICE_TOLERANCE = 0.1
# In millimetres. The cap keeps that tolerance small even if the header states a very thick slab.
_DEFAULT_THICKNESS, _MAX_THICKNESS = 0.5, 5
_POSITION_TOLERANCE = 0.25  # In voxels. Scanners often round positions to 0.1 mm.
_DEFAULT_ORIENTATION = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0)


@dataclass(frozen=True, eq=False)
class Grid:
    first: Frame  # The first slice of the volume from which the grid was computed.
    n_slices: int
    lps: np.ndarray  # The affine from (slice, row, column) to LPS patient millimetres.

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.n_slices, *self.first.plane.shape

    @property
    def oriented(self) -> bool:
        return bool(self.first.plane.orientation and self.first.position)


def file_name(frame: Frame) -> str:
    return frame.file.pixels.path.name


def by_slice(frames: Sequence[Frame]) -> list[list[Frame]]:
    """Group the frames by their position along the slice normal, in ascending order."""
    plane = frames[0].plane
    distances = _positions(frames) @ normal_of(plane.orientation)
    order = np.argsort(distances, kind="stable")
    thickness = min(plane.thickness or _DEFAULT_THICKNESS, _MAX_THICKNESS)
    starts_new_slice = np.diff(distances[order]) > _SLICE_TOLERANCE * thickness
    return [
        [frames[i] for i in part] for part in np.split(order, np.flatnonzero(starts_new_slice) + 1)
    ]


def grid_of(channel: Sequence[Frame]) -> Grid:
    """The grid of one volume, given one frame per slice. The slices must be evenly spaced."""
    if len(channel) > 1:
        normal = normal_of(channel[0].plane.orientation)
        _check_spacing(channel, np.diff(_positions(channel), axis=0) @ normal)
    return grid_between(channel)


def grid_between(channel: Sequence[Frame]) -> Grid:
    """The evenly spaced grid from the first of these frames to the last."""
    plane, positions = channel[0].plane, _positions(channel)
    lps = np.eye(4)
    lps[:3, 1:3] = _in_plane_vectors(plane)
    lps[:3, 3] = positions[0]
    if len(channel) == 1:
        lps[:3, 0] = normal_of(plane.orientation) * (plane.thickness or 1)
    else:
        lps[:3, 0] = (positions[-1] - positions[0]) / (len(channel) - 1)
    return Grid(channel[0], len(channel), lps)


def check_on_grid(grid: Grid, channel: Sequence[Frame]) -> None:
    """Raise BssError if the channel differs from the grid in size, orientation or position."""
    first = grid.first
    if len(channel) != grid.n_slices:
        raise _mismatch_error(first, channel[0], f"slices ({grid.n_slices} and {len(channel)})")
    sizes = np.linalg.norm(grid.lps[:3, :3], axis=0)
    for plane, frame in {frame.plane: frame for frame in channel}.items():
        if plane.shape != first.plane.shape:
            shapes = f"{size_text(first.plane.shape)} and {size_text(plane.shape)}"
            raise _mismatch_error(first, frame, f"size ({shapes})")
        if plane != first.plane:
            # This is how far the far edges of the two images lie apart, in millimetres.
            drift = (_in_plane_vectors(plane) - grid.lps[:3, 1:3]) * plane.shape
            if np.abs(drift).max() > 2 * _POSITION_TOLERANCE * sizes[1:].min():
                raise _mismatch_error(first, frame, "pixel size or orientation")
    expected = grid.lps[:3, 3] + np.outer(range(len(channel)), grid.lps[:3, 0])
    offsets = _positions(channel) - expected
    in_voxels = np.abs(np.linalg.solve(grid.lps[:3, :3], offsets.T)).max(axis=0)
    if in_voxels[worst := int(in_voxels.argmax())] > _POSITION_TOLERANCE:
        distance = math.hypot(*offsets[worst])
        raise _mismatch_error(first, channel[worst], f"position ({distance:.3g} mm off the grid)")


def check_position(first: Frame, data: Dataset) -> None:
    """Check that a file which is read again still has the position of the dataset's first slice."""
    # The position in the header of a mosaic is not that of any of its tiles.
    if data.affine is not None and first.position and first.tile is None:
        offset = np.linalg.solve(LPS_TO_RAS @ data.affine, [*first.position, 1])[:3]
        if np.abs(offset).max() > _POSITION_TOLERANCE:
            raise BssError(f"{file_name(first)} has changed in position.")


def _positions(frames: Sequence[Frame]) -> np.ndarray:
    return np.array([frame.position or (0.0, 0.0, 0.0) for frame in frames])


def _in_plane_vectors(plane: ImagePlane) -> np.ndarray:
    """The LPS vectors in millimetres to the next row and to the next column, as (3, 2)."""
    directions = np.reshape(plane.orientation or _DEFAULT_ORIENTATION, (2, 3))
    return directions[::-1].T * (plane.spacing or 1)


def _check_spacing(channel: Sequence[Frame], steps: np.ndarray) -> None:
    median_step = np.sort(steps)[(len(steps) - 1) // 2]
    outlier = int(np.abs(steps - median_step).argmax())
    if abs(steps[outlier] - median_step) > _POSITION_TOLERANCE * median_step:
        fault = (
            "A slice is missing" if steps[outlier] > 1.5 * median_step else "The slices are uneven"
        )
        before, after = channel[outlier : outlier + 2]
        raise BssError(
            f"{fault} between {file_name(before)} and {file_name(after)} of series "
            f"{before.file.series.number}: they lie {steps[outlier]:.3g} mm apart, and the others "
            f"{median_step:.3g} mm. Copy the whole series again, leave it out, or open only the "
            "files on one side of the gap."
        )


def _mismatch_error(frame_a: Frame, frame_b: Frame, difference: str) -> BssError:
    names = [file_name(frame) for frame in (frame_a, frame_b)]
    if frame_a.file.series.number != frame_b.file.series.number:
        names = [f"Series {f.file.series.number} ({file_name(f)})" for f in (frame_a, frame_b)]
    return BssError(
        f"{names[0]} and {names[1]} differ in {difference}. All channels must lie on "
        "one grid: leave out those that differ, or resample them first."
    )
