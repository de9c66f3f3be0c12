"""The docks around open data, and their layout."""

from itertools import chain

from PySide6.QtCore import QByteArray, QSettings, Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import (
    QApplication,
    QDockWidget,
    QMainWindow,
    QStackedWidget,
    QTabWidget,
    QWidget,
)

from bss_gui.methods.registry import METHODS
from bss_gui.ui.panels.checks import ChecksPanel
from bss_gui.ui.panels.data import DataPanel
from bss_gui.ui.panels.method import MethodPanel
from bss_gui.ui.panels.regions import RegionsPanel
from bss_gui.ui.panels.runs import RunsPanel
from bss_gui.ui.panels.verdict import Verdict
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.curves.probe import ProbeView
from bss_gui.ui.views.curves.signatures import SignaturesView
from bss_gui.ui.views.images.mixtures import MixtureImages
from bss_gui.ui.views.images.sheet import Sheet
from bss_gui.ui.views.images.sources import SourceImages
from bss_gui.ui.views.polytope.view import PolytopeView
from bss_gui.ui.views.region_values import RegionValuesView
from bss_gui.ui.views.signals.link import link
from bss_gui.ui.views.signals.mixtures import MixtureTraces
from bss_gui.ui.views.signals.sources import SourceTraces
from bss_gui.ui.views.spectrum import SpectrumView
from bss_gui.ui.widgets.controls import column
from bss_gui.ui.widgets.keyboard import LettersForLists
from bss_gui.ui.widgets.plots import Figure

ACROSS, DOWN = Qt.Orientation.Horizontal, Qt.Orientation.Vertical


def _stack(*pages: QWidget) -> QStackedWidget:
    stack = QStackedWidget()
    for page in pages:
        stack.addWidget(page)
    return stack


def _tabs(pages: dict[str, QWidget]) -> QTabWidget:
    tabs = QTabWidget(documentMode=True)
    for label, page in pages.items():
        tabs.addTab(page, label)
    return tabs


