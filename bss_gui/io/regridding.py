"""Puts masks, label images and maps onto a dataset's grid, by their position in the scanner."""

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.planes import is_placeholder
from bss_gui.core.resampling import overlap_fraction, resample, resample_labels
from bss_gui.io import geometry


def labels_on_grid(labels: np.ndarray, source: Dataset, target: Dataset, name: str) -> np.ndarray:
    """Move masks or label images (n, *source.grid) to the target's grid, by nearest neighbour.

    The result is 0 outside the source's field of view. `name` is for the error messages.
    """
    if (view := geometry.matching_view(labels, source, target)) is not None:
        return view
    grids = _checked_grids(source, target, name)
    resampled = [resample_labels(volume, *grids) for volume in geometry.as_volumes(labels, source)]
    return np.reshape(resampled, (-1, *target.grid))


def maps_on_grid(maps: np.ndarray, source: Dataset, target: Dataset, name: str) -> np.ndarray:
    """Move maps (n, *source.grid) to the target's grid, by linear interpolation.

    The result is NaN outside the source's field of view. NaN in a map marks an unknown value, and
    does not affect its neighbours. `name` is for the error messages.
    """
    if (view := geometry.matching_view(maps, source, target)) is not None:
        return view
    grids = _checked_grids(source, target, name)
    resampled = np.array([resample(volume, *grids) for volume in geometry.as_volumes(maps, source)])
    if np.isnan(resampled).all():
        raise BssError(f"{name} has no value where the data lies. Choose a file from this session.")
    return resampled.reshape(-1, *target.grid)


def _checked_grids(
    source: Dataset, target: Dataset, name: str
) -> tuple[np.ndarray, tuple[int, ...], np.ndarray]:
    """The source's affine and the target's shape and affine, if positions relate the two grids."""
    if not (geometry.is_placed(source) and geometry.is_placed(target)):
        unplaced = "the data" if geometry.is_placed(source) else name
        raise BssError(
            f"{geometry.mismatch(name, source, 'the data', target)}. It cannot be resampled, "
            f"because {unplaced} has no position in the scanner. Choose a file that was made on "
            "this data's grid."
        )
    assert source.affine is not None and target.affine is not None
    if _has_lost_its_geometry(source, target):
        raise BssError(
            f"The header of {name} contains the identity matrix instead of a position in the "
            "scanner, so it cannot be placed on the data. If it was made from this scan, save it "
            "again with the scan's header."
        )
    source_shape, target_shape = (1, *source.grid)[-3:], (1, *target.grid)[-3:]
    # The overlap is estimated on a lattice, which can miss a small image inside a large one.
    if not (
        overlap_fraction(source_shape, source.affine, target_shape, target.affine)
        or resample_labels(
            np.ones(source_shape, bool), source.affine, target_shape, target.affine
        ).any()
    ):
        raise BssError(
            f"{name} does not overlap the data: they lie at different positions in the scanner. "
            "Choose a file from this session, or register it to the data first."
        )
    return source.affine, target_shape, target.affine


def _has_lost_its_geometry(source: Dataset, target: Dataset) -> bool:
    """Whether the source was saved with a default header, as scripts often do.

    Resampling it by that header would put it in the wrong place with no sign of a problem. An
    identity affine is believed only if the source has another size than the target, and the target
    also starts at the origin, so that the two may be one field of view at different resolutions.
    """
    source_affine, target_affine = geometry.file_affine(source), geometry.file_affine(target)
    if sorted(source.grid) == sorted(target.grid):
        return np.allclose(np.abs(source_affine), np.eye(4))
    starts_at_origin = np.abs(target_affine[:3, 3]).max() <= np.abs(target_affine[:3, :3]).max()
    return is_placeholder(geometry.reversed_axes(source_affine)) and not starts_at_origin
