"""Choosing the reference among the contrasts of an exam, and resampling the others onto it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bss_gui.core import limits
from bss_gui.core.dataset import Dataset, NativeImage
from bss_gui.core.errors import BssError
from bss_gui.core.formatting import truncated_list
from bss_gui.core.layout import sample_checksum
from bss_gui.core.progress import tracked
from bss_gui.core.resampling import overlap_fraction, resample

# A scan with more volumes than this, such as a dynamic series, is not one contrast of an exam.
MAX_CHANNELS_PER_SCAN = 3
MIN_OVERLAP = 0.1  # The fraction of the smaller field of view that must lie in the larger one.
# A scan is a 3-D acquisition, which has no slice plane, if its voxels are this close to cubes.
_MAX_ISOTROPIC_RATIO = 1.5
_PLANES = ("sagittal", "coronal", "axial")
_ANATOMICAL = ("T1w", "T2w", "FLAIR", "PDw")


class GridsDiffer(BssError):
    """Images that should be the channels of one dataset cannot be put on one grid."""


def slice_plane(affine: np.ndarray) -> str:
    """The anatomical plane of the slices, or an empty string if the voxels are nearly cubes."""
    sizes = np.linalg.norm(affine[:3, :3], axis=0)
    if sizes.max() < _MAX_ISOTROPIC_RATIO * sizes.min():
        return ""
    return _PLANES[np.abs(affine[:3, sizes.argmax()]).argmax()]


def default_reference(contrasts: Sequence[str | None], affines: Sequence[np.ndarray]) -> int:
    """The anatomical contrast with the smallest voxels, in the plane that most scans share."""
    planes = [slice_plane(affine) for affine in affines]
    counts = Counter(planes)

    def sort_key(index: int) -> tuple[bool, int, float, int]:
        name = contrasts[index]
        is_anatomical = name is not None and name.startswith(_ANATOMICAL)
        votes = counts[planes[index]] if planes[index] else max(counts.values())
        voxel_volume = float(f"{abs(np.linalg.det(affines[index])):.3g}")
        preference = _ANATOMICAL.index(name) if name in _ANATOMICAL else len(_ANATOMICAL)
        return not is_anatomical, -votes, voxel_volume, preference

    return min(range(len(affines)), key=sort_key)


def default_scans(contrasts: Sequence[str | None], affines: Sequence[np.ndarray]) -> list[int]:
    """The indices of the scans to open. Repeats of a contrast in other planes are left out.

    They add no information about the tissues, and cover only a part of the reference's volume.
    """
    if not affines:
        return []
    planes = [slice_plane(affine) for affine in affines]
    preferred_planes = "", planes[default_reference(contrasts, affines)]
    plane_of_contrast = dict(zip(contrasts[::-1], planes[::-1], strict=True))
    plane_of_contrast |= {
        name: plane
        for name, plane in zip(contrasts, planes, strict=True)
        if plane in preferred_planes
    }
    return [
        index for index, name in enumerate(contrasts) if planes[index] == plane_of_contrast[name]
    ]


def requested_reference(number: int, n_channels: int) -> int:
    """Convert the `reference` option to an index."""
    if number > n_channels:
        raise BssError(f"The reference must be a channel from 1 to {n_channels}, not {number}.")
    return number - 1


def on_reference_grid(template: Dataset, images: Sequence[NativeImage], reference: int) -> Dataset:
    """Resample each channel's image onto the grid of the reference channel.

    `template` supplies everything except the values and the geometry. The result keeps the images
    that were interpolated, so that registration can start from them.
    """
    names, target = template.channel_names, images[reference]
    grid = target.values.shape
    limits.check_channels((len(images), *grid), 4, "This exam")
    for name, image in zip(names, images, strict=True):
        _check_overlap(name, image, names[reference], target)
    stored = np.empty((len(images), *grid), np.float32)
    native: list[NativeImage | None] = []
    for channel, image in zip(stored, tracked(images, "Resampling the contrasts"), strict=True):
        channel[...] = resample(image.values, image.affine, grid, target.affine)
        is_copy = image.values.shape == grid and np.allclose(image.affine, target.affine, atol=1e-4)
        native.append(None if is_copy else replace(image, checksum=sample_checksum(channel)))
    scans = zip(template.acquisition.channels, native, strict=True)
    parameters = tuple(replace(scan, slice_values=()) if image else scan for scan, image in scans)
    resampled = [name for name, image in zip(names, native, strict=True) if image]
    note = f"Resampled onto the grid of {names[reference]}: {truncated_list(resampled)}."
    return replace(
        template,
        stored=stored,
        slopes=None,
        intercepts=None,
        affine=target.affine,
        acquisition=replace(template.acquisition, channels=parameters),
        native_images=tuple(native),
        reference_channel=reference,
        origin=replace(template.origin, notes=(*template.origin.notes, note), layout=None),
    )


def _check_overlap(name: str, image: NativeImage, reference_name: str, target: NativeImage) -> None:
    grids = [(scan.values.shape, scan.affine) for scan in (image, target)]
    overlap = max(overlap_fraction(*grids[0], *grids[1]), overlap_fraction(*grids[1], *grids[0]))
    if overlap < MIN_OVERLAP:
        raise GridsDiffer(
            f"{name} and {reference_name} {'hardly' if overlap else 'do not'} overlap in the "
            "scanner's coordinates, so they cannot be channels of one set. They may show different "
            "parts of the body, or come from different visits. Leave one of them out."
        )
