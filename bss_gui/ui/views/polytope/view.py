"""The Polytope panel for the current non-negative run, with its pin menu and projection chooser."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu, QToolButton

from bss_gui.methods.polytope.alpha_space import region_curve
from bss_gui.methods.polytope.projection import projection_of
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.page import Page, use_plot_style
from bss_gui.ui.views.polytope import hints
from bss_gui.ui.views.polytope.canvas import PolytopeCanvas
from bss_gui.ui.views.polytope.scene import (
    Lasso,
    PinTarget,
    Scene,
    SliceSample,
    display_space,
    original_mixing,
)
from bss_gui.ui.widgets.controls import fill_on_show, menu_button, tool_button
from bss_gui.ui.widgets.layout import column, container, row
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import ElidedCaption, escape_mnemonics
from bss_gui.workflow.regions.region import Region

MAX_SOURCES_IN_3D = 4


class ProjectionChooser(QToolButton):
    """A menu that selects three sources to view when there are too many for 3-D."""

    chosen = Signal(object)  # The indices of three sources, or None for all of them.

    def __init__(self) -> None:
        super().__init__(autoRaise=True)
        self._names: Sequence[str] = ()
        # The sources in the order chosen. The list is empty while all sources are shown.
        self._chosen_sources: list[int] = []
        self.setToolTip("Look at all the sources, or at the face that three of them span.")
        self.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.setMenu(fill_on_show(QMenu(self), self._fill_menu))

    def show_sources(self, names: Sequence[str], shown: Sequence[int]) -> None:
        self._names = names
        self.setVisible(len(names) > MAX_SOURCES_IN_3D)
        self._set_sources(list(shown) if len(shown) < len(names) else [])

    def _set_sources(self, sources: list[int]) -> None:
        self._chosen_sources = sources
        self.setText("Show 3" if sources else "Show all")

    def _fill_menu(self, menu: QMenu) -> None:
        self._add_menu_entry("All sources", not self._chosen_sources, [])
        menu.addSection("Three at a time")
        for source, name in enumerate(self._names):
            # The newly chosen source replaces the one that was chosen first.
            others = [i for i in self._chosen_sources or (2, 1, 0) if i != source]
            self._add_menu_entry(name, source in self._chosen_sources, [*others[-2:], source])

    def _add_menu_entry(self, text: str, checked: bool, sources: list[int]) -> None:
        action = self.menu().addAction(escape_mnemonics(text), partial(self._choose, sources))
        action.setCheckable(True)
        action.setChecked(checked)

    def _choose(self, sources: list[int]) -> None:
        self._set_sources(sources)
        self.chosen.emit(tuple(sorted(sources)) or None)


class PolytopeView(Page):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        state = document.view
        self._targets: dict[Region, PinTarget | None] = {}
        self._is_enlarged = False
        self.canvas = PolytopeCanvas(state)
        self.canvas.setMinimumSize(150, 130)
        self.hint, self.chooser = ElidedCaption(), ProjectionChooser()
        self.hint.setContentsMargins(4, 2, 0, 0)
        tip = "Show the other pane. A larger panel has room for both."
        self.switch_button = tool_button("", tip, self.canvas.show_other_pane)
        tip = "Give a source the measured curve of a region or of a lasso."
        self.pin_button = menu_button("Pin corner", tip, self._fill_pin_menu)
        footer = row(self.switch_button, None, self.chooser, self.pin_button, spacing=0)
        parts = self.canvas, self.hint, footer
        content = container(column(*parts, margin=(4, 2, 4, 2), spacing=0, grow=self.canvas))
        use_plot_style(content)
        self.body.addWidget(content)
        self.canvas.hint_changed.connect(self._show_hint)
        self.canvas.corner_dropped.connect(self._adjust)
        self.canvas.panes_arranged.connect(self._update_switch_button)
        self.chooser.chosen.connect(self._set_projection)
        document.worker.became_idle.connect(self._end_preview)
        document.run_changed.connect(self._drop_old_run)
        Refresher(self, self._show_run, document.run_changed)
        Refresher(self, self._show_slice, state.slice_changed)
        Refresher(self, self._show_regions, document.regions_changed)
        marker_signals = state.cursor_changed, state.channel_changed, state.preview_model_changed
        Refresher(self, self._update_markers, *marker_signals, state.selection_changed)

    def set_enlarged(self, enlarged: bool) -> None:
        if enlarged != self._is_enlarged:
            self._is_enlarged = enlarged
            self.canvas.set_enlarged(enlarged)
            self._show_slice()
            self._show_hint("")

    def _show_slice(self) -> None:
        """Give the enlarged α-space the current slice, for its thumbnails and its preview."""
        scene, state, pane = self.canvas.loaded_scene, self.document.view, self.canvas.alpha
        pane.slice = None
        if scene and self._is_enlarged and not scene.result.data.is_signal:
            pane.slice = SliceSample.of(scene.result, state.plane(), state.box)
        pane.invalidate()

    def _update_switch_button(self) -> None:
        hidden = [pane for pane in self.canvas.panes if not pane.isVisible()]
        self.switch_button.setVisible(bool(hidden))
        if hidden and self.canvas.loaded_scene:
            self.switch_button.setText(f"⇄ {hidden[0].title()[0]}")

    def _drop_old_run(self) -> None:
        """Release the old scene at once, even while hidden, so that closed data can be freed."""
        scene, result = self.canvas.loaded_scene, self.document.result
        if scene and not (result and result.prepared is scene.result.prepared):
            self.canvas.show_scene(None)
            self.canvas.scatter.lasso = None
            self._targets = {}
            for pane in self.canvas.panes:
                pane.reset_zoom()

    def _show_run(self) -> None:
        scene = self._make_scene()
        if isinstance(scene, str):
            self.show_message(scene)
            self.canvas.show_scene(None)
            return
        self.show_message("")
        self.canvas.show_scene(scene)
        self.chooser.show_sources(scene.result.names, scene.projection.shown)
        self._update_switch_button()
        self._show_slice()
        self._show_regions()
        self._update_markers()
        self._show_hint("")

    def _make_scene(self) -> Scene | str:
        """Return the scene for the current run, or a message that says why there is none."""
        workspace, result = self.document.workspace, self.document.result
        previous = self.canvas.loaded_scene
        if workspace is None or result is None or not result.fit.model.gives_abundances:
            return hints.NO_RUN
        n_sources = len(result.sources)
        if n_sources == 1:
            return hints.ONE_SOURCE
        if previous and previous.result.fit is result.fit:
            return replace(previous, result=result)
        fitted = original_mixing(workspace)
        fitted = fitted if fitted is not None and fitted.shape[1] == n_sources else None
        space = display_space(result, fitted)
        if not len(space.positions):
            return hints.NO_PIXELS
        if previous and previous.space.n_sources == n_sources:
            return Scene(result, space, previous.projection, fitted)
        return Scene(result, space, projection_of(n_sources), fitted)

    def _set_projection(self, shown: tuple[int, ...] | None) -> None:
        if scene := self.canvas.loaded_scene:
            projection = projection_of(scene.space.n_sources, shown)
            self.canvas.show_scene(replace(scene, projection=projection))

    def _show_regions(self) -> None:
        workspace, scene, cached = self.document.workspace, self.canvas.loaded_scene, self._targets
        if workspace is None or scene is None:
            return
        self._targets = {
            region: cached[region] if region in cached else _region_target(scene, region)
            for region in workspace.regions
        }
        self.canvas.scatter.targets = [target for target in self._targets.values() if target]
        self.canvas.scatter.update()

    def _update_markers(self) -> None:
        scene, state = self.canvas.loaded_scene, self.document.view
        if scene is None:
            return
        alpha, scatter = self.canvas.panes
        kept = scene.result.kept_channels
        alpha.channel = kept.index(state.channel) if state.channel in kept else None
        cursor_values = scene.result.prepared.read(slice(None), *state.probe, dtype=float)
        is_foreground = scene.is_foreground(cursor_values[:, None])[0]
        scatter.cursor_values = cursor_values if is_foreground else None
        lasso = state.selection if isinstance(state.selection, Lasso) else None
        if lasso is not scatter.lasso:
            scatter.lasso = lasso
            scatter.invalidate()
            self._show_hint("")
        preview = state.preview_model.mixing if state.preview_model else None
        for pane in self.canvas.panes:
            pane.mixing = scene.mixing if preview is None else preview
            pane.update()

    def _show_hint(self, text: str) -> None:
        if scene := self.canvas.loaded_scene:
            lasso = self.canvas.scatter.lasso
            self.hint.setText(text or hints.idle(scene, lasso, self._is_enlarged))

    def _fill_pin_menu(self, pin_menu: QMenu) -> None:
        scene, scatter = self.canvas.loaded_scene, self.canvas.scatter
        if scene is None:
            return
        curves = [(target.name, target.curve) for target in scatter.targets]
        if scatter.lasso is not None:
            curves.append((f"the lassoed {scene.point_noun}s", scatter.lasso.curve()))
        if not curves:
            advice = f"First draw a region, or lasso some {scene.point_noun}s here"
            pin_menu.addAction(advice).setEnabled(False)
        for name, curve in curves:
            menu = pin_menu.addMenu(escape_mnemonics(f"To {name}"))
            for source, label in enumerate(scene.result.names):
                mixing = scene.space.with_curve(scene.mixing, source, curve)
                action = menu.addAction(escape_mnemonics(label), partial(self._adjust, mixing))
                # A curve that is zero or equals another signature would make the matrix singular.
                action.setEnabled(bool(np.linalg.cond(mixing) < 1e7))

    def _adjust(self, mixing: np.ndarray) -> None:
        model = self.canvas.alpha.current_scene.model_with(mixing)
        self.document.view.set_preview_model(model)
        self.document.commands.adjust(model)

    def _end_preview(self) -> None:
        if not self.canvas.dragging:
            self.document.view.set_preview_model(None)
            self._show_hint("")


def _region_target(scene: Scene, region: Region) -> PinTarget | None:
    curve = region_curve(scene.result.prepared, region.voxels)
    return None if curve is None else PinTarget(region.name, region.colour, curve)
