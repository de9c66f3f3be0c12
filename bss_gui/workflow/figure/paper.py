"""A sheet of a true size to draw on, and its encoding as a file. Lengths are in points."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO
from threading import RLock
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Rectangle
from matplotlib.textpath import text_to_path

from bss_gui.core.errors import BssError
from bss_gui.workflow.figure.layout import MOST_PIXELS

POINTS_PER_MM = 72 / 25.4
# No date or program is written into the files, so the same figure gives the same bytes.
_OPTIONS: dict[str, dict[str, Any]] = {
    "pdf": {"metadata": {"CreationDate": None}},
    "svg": {"metadata": dict.fromkeys(("Date", "Creator", "Format", "Type"))},
    "png": {},
    "tiff": {"pil_kwargs": {"compression": "tiff_lzw"}},
}
_drawing = RLock()  # matplotlib's settings hold for the whole process.


@dataclass(frozen=True)
class Area:
    """A part of the sheet, measured from its top left."""

    left: float
    top: float
    width: float
    height: float

    def inset(self, left: float = 0, top: float = 0, right: float = 0, bottom: float = 0) -> "Area":
        width, height = self.width - left - right, self.height - top - bottom
        return Area(self.left + left, self.top + top, max(width, 1), max(height, 1))


class _Hook(Artist):
    """It draws nothing. Its call lets Cancel stop a long encoding."""

    def __init__(self, call: Callable[[], object]) -> None:
        super().__init__()
        self._call = call

    def draw(self, renderer: object) -> None:
        self._call()


class Paper:
    def __init__(self, width: float, height: float, font_size: float, ground: str) -> None:
        self.width, self.height, self.font_size = width, height, font_size
        self.ground, self.ink = ground, "black" if ground == "white" else "white"
        self.figure = Figure((width / 72, height / 72), facecolor=ground)
        self.on_draw: Callable[[], object] = lambda: None  # Called for each plot as it is encoded.

    def cut_to(self, height: float) -> None:
        """Before anything is drawn. Text can be measured first, to find the height it needs."""
        self.height = height
        self.figure.set_figheight(height / 72)

    def axes(self, area: Area) -> Axes:
        axes = self.figure.add_axes(self._shares(area))
        axes.add_artist(_Hook(self.on_draw))
        return axes

    def fill(self, area: Area, colour: str) -> None:
        left, bottom, *size = self._shares(area)
        self.figure.add_artist(Rectangle((left, bottom), *size, color=colour, lw=0, zorder=-1))

    def _shares(self, area: Area) -> tuple[float, float, float, float]:
        """The left, bottom, width and height, as shares of the sheet."""
        bottom = 1 - (area.top + area.height) / self.height
        return area.left / self.width, bottom, area.width / self.width, area.height / self.height

    def write(self, x: float, y: float, text: str, **style: Any) -> None:
        """With its baseline at `y`."""
        self.figure.text(x / self.width, 1 - y / self.height, text, **style)

    def length_of(self, text: str) -> float:
        return _length(text, self.font_size)

    def elided(self, text: str, room: float) -> str:
        while len(text) > 2 and (length := self.length_of(text)) > room:
            text = text[: max(min(int(len(text) * room / length), len(text) - 2), 1)] + "…"
        return text

    def encoded(self, format: str, resolution: float = 300) -> bytes:
        if self.width * self.height * (resolution / 72) ** 2 > MOST_PIXELS:
            raise BssError(
                f"The figure would have over {MOST_PIXELS:,} pixels. Lower the resolution."
            )
        buffer = BytesIO()
        self.figure.savefig(buffer, format=format, dpi=resolution, **_OPTIONS[format])
        return buffer.getvalue()

    def inline_svg(self) -> str:
        """For a web page."""
        text = self.encoded("svg", 150).decode()
        return text[text.index("<svg") :]


@lru_cache(4096)
def _length(text: str, font_size: float) -> float:
    font = FontProperties(size=font_size)
    return float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0])


@contextmanager
def paper(
    width: float, height: float, font_size: float = 8, ground: str = "white"
) -> Iterator[Paper]:
    """Draw and encode within the block. All text has one font and size, and stays text."""
    ink = "black" if ground == "white" else "white"
    colours = ("text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color")
    lines = ("axes.linewidth", "xtick.major.width", "ytick.major.width")
    style: dict[Any, Any] = {
        **dict.fromkeys(colours, ink),
        **dict.fromkeys(lines, 0.5),
        **dict.fromkeys(("xtick.major.size", "ytick.major.size"), 2),
        **dict.fromkeys(("xtick.major.pad", "ytick.major.pad"), 2),
        "axes.labelpad": 3,
        "font.size": font_size,
        "axes.facecolor": "none",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.formatter.useoffset": False,
        "lines.linewidth": 1.1,
        "text.parse_math": False,  # Users' names may hold dollar signs.
        "pdf.fonttype": 42,
        "svg.fonttype": "none",
        "svg.hashsalt": "bss-gui",
    }
    with _drawing, matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        matplotlib.rcdefaults()  # A matplotlibrc of the user's own must not change the figure.
        matplotlib.rcParams.update(style)
        sheet = Paper(width, height, font_size, ground)
        try:
            yield sheet
        finally:
            # Artists refer to each other. Freeing them by collection would pause the window.
            for artist in sheet.figure.findobj():
                vars(artist).clear()
