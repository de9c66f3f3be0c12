"""A matplotlib figure of an exact physical size, with panel titles and legends.

Lengths are in points (1/72 inch), and `em` is the font size.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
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
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.textpath import text_to_path

from bss_gui.core.errors import BssError
from bss_gui.workflow.figure.layout import MAX_PIXELS

POINTS_PER_MM = 72 / 25.4
# No date or program name is written, so that the same figure always gives the same bytes.
_SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    "pdf": {"metadata": {"CreationDate": None}},
    "svg": {"metadata": dict.fromkeys(("Date", "Creator", "Format", "Type"))},
    "png": {"pil_kwargs": {"compress_level": 3}},
    "tiff": {"pil_kwargs": {"compression": "tiff_lzw"}},
}
# matplotlib's rcParams are global, so only one thread may draw at a time.
_matplotlib_lock = RLock()
Legend = Sequence[tuple[str, str]]  # The name and colour of each entry.
LINE_SPACING = 1.25  # In multiples of the font size.
MAX_TITLE_LINES = 3


@dataclass(frozen=True)
class Rect:
    """A rectangle on the canvas, measured in points from the top left corner."""

    left: float
    top: float
    width: float
    height: float

    def inset(self, left: float = 0, top: float = 0, right: float = 0, bottom: float = 0) -> "Rect":
        """The rectangle with these margins taken off."""
        width, height = self.width - left - right, self.height - top - bottom
        return Rect(self.left + left, self.top + top, max(width, 1), max(height, 1))


class _DrawCallback(Artist):
    """An invisible artist that calls a function, so that slow rendering can be cancelled."""

    def __init__(self, call: Callable[[], object]) -> None:
        super().__init__()
        self._call = call

    def draw(self, renderer: object) -> None:
        self._call()


class _ReportingBuffer(BytesIO):
    """Calls a function at each write, so that encoding a large figure can be cancelled."""

    def __init__(self, call: Callable[[], object]) -> None:
        super().__init__()
        self._call = call

    def write(self, data: Any, /) -> int:
        self._call()
        return super().write(data)


class FigureCanvas:
    """A figure on which axes and text are placed by their position in points."""

    def __init__(self, width: float, height: float, font_size: float, background: str) -> None:
        self.width, self.height, self.font_size = width, height, font_size
        self.background, self.foreground = background, _foreground_for(background)
        self.figure = Figure((width / 72, height / 72), facecolor=background)
        self.on_draw: Callable[[], object] = lambda: None  # It is called often during rendering.

    def set_height(self, height: float) -> None:
        """Call this before drawing. Text can be measured first to find the height needed."""
        self.height = height
        self.figure.set_figheight(height / 72)

    def axes(self, area: Rect) -> Axes:
        axes = self.figure.add_axes(self._figure_fractions(area))
        self.add_checkpoint(axes)
        return axes

    def add_checkpoint(self, axes: Axes) -> None:
        """Have `on_draw` called between the lines that are already on the axes and later ones."""
        axes.add_artist(_DrawCallback(self.on_draw)).set_zorder(Line2D.zorder)

    def fill(self, area: Rect, colour: str) -> None:
        left, bottom, *size = self._figure_fractions(area)
        self.figure.add_artist(Rectangle((left, bottom), *size, color=colour, lw=0, zorder=-1))

    def _figure_fractions(self, area: Rect) -> tuple[float, float, float, float]:
        """The left, bottom, width and height as fractions of the figure, as matplotlib wants."""
        bottom = 1 - (area.top + area.height) / self.height
        return area.left / self.width, bottom, area.width / self.width, area.height / self.height

    def write(self, x: float, y: float, text: str, **style: Any) -> None:
        """Draw text with its baseline at `y`."""
        self.figure.text(x / self.width, 1 - y / self.height, text, **style)

    def text_width(self, text: str) -> float:
        return _text_width(text, self.font_size)

    def elide(self, text: str, max_width: float) -> str:
        """Shorten the text with an ellipsis until it fits."""
        while len(text) > 2 and (length := self.text_width(text)) > max_width:
            text = text[: max(min(int(len(text) * max_width / length), len(text) - 2), 1)] + "…"
        return text

    def encoded(self, format: str, resolution: float = 300) -> bytes:
        """The contents of a file in this format. `resolution` is in dots per inch."""
        if self.width * self.height * (resolution / 72) ** 2 > MAX_PIXELS:
            raise BssError(
                f"The figure would have over {MAX_PIXELS:,} pixels. Lower the resolution."
            )
        buffer = _ReportingBuffer(self.on_draw) if format == "png" else BytesIO()
        self.figure.savefig(buffer, format=format, dpi=resolution, **_SAVE_OPTIONS[format])
        return buffer.getvalue()

    def inline_svg(self) -> str:
        """The figure as an <svg> element for embedding in HTML."""
        text = self.encoded("svg", 150).decode()
        return text[text.index("<svg") :]


def _foreground_for(background: str) -> str:
    return "black" if background == "white" else "white"


@lru_cache(4096)
def _text_width(text: str, font_size: float) -> float:
    font = FontProperties(size=font_size)
    return float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0])


@contextmanager
def open_canvas(
    width: float, height: float, font_size: float = 8, background: str = "white"
) -> Iterator[FigureCanvas]:
    """Yield a canvas, which must be drawn on and encoded within the block.

    All text has one font and size, and remains editable text in PDF and SVG.
    """
    colours = ("text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color")
    lines = ("axes.linewidth", "xtick.major.width", "ytick.major.width")
    style: dict[Any, Any] = {
        **dict.fromkeys(colours, _foreground_for(background)),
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
    with _matplotlib_lock, matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        matplotlib.rcdefaults()  # A matplotlibrc of the user's own must not change the figure.
        matplotlib.rcParams.update(style)
        canvas = FigureCanvas(width, height, font_size, background)
        try:
            yield canvas
        finally:
            # Breaking the artists' reference cycles spares the window a long garbage collection.
            for artist in canvas.figure.findobj():
                vars(artist).clear()


def title_lines(
    canvas: FigureCanvas, letter: str, title: tuple[str, str], width: float
) -> list[str]:
    """Wrap a title, given as (name, unit). A long name is elided, but the unit never is."""
    (name, unit), max_width = title, width - _indent(canvas, letter)
    unit, lines = f" ({unit})" if unit else "", [""]
    for word in name.split():
        longer = f"{lines[-1]} {word}".strip()
        if lines[-1] and canvas.text_width(longer) > max_width and len(lines) < MAX_TITLE_LINES:
            lines.append(word)
        else:
            lines[-1] = longer
    if unit and canvas.text_width(lines[-1] + unit) > max_width and len(lines) < MAX_TITLE_LINES:
        lines.append("")
    last = canvas.elide(lines[-1], max_width - canvas.text_width(unit)) + unit
    return [*(canvas.elide(line, max_width) for line in lines[:-1]), last.strip()]


def draw_title(canvas: FigureCanvas, area: Rect, letter: str, lines: Sequence[str]) -> None:
    """Draw the panel's letter in bold, followed by the lines of its title."""
    em = canvas.font_size
    canvas.write(area.left, area.top + em, letter, fontweight="bold")
    for row, line in enumerate(lines):
        canvas.write(
            area.left + _indent(canvas, letter), area.top + (1 + LINE_SPACING * row) * em, line
        )


