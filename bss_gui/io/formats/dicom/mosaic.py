"""Splitting images that store a volume as tiles: Siemens mosaics and United Imaging grids."""

import math
from typing import NamedTuple

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.io.formats.dicom.frames import Frame, clock_of, normal_of
from bss_gui.io.formats.dicom.tags import Tags, number

_CSA2_SIGNATURE = b"SV10"  # It starts the current version of Siemens' private image header.


class MosaicLayout(NamedTuple):
    n_tiles: int
    # 1 if the slices run along the plane's normal, -1 if against it, and None if that is unknown.
    direction: int | None


def layout_of(frame: Frame, tags: Tags) -> MosaicLayout:
    """Read the tile count and slice direction. It is slow, so call it once for each series."""
    count, direction = number(tags, "SiemensMosaicCount"), None
    if tags.get("SiemensImageHeader", b"").startswith(_CSA2_SIGNATURE):
        from nibabel.nicom import csareader

        header = csareader.read(tags["SiemensImageHeader"])
        count = csareader.get_n_mosaic(header) or count
        if (normal := csareader.get_slice_normal(header)) is not None:
            direction = 1 if normal.astype(float) @ normal_of(frame.plane.orientation) > 0 else -1
    if not count:
        raise BssError(
            f"{frame.file.pixels.path.name} is a Siemens mosaic, and the private tags that say "
            "how many slices it contains were removed. Export it again with private tags kept."
        )
    return MosaicLayout(int(count), direction)


def siemens_tiles(frame: Frame, tags: Tags, layout: MosaicLayout) -> list[Frame]:
    """One frame for each slice of a Siemens mosaic, with its own position."""
    plane, tiles_per_side = frame.plane, math.ceil(math.sqrt(layout.n_tiles))
    mosaic_shape = np.array(plane.shape)
    step = number(tags, "SpacingBetweenSlices") or plane.thickness
    if (mosaic_shape % tiles_per_side).any() or not (
        plane.orientation and plane.spacing and frame.position and step
    ):
        raise ValueError("its mosaic is not fully described")
    # The stated position is the corner of the whole mosaic, as if centred on the first slice.
    margin = (mosaic_shape - mosaic_shape // tiles_per_side) / 2 * plane.spacing
    corner = frame.position + margin[::-1] @ np.reshape(plane.orientation, (2, 3))
    slice_step = normal_of(plane.orientation) * abs(step) * (layout.direction or 1)
    positions = corner + np.outer(range(layout.n_tiles), slice_step)
    tile_plane = plane._replace(shape=tuple((mosaic_shape // tiles_per_side).tolist()))
    return [
        frame._replace(tile=tile, plane=tile_plane, position=tuple(position))
        for tile, position in enumerate(positions.tolist())
    ]


def united_imaging_tiles(frame: Frame, tags: Tags) -> list[Frame]:
    """One frame for each slice of a United Imaging grid.

    The header lists the position of each tile, and the grid has only as many rows as it needs.
    """
    tiles = tags.get("UihTiles", ())
    positions = [tile.get("ImagePositionPatient", ()) for tile in tiles]
    if {len(position) for position in positions} != {3}:
        raise BssError(
            f"{frame.file.pixels.path.name} is a United Imaging grid, and the private tags that "
            "say where its slices lie were removed. Export it again with private tags kept."
        )
    tiles_per_row = math.ceil(math.sqrt(len(tiles)))
    sizes, remainder = np.divmod(
        frame.plane.shape, (math.ceil(len(tiles) / tiles_per_row), tiles_per_row)
    )
    if remainder.any():
        raise ValueError("its tiles do not fill it")
    tile_plane = frame.plane._replace(shape=(int(sizes[0]), int(sizes[1])))
    return [
        frame._replace(tile=i, plane=tile_plane, position=positions[i], clock=clock_of(tags | tile))
        for i, tile in enumerate(tiles)
    ]


def crop_tile(image: np.ndarray, frame: Frame) -> np.ndarray:
    """The part of a stored image that belongs to this frame."""
    if frame.tile is None:
        return image
    rows, columns = frame.plane.shape
    tile_row, tile_column = divmod(frame.tile, image.shape[1] // columns)
    return image[tile_row * rows :, tile_column * columns :][:rows, :columns]
