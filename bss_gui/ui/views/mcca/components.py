"""The component picker and feature spectrum of kernel MCCA (multi-set canonical correlation)."""

import math

import numpy as np
from PySide6.QtCore import QRectF, QSize
from PySide6.QtGui import QColor, QIcon, QPainter, QPen, QPixmap
from PySide6.QtWidgets import QFrame, QListWidget, QWidget

from bss_gui.core.fit import KernelComponents
from bss_gui.core.limits import MAX_SOURCES
from bss_gui.core.model import Model
from bss_gui.core.planes import Plane
from bss_gui.core.result import Result
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.mcca.scatter import fitted_positions
from bss_gui.ui.views.page import use_plot_style
from bss_gui.ui.views.spectrum import ScreePlot
from bss_gui.ui.widgets.controls import ListWidget, push_button
from bss_gui.ui.widgets.layout import FOOTER_MARGINS, column, row
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import ElidedCaption
from bss_gui.ui.widgets.theme import theme_of
from bss_gui.ui.widgets.thumbnails import thumbnail

TRACE_SIZE, IMAGE_SIZE = QSize(84, 32), QSize(60, 60)
TRACE_SAMPLES = 300  # The length of the segment that a trace's thumbnail shows.


class ComponentPicker(QWidget):
    """A thumbnail of every kernel component, for selecting the sources manually."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.list = ListWidget("Components")
        self.list.setFrameShape(QFrame.Shape.NoFrame)
        self.list.use_icon_grid()
        self.list.setSelectionMode(QListWidget.SelectionMode.MultiSelection)
        self.list.setSelectionRectVisible(False)
        self.hint, self.use_button = ElidedCaption(), push_button("Use as sources", self._use)
        use_plot_style(self)
        footer = row(self.hint, self.use_button, margin=FOOTER_MARGINS, grow=self.hint)
        self.setLayout(column(self.list, footer, grow=self.list))
        self.list.itemSelectionChanged.connect(self._update_selection_count)
        Refresher(self, self._show_run, document.run_changed)
        Refresher(self, self._draw_thumbnails, document.view.slice_changed)

    def _components(self) -> KernelComponents | None:
        return result.fit.components if (result := self._document.result) else None

    def _show_run(self) -> None:
        if (components := self._components()) is None:
            return
        self.list.clear()
        for i, autocorrelation in enumerate(components.autocorrelations):
            item = self.list.add(str(i + 1))
            item.setToolTip(f"Component {i + 1}, with an autocorrelation of {autocorrelation:.2f}")
            item.setSelected(i in components.selected)
        self._draw_thumbnails()
        self._update_selection_count()

    def _draw_thumbnails(self) -> None:
        result, components = self._document.result, self._components()
        if result is None or components is None:
            return
        if result.prepared.is_signal:
            size, traces = TRACE_SIZE, _component_traces(result, components.model)
            pixmaps = [thumbnail(trace, size, self) for trace in traces]
        else:
            size, plane = IMAGE_SIZE, self._document.view.plane()
            side = int(size.width() * self.devicePixelRatioF())
            images = _component_images(result, components.model, plane, side)
            pixmaps = [thumbnail(image, size, self, plane.pixel_size) for image in images]
        self.list.setIconSize(size)
        self.list.setGridSize(size + QSize(8, self.fontMetrics().height() + 8))
        for item, pixmap in zip(self.list.all_items(), pixmaps, strict=False):
            item.setIcon(_icon_with_selection_frame(pixmap, theme_of(self).accent))

    def _use(self) -> None:
        self._document.commands.choose_components(self._selected())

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


def _icon_with_selection_frame(pixmap: QPixmap, colour: str) -> QIcon:
    framed = pixmap.copy()
    with QPainter(framed) as painter:
        painter.setPen(QPen(QColor(colour), 4))
        painter.drawRect(QRectF(0, 0, *pixmap.deviceIndependentSize().toTuple()))
    icon = QIcon(pixmap)
    icon.addPixmap(framed, QIcon.Mode.Selected)
    return icon


class FeatureSpectrum(ScreePlot):
    """The singular values of the kernel features, with those in use highlighted."""

    def __init__(self, document: Document) -> None:
        super().__init__("Feature spectrum", dot_size=4.5)
        self._document = document
        self.setToolTip(
            "The strength of each direction of the kernel space. Grey ones are too weak to use.\n"
            "If none is grey, a larger Dimension gives the model more freedom."
        )
        Refresher(self, self._redraw, document.run_changed, self.theme_changed)

    def _redraw(self) -> None:
        fit = result.fit if (result := self._document.result) else None
        if fit is None or fit.components is None:
            return
        values = fit.components.feature_spectrum
        # The spectrum covers only the nonlinear features, so the linear ones are subtracted.
        n_used = fit.components.model.n_sources - fit.candidates[0].model.n_sources
        self.show_values(values, f"Kernel feature ({n_used} of {len(values)} used)")
        self.mark_used(n_used)
