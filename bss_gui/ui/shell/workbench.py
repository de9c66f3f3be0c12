"""The docked panels that are shown while data is open, and the wiring between them."""

from dataclasses import replace
from functools import cached_property, partial
from itertools import chain

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QApplication, QDockWidget, QMainWindow, QTabWidget, QWidget

from bss_gui.methods.registry import METHODS
from bss_gui.ui.panels.checks import ChecksPanel
from bss_gui.ui.panels.data import DataPanel
from bss_gui.ui.panels.method import MethodPanel
from bss_gui.ui.panels.regions import RegionsPanel
from bss_gui.ui.panels.run_summary import RunSummary
from bss_gui.ui.panels.runs import RunsPanel
from bss_gui.ui.shell.layouts import DockLayouts, DockTitle, LayoutMode
from bss_gui.ui.state.document import Document
from bss_gui.ui.state.region_editor import TISSUE
from bss_gui.ui.views.curves.probe import ProbeView
from bss_gui.ui.views.curves.signatures import SignaturesView
from bss_gui.ui.views.images.mixtures import MixtureImages
from bss_gui.ui.views.images.sources import SourceImages
from bss_gui.ui.views.numbers import NumbersView
from bss_gui.ui.views.polytope.view import PolytopeView
from bss_gui.ui.views.signals.mixtures import MixtureTraces
from bss_gui.ui.views.signals.sources import SourceTraces
from bss_gui.ui.views.signals.traces import link_views
from bss_gui.ui.views.spectrum import SpectrumView
from bss_gui.ui.widgets.controls import tool_button
from bss_gui.ui.widgets.keyboard import TypeAheadFilter
from bss_gui.ui.widgets.layout import PageStack
from bss_gui.ui.widgets.plots import Figure
from bss_gui.workflow.workspace import Workspace


