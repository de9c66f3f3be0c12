"""Reads PNG, JPEG and BMP images, and writes maps as 16-bit PNG files with a colour composite."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import imageio.v3 as iio
import numpy as np
from imagecodecs import png_decode

from bss_gui.core import limits
from bss_gui.core.acquisition import Acquisition
from bss_gui.core.dataset import Dataset, Origin
from bss_gui.core.load_options import LoadOptions
from bss_gui.core.parallel import in_threads
from bss_gui.core.planes import plane_of
from bss_gui.core.progress import report_progress, tracked
from bss_gui.core.rendering import composite, display_limits
from bss_gui.io.arrays.components import NOT_A_SERIES, colour_channels
from bss_gui.io.csv_writer import write_csv
from bss_gui.io.formats.png_encoder import png_bytes
from bss_gui.io.formats.registry import split_name
from bss_gui.io.geometry import apply_orientation, as_volumes
from bss_gui.io.streams import ProgressFile, finite_range, pieces

_LABELS = {".png": "PNG", ".bmp": "BMP", ".jpg": "JPEG", ".jpeg": "JPEG"}
_WHITE = 65535
_MAX_STRETCH = 20
_STEP = "Writing the pictures"


def read(path: Path, options: LoadOptions, as_channel: bool = False) -> Dataset:
    planes = np.moveaxis(np.atleast_3d(_pixels(path)), -1, 0)
    stored, names, notes = colour_channels(planes, as_channel)
    origin = Origin(files=(path,), format=_LABELS[split_name(path)[1]], notes=notes)
    acquisition = NOT_A_SERIES if names else Acquisition()
    return Dataset(stored, channel_names=names, acquisition=acquisition, origin=origin)


def _pixels(path: Path) -> np.ndarray:
    """The image as (rows, columns) or (rows, columns, colours), with its EXIF rotation applied."""
    with ProgressFile(path) as file:
        start = file.peek(26)
        is_16_bit_colour = start.startswith(b"\x89PNG") and start[24:26] > b"\x10\x00"
        if start.startswith(b"\x89PNG"):
            size = np.frombuffer(start, ">u4", 2, 16).tolist()
            limits.check_channels((1, *size[::-1]), 1, path.name)
        picture: Any = iio.imopen(file, "r", plugin="pillow")
        with picture:
            details = picture.metadata(index=0, exclude_applied=False)
            if is_16_bit_colour:  # Pillow would reduce it to 8 bits.
                pixels = png_decode(path.read_bytes())
            else:
                pixels = picture.read(index=0, mode="RGB" if details["mode"] == "CMYK" else None)
    return apply_orientation(pixels, details.get("Orientation", 1), rows=0)


def write(
    maps: np.ndarray, names: Sequence[str], data: Dataset, folder: Path, units: Sequence[str] = ()
) -> None:
    """Write a file for each map and slice.

    A map's value is `offset + step * pixel`, and both numbers are listed in sources_scale.csv.
    """
    scales = []
    for i, volume in enumerate(tracked(as_volumes(maps, data))):
        low, high = finite_range(volume, _STEP)
        step = (high - low) / _WHITE or 1.0
        quantise = partial(_quantised, volume, low, step)
        _write_slices(quantise, len(volume), folder, f"sources_{i + 1}")
        scales.append((i + 1, names[i], low, step, *units[i : i + 1]))
    titles = ("File number", "Source", "Offset", "Step", *["Unit"] * bool(units))
    write_csv(folder / "sources_scale.csv", titles, scales)


def _quantised(volume: np.ndarray, low: float, step: float, index: int) -> np.ndarray:
    """One slice as 16-bit pixels. `fmax` turns NaN into 0."""
    return np.fmax((volume[index] - low) / step, 0).clip(max=_WHITE).round().astype(np.uint16)


def write_composite(maps: np.ndarray, colours: Sequence[str], data: Dataset, folder: Path) -> None:
    """Write the maps in their colours, with the orientation and aspect ratio of the window."""
    levels = [display_limits(values) for values in maps]
    middle = plane_of(data)
    rows, columns = (
        _stretch_indices(count, size / min(middle.pixel_size))
        for count, size in zip(middle.shape, middle.pixel_size, strict=True)
    )

    def render(level: int) -> np.ndarray:
        images = replace(middle, level=level).cut(maps)
        picture = np.empty((*images.shape[1:], 3), np.uint8)
        for _, (band,) in pieces([len(picture)], 4 * len(maps) * picture.shape[1]):
            report_progress(0)
            picture[band] = composite(images[:, band], colours, levels)
        if picture.shape[:2] == (len(rows), len(columns)):
            return picture
        return picture.take(rows, 0).take(columns, 1)

    count = 1 if middle.normal is None else data.grid[middle.normal]
    _write_slices(render, count, folder, "composite")


def _stretch_indices(count: int, factor: float) -> np.ndarray:
    """The indices that stretch an axis by this factor, by repeating its pixels."""
    length = round(count * min(factor, _MAX_STRETCH))
    return np.arange(length) * count // length


def write_png(path: Path, pixels: np.ndarray) -> None:
    path.write_bytes(png_bytes(pixels))


def _write_slices(render: Callable[[int], np.ndarray], count: int, folder: Path, stem: str) -> None:
    """Write `render(index)` for each slice. The file of a single image has no slice number."""

    def write_slice(index: int) -> None:
        suffix = f"_z{index + 1:03d}" if count > 1 else ""
        write_png(folder / f"{stem}{suffix}.png", render(index))

    in_threads(write_slice, range(count), _STEP)
