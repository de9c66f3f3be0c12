"""What a figure shows, and at what size."""

from dataclasses import dataclass
from string import ascii_lowercase

from bss_gui.core.errors import BssError

MONTAGES, OVERLAYS = ("montage", "overlay_montage"), ("overlay", "overlay_montage")
PICTURES = ("map", "overlay", *MONTAGES, "composite")
TRACES = ("traces", "channels", "cleaned")  # "traces" are those of the sources.
KINDS = (*PICTURES, "curves", "regions", "polytope", *TRACES)
FORMATS = {"pdf": ".pdf", "svg": ".svg", "png": ".png", "tiff": ".tif"}
GROUNDS = ("white", "black")
WIDTHS, FONT_SIZES, RESOLUTIONS = (40, 500), (5, 24), (72, 1200)  # mm, points, dots per inch
MOST_PANELS = 100
MOST_PIXELS = 200_000_000


@dataclass(frozen=True)
class FigurePanel:
    kind: str
    layer: str = ""  # What a picture shows: a layer's key, "classes" or "regions".


@dataclass(frozen=True)
class FigureLayout:
    panels: tuple[FigurePanel, ...]
    width: float = 180.0  # Millimetres: two columns of most journals.
    columns: int | None = None  # Of maps. None fits them to the width.
    font_size: float = 8.0  # Points.
    ground: str = "white"
    letters: bool = True
    normal: int | None = None  # The grid axis that is cut across. None is the acquired plane.
    slice: int | None = None  # Of a volume, from 0. None shows the most of the maps.
    anatomy: int = 0  # The channel under overlays.
    outlines: bool = True  # Of the regions, on overlays.
    stretch: tuple[float, float] | None = None  # Of a recording: the first and last sample.
    format: str = "pdf"
    resolution: int = 300  # Dots per inch, of PNG and TIFF.

    def __post_init__(self) -> None:
        if not 0 < len(self.panels) <= MOST_PANELS:
            raise BssError(f"A figure has from 1 to {MOST_PANELS} panels. Tick those to show.")
        for what, value, (low, high) in (
            ("width in mm", self.width, WIDTHS),
            ("font size", self.font_size, FONT_SIZES),
            ("resolution", self.resolution, RESOLUTIONS),
            ("number of columns", 1 if self.columns is None else self.columns, (1, MOST_PANELS)),
        ):
            if not low <= value <= high:
                raise BssError(f"A figure's {what} must be from {low} to {high}, not {value:g}.")


def letter_of(panel: int) -> str:
    return ascii_lowercase[panel % 26] * (panel // 26 + 1)