class Workbench(QMainWindow):
    """The main window's central widget. It is a QMainWindow only so that it can hold docks."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.data, self.regions = DataPanel(document), RegionsPanel(document)
        self.method, self.runs = MethodPanel(document), RunsPanel(document)
        self.mixture_images, self.source_images = MixtureImages(document), SourceImages(document)
        self.mixture_traces, self.source_traces = MixtureTraces(document), SourceTraces(document)
        link_views(self.mixture_traces, self.source_traces)
        self.polytope = PolytopeView(document)
        self.summary, self.checks = RunSummary(document), ChecksPanel(document)
        self.numbers = NumbersView(document)
        self.details = QTabWidget(documentMode=True)
        self.details.addTab(SignaturesView(document), "Curves")
        self.details.addTab(ProbeView(document), "Cursor")
        self.details.addTab(self.numbers, "Numbers")
        self.details.addTab(self.regions, "Regions")
        self.details.addTab(self.checks, "Checks")
        self.details.addTab(SpectrumView(document), "Spectrum")
        self._mixtures = PageStack(self.mixture_images, self.mixture_traces)
        self._sources = PageStack(self.source_images, self.source_traces)
        # The "Polytope" dock shows the current method's model, which need not be a polytope.
        self._model_stack = PageStack(self.polytope)
        self.enlarge = {
            name: tool_button("enlarge", "Enlarge this panel", partial(self._enlarge, name))
            for name in ("Mixtures", "Sources", "Polytope")
        }
        self.docks: dict[str, QDockWidget] = {}
        self._add_dock("Data", self.data)
        self._add_dock("Method", self.method)
        self._add_dock("Runs", self.runs)
        stage = self.mixture_images.stage  # It chooses between the loaded and corrected images.
        self._add_dock("Mixtures", self._mixtures, None, stage, self.enlarge["Mixtures"])
        self._add_dock("Sources", self._sources, self.summary, self.enlarge["Sources"])
        self._add_dock("Polytope", self._model_stack, None, self.enlarge["Polytope"])
        self._add_dock("Details", self.details)
        self.setDockNestingEnabled(True)
        self.layouts = DockLayouts(self, self.docks)
        self._enlarged: LayoutMode | None = None  # The dock that the user made the primary one.
        self._tool = document.region_editor.tool
        self._previous_workspace = document.workspace
        self._hidden_floating_docks: list[QDockWidget] = []
        TypeAheadFilter(self)
        self.summary.linkActivated.connect(lambda: self.show_details(self.checks))
        self.method.section_toggled.connect(
            lambda expanded: self.layouts.resize_side_column(settings_expanded=expanded)
        )
        toggle = self._toggle_enlarged
        self.mixture_images.enlargement_toggled.connect(partial(toggle, "Mixtures"))
        self.polytope.canvas.enlargement_toggled.connect(partial(toggle, "Polytope"))
        document.opening.connect(self._reset_panels)
        document.data_changed.connect(self._restore_visible_range)
        self.mixture_traces.range_changed.connect(
            lambda visible_range: document.view.record_visible_samples(visible_range.samples)
        )
        document.view.display_changed.connect(self._update_maps_title)
        document.changed.connect(self._on_workspace_changed)
        document.region_editor.changed.connect(self._on_tool_changed)
        document.worker.replacing_changed.connect(self.setDisabled)

    def showEvent(self, event: QShowEvent) -> None:
        self._apply_layout()

    def save_layout(self) -> None:
        self._show_floating_docks(True)
        self.layouts.save()
        self._show_floating_docks(False)

    def edit_scale(self) -> None:
        """Open the colour scale editor for the images in the primary dock."""
        primary = self.source_images if self.layouts.mode == "Sources" else self.mixture_images
        primary.image_grid.edit_scale()

    def show_details(self, page: QWidget) -> None:
        self.docks["Details"].show()
        self.docks["Details"].raise_()
        self.details.setCurrentWidget(page)

    def figures(self) -> list[QWidget]:
        """Return every view that can be exported as an image."""
        return [
            view
            for view in self.findChildren(Figure)
            if view.window().windowType() != Qt.WindowType.Popup
        ]

    def help_page(self) -> str:
        """Return the manual page for the panel under the mouse, or else for the focused panel."""
        model_pages = {"Tissue scatter": "tissues.md", "Model": "mcca.md"}
        pages = {
            self._model_stack: model_pages.get(self.docks["Polytope"].windowTitle(), "polytope.md"),
            self.method.sections[0]: "preparation.md",
            self.method: "choosing.md",
            self.checks: "verdict.md",
            self.regions: "lesion.md",
            self.numbers: "quantities.md",
            self.mixture_traces: "cleaning.md",
            self.source_traces: "cleaning.md",
        }
        focused = QApplication.focusWidget()
        hovered_pages = (page for part, page in pages.items() if part.underMouse())
        focused_pages = (
            page for part, page in pages.items() if focused and part.isAncestorOf(focused)
        )
        return next(chain(hovered_pages, focused_pages), "window.md")

    def _reset_panels(self, has_data: bool) -> None:
        self._enlarged, self._previous_workspace = None, self._document.workspace
        self.details.setCurrentIndex(0)
        self._show_floating_docks(has_data)

    def _restore_visible_range(self) -> None:
        workspace, traces = self._document.workspace, self.mixture_traces
        if workspace and workspace.data.is_signal:
            first, last = workspace.display.sample_range or traces.visible_range.samples
            traces.set_visible_range(
                replace(traces.visible_range, spectrum=False).with_span(first, last - first)
            )
            self._document.view.record_visible_samples(traces.visible_range.samples)
            self._document.view.move_to(workspace.display.position or self._document.view.position)

    def _update_maps_title(self) -> None:
        shows_sources = self._document.view.display_options.mode not in ("measured", "regions")
        self.docks["Sources"].setWindowTitle("Sources" if shows_sources else "Maps")

    def _enlarge(self, dock: LayoutMode | None) -> None:
        self._enlarged = dock
        self._apply_layout()

    def _toggle_enlarged(self, dock: LayoutMode) -> None:
        self._enlarge(None if self.layouts.mode == dock else dock)

    def _apply_layout(self) -> None:
        workspace = self._document.workspace
        if workspace is None or not self.isVisible():
            return
        has_maps = bool(workspace.run or workspace.measurements or workspace.classes)
        mode = self._enlarged or ("Sources" if has_maps else "Mixtures")
        if workspace.data.is_signal and mode != "Polytope":
            mode = "signals"
        self.layouts.switch(mode)
        self.polytope.set_enlarged(mode == "Polytope")
        for name, button in self.enlarge.items():
            # The two trace docks have equal widths, so only the polytope can be enlarged there.
            button.setVisible(name != mode and (name == "Polytope" or mode != "signals"))

    def _show_floating_docks(self, shown: bool) -> None:
        """Hide or restore floating docks, which would otherwise outlast the open data."""
        if not shown:
            self._hidden_floating_docks += [
                dock for dock in self.docks.values() if dock.isFloating() and dock.isVisible()
            ]
        for dock in self._hidden_floating_docks:
            dock.setVisible(shown)
        if shown:
            self._hidden_floating_docks = []

    def _add_dock(self, title: str, panel: QWidget, *title_controls: QWidget | None) -> None:
        dock = self.docks[title] = QDockWidget(title, self)
        dock.setObjectName(title)
        dock.setWidget(panel)
        dock.setTitleBarWidget(DockTitle(dock, *title_controls))

    def _on_workspace_changed(self) -> None:
        before, current = self._previous_workspace, self._document.workspace
        self._previous_workspace = current
        if before and current:
            self._show_new_output(before, current)
            # The layout changes first, as traces in the narrow image dock would widen the window.
            if current.data.is_signal:
                self._apply_layout()
            self._update_pages(current)
            self._apply_layout()

    def _show_new_output(self, before: Workspace, current: Workspace) -> None:
        """Switch the panels to a run, measurement or region that was just added."""
        view = self._document.view
        if len(current.runs) > len(before.runs):
            # Dragging a vertex of the polytope adds a run, after which it must stay enlarged.
            if self._enlarged != "Polytope" and self._tool != TISSUE:
                self._enlarged = None
            if view.display_options.mode in ("measured", "regions"):
                view.set_display(mode="maps")
        # A measurement that was only repeated, because its inputs changed, is not switched to.
        known_requests = [*before.requests, *(old.request for old in before.measurements)]
        if any(measurement.request not in known_requests for measurement in current.measurements):
            self._enlarged = None
            view.set_display(mode="measured")
            self.details.setCurrentWidget(self.numbers)
        elif current.regions and not before.regions:
            self.details.setCurrentWidget(self.regions)

    def _update_pages(self, workspace: Workspace) -> None:
        result, is_signal = self._document.result, workspace.data.is_signal
        self._mixtures.setCurrentIndex(is_signal)
        self._sources.setCurrentIndex(is_signal)
        self._update_maps_title()
        for page in (self.numbers, self.regions):
            self.details.setTabVisible(self.details.indexOf(page), not is_signal)
        method = METHODS[(result or workspace).method]
        if method.gives_abundances:
            view: QWidget
            title, view = "α-space polytope", self.polytope
        elif method.gives_memberships:
            title, view = "Tissue scatter", self._tissue_view
        else:
            title, view = "Model", self._mcca_view
        self._model_stack.setCurrentWidget(view)
        self.docks["Polytope"].setWindowTitle(title)

    @cached_property
    def _tissue_view(self) -> QWidget:
        from bss_gui.ui.views.tissue_scatter import TissueScatter

        return self._add_model_view(TissueScatter(self._document))

    @cached_property
    def _mcca_view(self) -> QWidget:
        from bss_gui.ui.views.mcca.view import MccaView

        return self._add_model_view(MccaView(self._document))

    def _add_model_view(self, view: QWidget) -> QWidget:
        """These views are built on first use, to keep them out of the start-up time."""
        self._model_stack.addWidget(view)
        TypeAheadFilter(view)
        return view

    def _on_tool_changed(self) -> None:
        before, self._tool = self._tool, self._document.region_editor.tool
        if self._tool != before and self._tool not in ("cursor", "contrast"):
            self.details.setCurrentWidget(self.regions)
        if (before == TISSUE) != (self._tool == TISSUE):
            # Tissues are marked on the anatomy, so it is enlarged while that tool is in use.
            self._enlarge("Mixtures" if self._tool == TISSUE else None)
