"""Resampling the contrasts of an exam onto the grid of its reference."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bss_gui.core import limits
from bss_gui.core.dataset import Dataset, NativeImage
from bss_gui.core.errors import BssError
from bss_gui.core.layout import sample_checksum
from bss_gui.core.progress import tracked
from bss_gui.core.resampling import overlap_fraction, resample

MIN_OVERLAP = 0.1  # The fraction of the smaller field of view that must lie in the larger one.


class GridsDiffer(BssError):
    """Images that should be the channels of one dataset cannot be put on one grid."""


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
    note = f"These were resampled onto the grid of {names[reference]}: {'; '.join(resampled)}."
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
