"""The views of kernel MCCA's components: a picker of thumbnails, and the feature spectrum."""

import math

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, QSize, Signal
from PySide6.QtGui import QColor, QIcon, QPainter, QPen, QPixmap
from PySide6.QtWidgets import QFrame, QListWidget, QListWidgetItem, QPushButton, QWidget

from bss_gui.core.fit import KernelComponents
from bss_gui.core.limits import MAX_SOURCES
from bss_gui.core.model import Model
from bss_gui.core.planes import Plane
from bss_gui.core.result import Result
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.mcca.scatter import fitted_positions
from bss_gui.ui.views.plot_parts import Dots, Line, use_compact_axes
from bss_gui.ui.widgets.controls import column, row
from bss_gui.ui.widgets.paint import as_image, transparent_pixmap
from bss_gui.ui.widgets.plots import Figure
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import single_line_caption, smaller_font
from bss_gui.ui.widgets.theme import theme_of

TRACE_SIZE, IMAGE_SIZE = QSize(84, 32), QSize(60, 60)
TRACE_SAMPLES = 300


MIN_SINGULAR_VALUE = 1e-8


class ComponentPicker(QWidget):
    """A thumbnail of every kernel component, for selecting the sources manually."""

    picked = Signal(tuple)

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.list = QListWidget()
        self.list.setAccessibleName("Components")
        self.list.setFrameShape(QFrame.Shape.NoFrame)
        self.list.setViewMode(QListWidget.ViewMode.IconMode)
        self.list.setMovement(QListWidget.Movement.Static)
        self.list.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.list.setSelectionMode(QListWidget.SelectionMode.MultiSelection)
        self.list.setSelectionRectVisible(False)
        self.hint, self.use_button = single_line_caption(), QPushButton("Use as sources")
        self.setFont(smaller_font(self.font()))
        footer = row(self.hint, self.use_button, grow=self.hint)
        footer.setContentsMargins(6, 0, 4, 2)
        self.setLayout(column(self.list, footer, grow=self.list))
        self.list.itemSelectionChanged.connect(self._update_selection_count)
        self.use_button.clicked.connect(lambda: self.picked.emit(self._selected()))
        Refresher(self, self._show_run, document.run_changed)
        Refresher(self, self._draw_thumbnails, document.view.slice_changed)

    def _components(self) -> KernelComponents | None:
        fit = result.fit if (result := self._document.result) else None
        return fit.components if fit else None

    def _show_run(self) -> None:
        if (components := self._components()) is None:
            return
        self.list.clear()
        for i, autocorrelation in enumerate(components.autocorrelations):
            item = QListWidgetItem(str(i + 1), self.list)
            item.setToolTip(f"Component {i + 1}, with an autocorrelation of {autocorrelation:.2f}")
            item.setSelected(i in components.selected)
        self._draw_thumbnails()
        self._update_selection_count()

    def _draw_thumbnails(self) -> None:
        result, components = self._document.result, self._components()
        if result is None or components is None:
            return
        pixel_ratio, theme = self.devicePixelRatioF(), theme_of(self)
        if result.prepared.is_signal:
            size, traces = TRACE_SIZE, _component_traces(result, components.model)
            pixmaps = [_trace_thumbnail(trace, pixel_ratio, theme.foreground) for trace in traces]
        else:
            size, plane = IMAGE_SIZE, self._document.view.plane()
            images = _component_images(
                result, components.model, plane, int(size.width() * pixel_ratio)
            )
            pixmaps = [_image_thumbnail(image, plane, pixel_ratio) for image in images]
        self.list.setIconSize(size)
        self.list.setGridSize(size + QSize(8, self.fontMetrics().height() + 8))
        for i, pixmap in enumerate(pixmaps[: self.list.count()]):
            self.list.item(i).setIcon(_icon_with_selection_frame(pixmap, theme.accent))

    def _selected(self) -> tuple[int, ...]:
        return tuple(sorted(index.row() for index in self.list.selectedIndexes()))

    def _update_selection_count(self) -> None:
        count = len(self._selected())
        self.hint.setText(f"{count} of {self.list.count()} picked")
        self.use_button.setEnabled(0 < count <= MAX_SOURCES)


