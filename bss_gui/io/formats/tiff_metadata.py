"""Extracts the pixel size, channel names and times from ImageJ, OME and plain TIFF metadata."""

import re
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree

from bss_gui.core.acquisition import Acquisition
from bss_gui.io.arrays.components import NOT_A_SERIES
from bss_gui.io.channels.file_words import names_from_files
from bss_gui.io.units import MILLIMETRES, SECONDS

_SUFFIX = r"\.(?i:tiff?|png|jpe?g|bmp|dcm|ima|nii|czi|lif|nd2|lsm|oib)\b"
# ImageJ labels a page that it imported with the name of its file. Such a label is recognised by a
# file suffix, or by a line break, after which ImageJ appends that file's header.
_IMPORTED_PAGE_LABEL = re.compile(rf"{_SUFFIX}|\n")
# Resolutions in inches are ignored, since 72 or 300 dpi describes a print and not a specimen.
_CENTIMETRE_CODE = 3
_NM_PER_MM = 1e6


@dataclass(frozen=True)
class TiffMetadata:
    spacing: tuple[float, ...] | None = None  # (slice, row, column) in millimetres.
    names: tuple[str, ...] = ()  # The names of the channels.
    interval: float = 0.0  # Seconds between frames.
    acquisition: Acquisition = field(default_factory=Acquisition)
    calibration: tuple[float, float] = (1, 0)  # Slope and intercept, from stored numbers to values.

    def acquisition_for(self, count: int) -> Acquisition:
        """The parameters of `count` channels, with times from the interval if none are listed."""
        if self.interval > 0 and len(self.acquisition.channels) != count:
            return Acquisition.from_columns(time=[i * self.interval for i in range(count)])
        return self.acquisition


def read_metadata(tiff: Any, series: Any, channel_axis: str) -> TiffMetadata:
    """The metadata of one series (image) of a `tifffile.TiffFile`.

    `channel_axis` has tifffile's letters for the axes that are read as channels, such as C for
    channels or T for time. It is empty if the image is read as one channel.
    """
    if tiff.is_ome and tiff.series[0].kind == "ome":
        images = ElementTree.fromstring(tiff.ome_metadata).findall("{*}Image/{*}Pixels")
        return _ome_metadata(images[tiff.series.index(series)], channel_axis)
    page, imagej = series.keyframe, tiff.imagej_metadata or {}
    tiff_unit = MILLIMETRES["cm"] if page.resolutionunit == _CENTIMETRE_CODE else 0
    unit = MILLIMETRES.get(imagej.get("unit", ""), tiff_unit)
    spacing = None
    if unit and "XResolution" in page.tags and min(page.resolution) > 0:
        width, height = (unit / pixels_per_unit for pixels_per_unit in page.resolution)
        depth = abs(imagej.get("spacing", 1)) * unit if imagej else width
        spacing = (depth or width, height, width)
    labels = imagej.get("Labels", ())
    labels = [labels] if isinstance(labels, str) else labels
    # ImageJ labels every page, and may append a whole header after the first line.
    names = tuple(dict.fromkeys(label.partition("\n")[0] for label in labels))
    interval = imagej.get("finterval", 0) * SECONDS.get(imagej.get("tunit", "s"), 0)
    if any(_IMPORTED_PAGE_LABEL.search(label) for label in labels):
        names = tuple(names_from_files([re.sub(_SUFFIX, "", name) for name in names]))
    # Channels that ImageJ shows in colours are separate stains, and not samples of one curve.
    are_stains = channel_axis == "C" and imagej.get("mode") in ("composite", "color")
    acquisition = NOT_A_SERIES if are_stains else Acquisition()
    # ImageJ stores signed values as unsigned ones with a calibration function. Function 0 ("cf") is
    # the straight line c0 + c1 * stored.
    linear = imagej if imagej.get("cf") == 0 else {}
    calibration = float(linear.get("c1", 1)), float(linear.get("c0", 0))
    interval = interval if channel_axis == "T" else 0
    return TiffMetadata(spacing, names, interval, acquisition, calibration)


def _ome_metadata(pixels: ElementTree.Element, channel_axis: str) -> TiffMetadata:
    depth, height, width = (
        _quantity(pixels, f"PhysicalSize{axis}", MILLIMETRES, "µm") for axis in "ZYX"
    )
    spacing = (depth or width, height, width) if height > 0 and width > 0 else None
    if channel_axis == "T":
        planes = pixels.findall("{*}Plane[@TheZ='0'][@TheC='0'][@DeltaT]")
        planes.sort(key=lambda plane: int(plane.get("TheT", 0)))
        times = tuple(_quantity(plane, "DeltaT", SECONDS, "s") for plane in planes)
        interval = _quantity(pixels, "TimeIncrement", SECONDS, "s")
        return TiffMetadata(spacing, (), interval, Acquisition.from_columns(time=times))
    channels = pixels.findall("{*}Channel") if channel_axis in ("C", "") else []
    names = tuple(channel.get("Name", "") for channel in channels)
    wavelengths = tuple(
        round(_quantity(channel, "EmissionWavelength", MILLIMETRES, "nm") * _NM_PER_MM, 6)
        for channel in channels
    )
    names = names if all(names) else ()
    if all(wavelengths):
        return TiffMetadata(spacing, names, 0, Acquisition.from_columns(wavelength=wavelengths))
    return TiffMetadata(spacing, names, 0, NOT_A_SERIES if names else Acquisition())


def _quantity(
    element: ElementTree.Element, key: str, units: dict[str, float], default_unit: str
) -> float:
    """An OME attribute converted by the `units` table, or 0 if it or its unit is unknown."""
    return float(element.get(key, 0)) * units.get(element.get(f"{key}Unit", default_unit), 0)
