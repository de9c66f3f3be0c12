"""Scatter plots of the mixtures, one for each source, shaded by that source's value.

If the model has inverted a nonlinear mixing, the bands of shading follow the curvature of the point
cloud.
"""

import math

import numpy as np
import pyqtgraph as pg
from PySide6.QtGui import QColor, QResizeEvent
from PySide6.QtWidgets import QWidget

from bss_gui.core.result import Result
from bss_gui.methods.sampling.even import spread_positions
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.page import use_plot_style
from bss_gui.ui.widgets.controls import ComboBox
from bss_gui.ui.widgets.layout import FOOTER_MARGINS, column, row
from bss_gui.ui.widgets.paint import tint
from bss_gui.ui.widgets.plot_items import Dots
from bss_gui.ui.widgets.plots import Figure
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import ElidedCaption, escape_html

MAX_POINTS = 4000
N_SHADES = 9
PLOTS_PER_PAGE = 6
EXPLANATION = (
    "Each point is a sample, shaded by the source from low (faint) to high. Straight bands "
    "indicate linear unmixing, and curved ones nonlinear unmixing."
)


def fitted_positions(result: Result, count: int) -> np.ndarray:
    """Return sorted flat positions, spread evenly over the samples that were fitted."""
    return spread_positions(result.subject, result.prepared.n_samples, count)


def scatter_points(result: Result) -> tuple[np.ndarray, np.ndarray, str]:
    """Return the points (2, k), the source values (n, k) at them, and a description of the axes."""
    data = result.prepared
    positions = fitted_positions(result, min(MAX_POINTS, 200_000 // data.n_channels + 500))
    samples = data.samples(positions, float)
    usable_channels = np.flatnonzero(np.isfinite(samples).any(1))
    finite = np.isfinite(samples[usable_channels]).all(0)
    samples, positions = samples[np.ix_(usable_channels, finite)], positions[finite]
    sources = result.sources.reshape(len(result.sources), -1)[:, positions]
    if len(usable_channels) < 2 or len(positions) < 2:
        return np.zeros((2, 0)), sources[:, :0], ""
    if len(usable_channels) == 2:
        x_name, y_name = (data.channel_names[i] for i in usable_channels)
        return samples, sources, f"{y_name} against {x_name}"
    samples = samples[:: len(samples) // 100 + 1]  # At most 100 channels are used.
    samples -= samples.mean(1, keepdims=True)
    samples /= samples.std(1, keepdims=True) + 1e-300
    axes = np.linalg.eigh(np.cov(samples)).eigenvectors[:, [-1, -2]]
    return axes.T @ samples, sources, "First two principal components"


def colour_ramp(colour: str, dark_background: bool) -> list[QColor]:
    """Return a ramp through the source's colour, from low contrast to high on the background."""
    base_colour = QColor(colour)
    middle = np.array([base_colour.redF(), base_colour.greenF(), base_colour.blueF()])
    light, dark = 1 - 0.3 * (1 - middle), (0.42 if dark_background else 0.22) * middle
    stops = np.array(
        [dark, middle, 1 - 0.12 * (1 - middle)] if dark_background else [light, middle, dark]
    )
    ramps = [np.interp(np.linspace(0, 2, N_SHADES), range(3), component) for component in stops.T]
    return [QColor.fromRgbF(*components) for components in zip(*ramps, strict=True)]


class ShadedScatter:
    """One source's scatter plot, drawn as one item for each quantile band of its values."""

    def __init__(self) -> None:
        self.box = pg.ViewBox(enableMenu=False, enableMouse=False)
        self.title = pg.TextItem()
        self.title.setParentItem(self.box)
        self.title.setZValue(1)
        self.bands = [Dots() for _ in range(N_SHADES)]
        for band in self.bands:
            self.box.addItem(band, ignoreBounds=True)

    def show(self, points: np.ndarray, source: np.ndarray, colours: list[QColor]) -> None:
        quantile_groups = np.array_split(np.argsort(source), N_SHADES)
        for band, indices, colour in zip(self.bands, quantile_groups, colours, strict=True):
            band.set_points(points[0, indices], points[1, indices], colour, 2.6)
        if points.size:
            low, high = np.quantile(points, [0.002, 0.998], axis=1)
            span = high - low
            x_range = low[0] - 0.05 * span[0], high[0] + 0.05 * span[0]
            # The top has extra room for the title.
            y_range = low[1] - 0.05 * span[1], high[1] + 0.2 * span[1]
            self.box.setRange(xRange=x_range, yRange=y_range, padding=0)


class ScatterFigure(Figure):
    def __init__(self) -> None:
        super().__init__("Mixtures by source")
        self.ci.setContentsMargins(4, 4, 4, 2)
        self.ci.setSpacing(4)
        self._shape = (0, 0)  # The numbers of plots and of columns in the current layout.
        self.tiles = [ShadedScatter() for _ in range(PLOTS_PER_PAGE)]
        self.count = 0

    def show_sources(self, result: Result, source_indices: list[int]) -> str:
        """Draw the chosen sources, and return a description of the axes."""
        points, sources, axes = scatter_points(result)
        theme = self.theme
        for tile, i in zip(self.tiles, source_indices, strict=False):
            dark_background = QColor(theme.background).lightness() < 128
            tile.show(points, sources[i], colour_ramp(result.colours[i], dark_background))
            tile.box.setBorder(theme.line)
            tile.title.fill = pg.mkBrush(tint(theme.background, 0.85))
            tile.title.setFont(self.small_font)
            tile.title.setText(result.names[i][:24], color=theme.foreground)
        self.count = len(source_indices)
        self._arrange()
        return axes

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event is not None and hasattr(self, "count"):  # The base constructor also calls this.
            self._arrange()

    def _arrange(self) -> None:
        """Arrange the plots in the number of columns that makes them closest to square."""
        count = self.count

        def plot_size(columns: int) -> float:
            return min(self.width() / columns, self.height() / math.ceil(count / columns))

        columns = max(range(1, count + 1), key=plot_size, default=1)
        if (count, columns) != self._shape:
            self._shape = count, columns
            for box in list(self.ci.items):
                self.ci.removeItem(box)
            for i, tile in enumerate(self.tiles[:count]):
                self.ci.addItem(tile.box, *divmod(i, columns))


class ScatterPage(QWidget):
    """The scatter plots, in pages of at most `PLOTS_PER_PAGE` sources."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.figure, self.axes = ScatterFigure(), ElidedCaption()
        self.pages = ComboBox("Sources to show")
        footer = row(self.axes, self.pages, margin=FOOTER_MARGINS, grow=self.axes)
        self.setLayout(column(self.figure, footer, grow=self.figure))
        use_plot_style(self)
        changes = document.run_changed, self.figure.theme_changed, self.pages.activated
        Refresher(self, self._redraw, *changes)

    def _redraw(self) -> None:
        run = self._document.run
        if run is None:
            return
        starts = range(0, len(run.shown), PLOTS_PER_PAGE)
        groups = [run.shown[start : start + PLOTS_PER_PAGE] for start in starts] or [[]]
        page = min(max(self.pages.currentIndex(), 0), len(groups) - 1)
        labels = [f"Sources {group[0] + 1} to {group[-1] + 1}" for group in groups if group]
        self.pages.set_entries(labels, page)
        self.pages.setVisible(len(groups) > 1)
        axes = self.figure.show_sources(run.result, groups[page])
        self.axes.setText(axes or "A scatter needs two channels.")
        self.setToolTip(escape_html(f"{axes}. {EXPLANATION}"))