def _component_traces(result: Result, model: Model) -> np.ndarray:
    """Return the components (n, samples) over a short segment in which all sources are active."""
    positions = fitted_positions(result, 200)
    activity = np.abs(result.sources[:, positions]).min(0)
    centre = int(positions[activity.argmax()]) if len(positions) else 0
    start = max(min(centre - TRACE_SAMPLES // 2, result.prepared.n_samples - TRACE_SAMPLES), 0)
    return model.apply(result.prepared.samples(slice(start, start + TRACE_SAMPLES), float))


def _component_images(result: Result, model: Model, plane: Plane, side: int) -> np.ndarray:
    step = math.ceil(max(plane.shape) / side)
    mixtures = plane.read(result.prepared, step=step)
    return model.apply(mixtures.reshape(len(mixtures), -1)).reshape(-1, *mixtures.shape[1:])


def _normalise(values: np.ndarray, clip_fraction: float) -> np.ndarray:
    """Scale the values to the range 0 to 1, saturating this fraction of them at each end."""
    low, high = np.quantile(values, [clip_fraction, 1 - clip_fraction])
    return np.clip((values - low) / (high - low + 1e-12), 0, 1)


def _trace_thumbnail(trace: np.ndarray, pixel_ratio: float, colour: str) -> QPixmap:
    pixmap = transparent_pixmap(TRACE_SIZE, pixel_ratio)
    x = np.linspace(3, TRACE_SIZE.width() - 3, len(trace))
    y = 4 + (TRACE_SIZE.height() - 8) * (1 - _normalise(trace, clip_fraction=0))
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(colour), 0))
        painter.drawPolyline(pg.functions.arrayToQPolygonF(x, y))
    return pixmap


def _image_thumbnail(image: np.ndarray, plane: Plane, pixel_ratio: float) -> QPixmap:
    pixmap = transparent_pixmap(IMAGE_SIZE, pixel_ratio)
    extent = np.multiply(plane.shape, plane.pixel_size)
    height, width = extent * IMAGE_SIZE.width() / extent.max()
    target = QRectF(0, 0, width, height)
    target.moveCenter(QRectF(0, 0, *IMAGE_SIZE.toTuple()).center())
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(target, as_image(255 * _normalise(image, clip_fraction=0.01)))
    return pixmap


def _icon_with_selection_frame(pixmap: QPixmap, colour: str) -> QIcon:
    framed = pixmap.copy()
    with QPainter(framed) as painter:
        painter.setPen(QPen(QColor(colour), 4))
        painter.drawRect(QRectF(0, 0, *pixmap.deviceIndependentSize().toTuple()))
    icon = QIcon(pixmap)
    icon.addPixmap(framed, QIcon.Mode.Selected)
    return icon


class FeatureSpectrum(Figure):
    """The singular values of the kernel features, with those in use highlighted."""

    def __init__(self, document: Document) -> None:
        super().__init__("Feature spectrum")
        self._document = document
        self.setToolTip(
            "The strength of each direction of the kernel space. Grey ones are too weak to use.\n"
            "If none is grey, a larger Dimension gives the model more freedom."
        )
        self.plot = self.add_plot()
        self.plot.setMouseEnabled(False, False)
        use_compact_axes(self.plot, smaller_font(self.font()))
        self._line, self.used, self.unused = Line(), Dots(), Dots()
        for item in (self._line, self.used, self.unused):
            self.plot.addItem(item, ignoreBounds=True)
        Refresher(self, self._redraw, document.run_changed, self.theme_changed)

    def _redraw(self) -> None:
        fit = result.fit if (result := self._document.result) else None
        if fit is None or fit.components is None:
            return
        components, theme = fit.components, self.theme
        log_values = np.log10(np.maximum(components.feature_spectrum, MIN_SINGULAR_VALUE))
        n_used = components.model.n_sources - fit.candidates[0].model.n_sources
        x = np.arange(1, len(log_values) + 1)
        self._line.setData(x, log_values, pen=theme.line, antialias=True)
        for dots, in_group, colour in (
            (self.used, x <= n_used, theme.accent),
            (self.unused, x > n_used, theme.muted),
        ):
            dots.setData(
                x[in_group], log_values[in_group], pen=pg.mkPen(colour, width=4.5), antialias=True
            )
        decades = max(math.ceil(-log_values.min()), 1)
        ticks = [(-i, f"1e−{i}" if i else "1") for i in range(0, decades + 1, 1 + decades // 6)]
        self.plot.getAxis("left").setTicks([ticks])
        self.plot.setXRange(0.5, len(x) + 0.5, padding=0.02)
        self.plot.setYRange(-decades, 0, padding=0.06)
        title = f"Kernel feature ({n_used} of {len(x)} used)"
        for side, text in (("bottom", title), ("left", "Singular value")):
            self.plot.setLabel(side, text, color=theme.muted)