class Workbench(QMainWindow):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.data, self.regions = DataPanel(document), RegionsPanel(document)
        self.method, self.runs = MethodPanel(document), RunsPanel(document)
        self.mixture_images, self.source_images = MixtureImages(document), SourceImages(document)
        self.mixture_traces, self.source_traces = MixtureTraces(document), SourceTraces(document)
        link(self.mixture_traces, self.source_traces)
        self.polytope = PolytopeView(document)
        self.verdict, self.checks = Verdict(document), ChecksPanel(document)
        self.region_values = RegionValuesView(document)
        self.inputs = _tabs({"Channels": self.data, "Mask and regions": self.regions})
        self.details = _tabs(
            {
                "Signatures": SignaturesView(document),
                "Cursor": ProbeView(document),
                "Spectrum": SpectrumView(document),
                "Checks": self.checks,
                "Regions": self.region_values,
            }
        )
        self._mixtures = _stack(self.mixture_images, self.mixture_traces)
        self._sources = _stack(self.source_images, self.source_traces)
        self._geometry = _stack(self.polytope)
        sources = QWidget()
        sources.setLayout(layout := column(self.verdict, self._sources))
        layout.setSpacing(0)
        self.docks = {
            title: self._dock(title, widget)
            for title, widget in {
                "Data": self.inputs,
                "Method": self.method,
                "Runs": self.runs,
                "Mixtures": self._mixtures,
                "Sources": sources,
                "Polytope": self._geometry,
                "Details": self.details,
            }.items()
        }
        self.setDockNestingEnabled(True)
        self._laid_out = False
        self._for_signals = False
        self._put_away: list[QDockWidget] = []
        LettersForLists(self)
        self.verdict.linkActivated.connect(self._show_checks)
        self.method.unfolded.connect(self._make_room_for_settings)
        document.opening.connect(self._show_floating_docks)
        document.changed.connect(self._choose_pages)
        document.pen.changed.connect(self._show_regions)

    def showEvent(self, event: QShowEvent) -> None:
        if not self._laid_out:
            self._laid_out = True
            self.reset_layout()
            self.restoreState(QByteArray(QSettings().value("layout", b"")))  # type: ignore[call-overload]
            if QSettings().contains("layout"):
                self._for_signals = bool(QSettings().value("layout_for_signals", type=bool))

    def save_layout(self) -> None:
        if self._laid_out:
            self._show_floating_docks(True)
            QSettings().setValue("layout", self.saveState())
            QSettings().setValue("layout_for_signals", self._for_signals)
            self._show_floating_docks(False)

    def reset_layout(self) -> None:
        data, method, runs, mixtures, sources, polytope, details = self.docks.values()
        for dock in self.docks.values():
            dock.setFloating(False)
            self.removeDockWidget(dock)
        self.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, data)
        for first, second, direction in (
            (data, mixtures, ACROSS),
            (data, method, DOWN),
            (method, runs, DOWN),
            (mixtures, polytope, DOWN),
            (mixtures, sources, ACROSS),
            (polytope, details, ACROSS),
        ):
            first.show()
            self.splitDockWidget(first, second, direction)
            second.show()
        side = 19 * self.fontMetrics().horizontalAdvance("00")
        width, height = self.width() - side, self.height()
        self.resizeDocks([mixtures, polytope], [height * 52 // 100, height * 48 // 100], DOWN)
        self.resizeDocks([polytope, details], [width * 48 // 100, width * 52 // 100], ACROSS)
        self._share_top_row(width)
        self.resizeDocks([data], [side], ACROSS)
        self._make_room_for_settings(False)

    def figures(self) -> list[QWidget]:
        """Every view that can be saved as a picture."""
        return [*self.findChildren(Sheet), *self.findChildren(Figure)]

    def help_page(self) -> str:
        """The page of the manual for the panel under the mouse or, failing that, in use."""
        has_polytope = self._geometry.currentWidget() is self.polytope
        pages = {
            self._geometry: "polytope.md" if has_polytope else "mcca.md",
            self.method.sections[0]: "preparation.md",
            self.method: "choosing.md",
            self.checks: "choosing.md",
            self.details: "measurements.md",
        }
        focus = QApplication.focusWidget()
        pointed = (page for part, page in pages.items() if part.underMouse())
        used = (page for part, page in pages.items() if focus and part.isAncestorOf(focus))
        return next(chain(pointed, used), "window.md")

    def _share_top_row(self, width: int) -> None:
        """Several maps need more room than one channel, but traces share their time axis."""
        self._for_signals = bool(self._document.data and self._document.data.is_signal)
        left = width * (50 if self._for_signals else 37) // 100
        docks = [self.docks["Mixtures"], self.docks["Sources"]]
        self.resizeDocks(docks, [left, width - left], ACROSS)

    def _show_floating_docks(self, shown: bool) -> None:
        """Being windows of their own, they would stay when the data is closed."""
        if not shown:
            self._put_away += [d for d in self.docks.values() if d.isFloating() and d.isVisible()]
        for dock in self._put_away:
            dock.setVisible(shown)
        if shown:
            self._put_away = []

    def _dock(self, title: str, widget: QWidget) -> QDockWidget:
        dock = QDockWidget(title, self)
        dock.setObjectName(title)
        dock.setWidget(widget)
        return dock

    def _make_room_for_settings(self, unfolded: bool) -> None:
        shares = (22, 56, 22) if unfolded else (36, 29, 35)
        docks = [self.docks[name] for name in ("Data", "Method", "Runs")]
        self.resizeDocks(docks, [self.height() * share // 100 for share in shares], DOWN)

    def _choose_pages(self) -> None:
        workspace, result = self._document.workspace, self._document.result
        if workspace is None:
            return
        signal = workspace.data.is_signal
        if self._laid_out and signal != self._for_signals:
            self._share_top_row(self._mixtures.width() + self._sources.width())
        self._mixtures.setCurrentIndex(signal)
        self._sources.setCurrentIndex(signal)
        self.inputs.setTabVisible(self.inputs.indexOf(self.regions), not signal)
        self.details.setTabVisible(self.details.indexOf(self.region_values), not signal)
        has_polytope = METHODS[(result or workspace).method].gives_amounts
        if not has_polytope and self._geometry.count() == 1:
            from bss_gui.ui.views.mcca.view import MccaView

            self._geometry.addWidget(view := MccaView(self._document))
            LettersForLists(view)
        self._geometry.setCurrentIndex(not has_polytope)
        self.docks["Polytope"].setWindowTitle("α-space polytope" if has_polytope else "Model")

    def _show_checks(self) -> None:
        self.docks["Details"].show()
        self.docks["Details"].raise_()
        self.details.setCurrentWidget(self.checks)

    def _show_regions(self) -> None:
        if self._document.pen.tool not in ("cursor", "contrast"):
            self.inputs.setCurrentWidget(self.regions)
