"""The description of a figure: its panels, size and format. It is saved in projects and recipes."""

from dataclasses import dataclass
from string import ascii_lowercase

from bss_gui.core.errors import BssError

MONTAGES, OVERLAYS = ("montage", "overlay_montage"), ("overlay", "overlay_montage")
PICTURES = ("map", "overlay", *MONTAGES, "composite")
TRACES = ("traces", "channels", "cleaned")  # The kind "traces" shows the sources.
SIMPLEX_PLOTS = ("polytope", "scatter")
KINDS = (*PICTURES, "curves", "regions", "fit", *SIMPLEX_PLOTS, *TRACES)
FORMATS = {"pdf": ".pdf", "svg": ".svg", "png": ".png", "tiff": ".tif"}
BACKGROUNDS = ("white", "black")
# These are the allowed ranges, in millimetres, points and dots per inch.
WIDTHS, FONT_SIZES, RESOLUTIONS = (40, 500), (5, 24), (72, 1200)
MAX_PANELS = 100
MAX_PIXELS = 200_000_000


@dataclass(frozen=True)
class FigurePanel:
    """One panel, whose `kind` is one of `KINDS`."""

    kind: str
    layer: str = ""  # A layer's key, "classes" or "regions", or for a fit the curve that it shows.


@dataclass(frozen=True)
class FigureLayout:
    panels: tuple[FigurePanel, ...]
    width: float = 180.0  # In millimetres. The default is most journals' two-column width.
    columns: int | None = None  # The number of maps in a row. None fits them to the width.
    font_size: float = 8.0  # Points.
    background: str = "white"
    letters: bool = True
    normal: int | None = None  # The grid axis normal to the slices. None is the acquired plane.
    slice: int | None = None  # Counted from 0. None picks the slice that shows most of the maps.
    anatomy: int = 0  # The index of the channel that is drawn under overlays.
    outlines: bool = True  # Whether the regions are outlined on overlays.
    sample_range: tuple[float, float] | None = None  # The first and last sample to show.
    format: str = "pdf"
    resolution: int = 300  # In dots per inch, for PNG and TIFF.

    def __post_init__(self) -> None:
        if not 0 < len(self.panels) <= MAX_PANELS:
            raise BssError(f"A figure has from 1 to {MAX_PANELS} panels. Tick those to show.")
        for setting, value, (low, high) in (
            ("width in mm", self.width, WIDTHS),
            ("font size", self.font_size, FONT_SIZES),
            ("resolution", self.resolution, RESOLUTIONS),
            ("number of columns", 1 if self.columns is None else self.columns, (1, MAX_PANELS)),
        ):
            if not low <= value <= high:
                raise BssError(f"A figure's {setting} must be from {low} to {high}, not {value:g}.")


def letter_of(panel: int) -> str:
    """The label of the panel at this index: a to z, then aa to zz, and so on."""
    return ascii_lowercase[panel % 26] * (panel // 26 + 1)
