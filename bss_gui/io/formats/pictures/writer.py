"""Maps as 16-bit pictures, and the colour composite."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import imageio.v3 as iio
import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.planes import plane_of
from bss_gui.core.progress import tracked
from bss_gui.core.rendering import composite, levels_of
from bss_gui.io.csv_writer import write_csv
from bss_gui.io.geometry import as_volumes
from bss_gui.io.streams import finite_range, pieces

_WHITE = 65535
_MOST_STRETCH = 20
_STEP = "Writing the pictures"


def write(
    maps: np.ndarray, names: Sequence[str], data: Dataset, folder: Path, units: Sequence[str] = ()
) -> None:
    """A map's value is `offset + step * pixel`, with both numbers in sources_scale.csv."""
    scales = []
    for i, volume in enumerate(tracked(as_volumes(maps, data))):
        low, high = finite_range(volume, _STEP)
        step = (high - low) / _WHITE or 1.0
        for index, tag in _slices(len(volume)):
            pixels = np.nan_to_num((volume[index] - low) / step, nan=0).clip(0, _WHITE).round()
            write_png(folder / f"sources_{i + 1}{tag}.png", pixels.astype(np.uint16))
        scales.append((i + 1, names[i], low, step, *units[i : i + 1]))
    titles = ("File number", "Source", "Offset", "Step", *["Unit"] * bool(units))
    write_csv(folder / "sources_scale.csv", titles, scales)


def write_composite(maps: np.ndarray, colours: Sequence[str], data: Dataset, folder: Path) -> None:
    """As the window shows it: in the acquired plane, the right way up, and in proportion."""
    levels = [levels_of(values) for values in maps]
    middle = plane_of(data)
    rows, columns = (
        _stretched(count, size / min(middle.pixel_size))
        for count, size in zip(middle.shape, middle.pixel_size, strict=True)
    )
    for level, tag in _slices(1 if middle.normal is None else data.grid[middle.normal]):
        images = plane_of(data, middle.normal, level).cut(maps)
        picture = np.empty((len(rows), len(columns), 3), np.uint8)
        for _, (band,) in pieces([len(rows)], 4 * len(maps) * len(columns)):
            picture[band] = composite(images[:, rows[band]][..., columns], colours, levels)
        write_png(folder / f"composite{tag}.png", picture)


def _stretched(count: int, factor: float) -> np.ndarray:
    length = round(count * min(factor, _MOST_STRETCH))
    return np.arange(length) * count // length


def write_png(path: Path, pixels: np.ndarray) -> None:
    path.write_bytes(png_bytes(pixels, compress_level=1))


def png_bytes(pixels: np.ndarray, compress_level: int = 6) -> bytes:
    return iio.imwrite(
        "<bytes>", pixels, plugin="pillow", extension=".png", compress_level=compress_level
    )


def _slices(count: int) -> Iterator[tuple[int, str]]:
    for index in tracked(range(count), _STEP):
        yield index, f"_z{index + 1:03d}" if count > 1 else ""