def _indent(canvas: FigureCanvas, letter: str) -> float:
    return canvas.text_width(letter) + 0.7 * canvas.font_size if letter else 0


def legend_height(canvas: FigureCanvas, legend: Legend, width: float) -> float:
    positions = _legend_positions(canvas, legend, width)
    return positions[-1][1] + 1.4 * canvas.font_size if positions else 0


def draw_legend(canvas: FigureCanvas, area: Rect, legend: Legend) -> None:
    em = canvas.font_size
    for (x, y, name), (_, colour) in zip(
        _legend_positions(canvas, legend, area.width), legend, strict=True
    ):
        canvas.write(area.left + x, area.top + y + em, "●", color=colour)
        canvas.write(area.left + x + 1.2 * em, area.top + y + em, name)


def _legend_positions(
    canvas: FigureCanvas, legend: Legend, width: float
) -> list[tuple[float, float, str]]:
    """The x, y and possibly elided name of each entry, wrapped to the width."""
    em, x, y, positions = canvas.font_size, 0.0, 0.0, []
    for name, _ in legend:
        name = canvas.elide(name, width - 1.2 * em)
        length = canvas.text_width(name) + 2 * em
        if x and x + length > width + 0.8 * em:
            x, y = 0, y + LINE_SPACING * em
        positions.append((x, y, name))
        x += length
    return positions
