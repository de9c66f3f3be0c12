"""Pixel size, channel names and times, as ImageJ, OME and plain TIFF tags give them."""

from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

from bss_gui.core.axis import ChannelAxis
from bss_gui.io.units import MILLIMETRES, SECONDS

_CENTIMETRE_CODE = 3  # Inches are left alone: there, 72 or 300 dots describe a print.


@dataclass(frozen=True)
class Details:
    spacing: tuple[float, ...] | None = None  # (slice, row, column) in millimetres.
    names: tuple[str, ...] = ()
    interval: float = 0.0  # Seconds between frames.
    listed: ChannelAxis | None = None

    def axis(self, count: int) -> ChannelAxis | None:
        if self.listed and len(self.listed.values) == count > 1:
            return self.listed
        if self.interval > 0 and count > 1:
            return ChannelAxis("time", tuple(i * self.interval for i in range(count)))
        return None


def describe(tiff: Any, number: int, channel_axis: str) -> Details:
    """What the file says of its image `number`, whose channels lie along this axis's letter."""
    if tiff.is_ome and tiff.series[0].kind == "ome":
        pixels = ElementTree.fromstring(tiff.ome_metadata).findall("{*}Image/{*}Pixels")[number]
        return _ome(pixels, channel_axis)
    page, imagej = tiff.pages.first, tiff.imagej_metadata or {}
    unit = MILLIMETRES.get(imagej.get("unit", ""), 10 * (page.resolutionunit == _CENTIMETRE_CODE))
    spacing = None
    if unit and "XResolution" in page.tags and min(page.resolution) > 0:
        width, height = (unit / dots for dots in page.resolution)
        depth = abs(imagej.get("spacing", 1)) * unit if imagej else width
        spacing = (depth or width, height, width)
    labels = imagej.get("Labels", ())
    labels = [labels] if isinstance(labels, str) else labels
    # ImageJ labels every page, and may append a whole header after the first line.
    names = tuple(dict.fromkeys(label.partition("\n")[0] for label in labels))
    interval = imagej.get("finterval", 0) * SECONDS.get(imagej.get("tunit", "s"), 0)
    return Details(spacing, names, interval if channel_axis == "T" else 0)


def _ome(pixels: ElementTree.Element, channel_axis: str) -> Details:
    depth, height, width = (
        _quantity(pixels, f"PhysicalSize{axis}", MILLIMETRES, "µm") for axis in "ZYX"
    )
    spacing = (depth or width, height, width) if height > 0 and width > 0 else None
    if channel_axis == "T":
        planes = pixels.findall("{*}Plane[@TheZ='0'][@TheC='0'][@DeltaT]")
        planes.sort(key=lambda plane: int(plane.get("TheT", 0)))
        times = tuple(_quantity(plane, "DeltaT", SECONDS, "s") for plane in planes)
        interval = _quantity(pixels, "TimeIncrement", SECONDS, "s")
        return Details(spacing, (), interval, ChannelAxis("time", times))
    channels = pixels.findall("{*}Channel") if channel_axis in ("C", "") else []
    names = tuple(channel.get("Name", "") for channel in channels)
    waves = tuple(
        round(_quantity(channel, "EmissionWavelength", MILLIMETRES, "nm") * 1e6, 6)
        for channel in channels
    )
    axis = ChannelAxis("wavelength", waves) if all(waves) else None
    return Details(spacing, names if all(names) else (), 0, axis)


def _quantity(
    element: ElementTree.Element, key: str, units: dict[str, float], default_unit: str
) -> float:
    return float(element.get(key, 0)) * units.get(element.get(f"{key}Unit", default_unit), 0)
