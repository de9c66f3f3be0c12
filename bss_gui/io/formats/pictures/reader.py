"""PNG, JPEG and BMP."""

from pathlib import Path
from typing import Any

import imageio.v3 as iio
import numpy as np

from bss_gui.core import limits
from bss_gui.core.acquisition import Acquisition
from bss_gui.core.dataset import Dataset, Origin
from bss_gui.core.load_options import LoadOptions
from bss_gui.io.arrays.components import UNLIKE, colour_channels
from bss_gui.io.formats.registry import split_name
from bss_gui.io.geometry import upright
from bss_gui.io.streams import WatchedFile

_LABELS = {".png": "PNG", ".bmp": "BMP", ".jpg": "JPEG", ".jpeg": "JPEG"}


def read(path: Path, options: LoadOptions, as_channel: bool = False) -> Dataset:
    planes = np.moveaxis(np.atleast_3d(_pixels(path)), -1, 0)
    stored, names, notes = colour_channels(planes, as_channel)
    origin = Origin(files=(path,), format=_LABELS[split_name(path)[1]], notes=notes)
    record = UNLIKE if names else Acquisition()
    return Dataset(stored, channel_names=names, acquisition=record, origin=origin)


def _pixels(path: Path) -> np.ndarray:
    with WatchedFile(path) as file:
        start = file.peek(26)
        deep_colour = start.startswith(b"\x89PNG") and start[24:26] > b"\x10\x00"
        if start.startswith(b"\x89PNG"):
            size = np.frombuffer(start, ">u4", 2, 16).tolist()
            limits.check_channels((1, *size[::-1]), 1, path.name)
        picture: Any = iio.imopen(file, "r", plugin="pillow")
        with picture:
            details = picture.metadata(index=0, exclude_applied=False)
            if deep_colour:  # Pillow would cut it to 8 bits.
                from imagecodecs import png_decode

                pixels = png_decode(path.read_bytes())
            else:
                pixels = picture.read(index=0, mode="RGB" if details["mode"] == "CMYK" else None)
    return upright(pixels, details.get("Orientation", 1), rows=0)
