"""The Polytope panel for the current non-negative run, with its pin menu and projection chooser."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtWidgets import QMenu, QToolButton

from bss_gui.methods.polytope.alpha_space import region_curve
from bss_gui.methods.polytope.projection import projection_of
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.page import Page
from bss_gui.ui.views.polytope import hints
from bss_gui.ui.views.polytope.canvas import Canvas
from bss_gui.ui.views.polytope.chooser import ProjectionChooser
from bss_gui.ui.views.polytope.lasso import Lasso
from bss_gui.ui.views.polytope.scene import Scene, Target, fitted_signatures, readable_space
from bss_gui.ui.widgets.controls import row
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import one_line, smaller
from bss_gui.ui.widgets.theme import Role
from bss_gui.workflow.regions.region import Region


class PolytopeView(Page):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        state = document.view
        self._targets: dict[Region, Target | None] = {}
        self.canvas = Canvas(state)
        self.hint = one_line()
        self.switch = QToolButton(autoRaise=True)
        self.chooser = ProjectionChooser()
        self.pin_menu = QMenu(self)
        self.pin_button = QToolButton(autoRaise=True)
        self._lay_out()
        self.canvas.hinted.connect(self._show_hint)
        self.canvas.dropped.connect(self._adjust)
        self.switch.clicked.connect(self.canvas.show_other_pane)
        self.canvas.arranged.connect(self._show_switch)
        self.chooser.chosen.connect(self._project)
        self.pin_menu.aboutToShow.connect(self._fill_pin_menu)
        document.worker.busy_changed.connect(self._end_trial)
        document.run_changed.connect(self._drop_old_run)
        Refresher(self, self._show_run, document.run_changed)
        Refresher(self, self._show_regions, document.regions_changed)
        marked = state.cursor_changed, state.channel_changed, state.trial_changed
        Refresher(self, self._show_marks, *marked, state.selection_changed)

    def _lay_out(self) -> None:
        self.setBackgroundRole(Role.Base)
        self.setAutoFillBackground(True)
        for widget in (self.hint, self.switch, self.chooser, self.pin_button):
            widget.setFont(smaller(self.font()))
        self.canvas.setMinimumSize(150, 130)
        self.switch.setToolTip("Show the other picture. A larger panel has room for both.")
        self.pin_button.setText("Pin corner")
        self.pin_button.setToolTip("Give a source the measured curve of a region or of a lasso.")
        self.pin_button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.pin_button.setMenu(self.pin_menu)
        self.tools.setContentsMargins(0, 0, 0, 0)
        footer = row(self.switch, None, self.chooser, self.pin_button)
        footer.setSpacing(0)
        self.hint.setContentsMargins(4, 2, 0, 0)
        self.body.setContentsMargins(4, 2, 4, 2)
        self.body.addWidget(self.canvas, 1)
        self.body.addWidget(self.hint)
        self.body.addLayout(footer)

    def _show_switch(self) -> None:
        hidden = [pane for pane in self.canvas.panes if not pane.isVisible()]
        self.switch.setVisible(bool(hidden))
        if hidden and self.canvas.shown:
            self.switch.setText(f"⇄ {hidden[0].title()[0]}")

    def _drop_old_run(self) -> None:
        """Release the old scene at once, even while hidden, so that closed data can be freed."""
        scene, result = self.canvas.shown, self.document.result
        if scene and not (result and result.prepared is scene.result.prepared):
            self.canvas.show_scene(None)
            self.canvas.scatter.lasso = None
            self._targets = {}
            for pane in self.canvas.panes:
                pane.reset_zoom()

    def _show_run(self) -> None:
        scene = self._make_scene()
        if isinstance(scene, str):
            self.say(scene)
            self.canvas.show_scene(None)
            return
        self.say("")
        self.canvas.show_scene(scene)
        self.chooser.show_sources(scene.result.names, scene.projection.shown)
        self._show_switch()
        self._show_regions()
        self._show_marks()
        self._show_hint("")

    def _make_scene(self) -> Scene | str:
        """Return the scene for the current run, or a message that says why there is none."""
        workspace, result, old = self.document.workspace, self.document.result, self.canvas.shown
        if workspace is None or result is None or not result.fit.model.gives_amounts:
            return hints.NO_RUN
        n = len(result.sources)
        if n == 1:
            return hints.ONE_SOURCE
        if old and old.result.fit is result.fit:
            return replace(old, result=result)
        fitted = fitted_signatures(workspace)
        fitted = fitted if fitted is not None and fitted.shape[1] == n else None
        space = readable_space(result, fitted)
        if not len(space.positions):
            return hints.NO_PIXELS
        same = old is not None and old.space.n_sources == n
        return Scene(result, space, old.projection if old and same else projection_of(n), fitted)

    def _project(self, shown: tuple[int, ...] | None) -> None:
        if scene := self.canvas.shown:
            projection = projection_of(scene.space.n_sources, shown)
            self.canvas.show_scene(replace(scene, projection=projection))

    def _show_regions(self) -> None:
        workspace, scene, known = self.document.workspace, self.canvas.shown, self._targets
        if workspace is None or scene is None:
            return
        self._targets = {
            region: known[region] if region in known else _target(scene, region)
            for region in workspace.regions
        }
        self.canvas.scatter.targets = [target for target in self._targets.values() if target]
        self.canvas.scatter.update()

    def _show_marks(self) -> None:
        scene, state = self.canvas.shown, self.document.view
        if scene is None:
            return
        alpha, scatter = self.canvas.panes
        kept = scene.result.kept_channels
        alpha.channel = kept.index(state.channel) if state.channel in kept else None
        probed = scene.result.prepared.read(slice(None), *state.probe, dtype=float)
        scatter.probed = probed if scene.is_foreground(probed[:, None])[0] else None
        lasso = state.selection if isinstance(state.selection, Lasso) else None
        if lasso is not scatter.lasso:
            scatter.lasso = lasso
            scatter.invalidate()
            self._show_hint("")
        trial = state.trial.mixing if state.trial else None
        for pane in self.canvas.panes:
            pane.mixing = scene.mixing if trial is None else trial
            pane.update()

    def _show_hint(self, text: str) -> None:
        if scene := self.canvas.shown:
            self.hint.setText(text or hints.at_rest(scene, self.canvas.scatter.lasso))

    def _fill_pin_menu(self) -> None:
        for old in self.pin_menu.findChildren(QMenu):
            old.deleteLater()
        self.pin_menu.clear()
        scene, scatter = self.canvas.shown, self.canvas.scatter
        if scene is None:
            return
        curves = [(target.name, target.curve) for target in scatter.targets]
        if scatter.lasso is not None:
            curves.append((f"the lassoed {scene.noun}s", scatter.lasso.curve()))
        if not curves:
            advice = f"First draw a region, or lasso some {scene.noun}s here"
            self.pin_menu.addAction(advice).setEnabled(False)
        for name, curve in curves:
            menu = self.pin_menu.addMenu(f"To {name}".replace("&", "&&"))
            for source, label in enumerate(scene.result.names):
                mixing = scene.space.with_curve(scene.mixing, source, curve)
                text = label.replace("&", "&&")
                action = menu.addAction(text, partial(self._adjust, mixing))
                # A curve that is zero or equal to another signature would make the mixing matrix
                # singular.
                action.setEnabled(bool(np.linalg.cond(mixing) < 1e7))

    def _adjust(self, mixing: np.ndarray) -> None:
        model = self.canvas.alpha.seen.model_with(mixing)
        self.document.view.set_trial(model)
        self.document.commands.adjust(model)

    def _end_trial(self, busy: bool) -> None:
        if not busy and not self.canvas.dragging:
            self.document.view.set_trial(None)
            self._show_hint("")


def _target(scene: Scene, region: Region) -> Target | None:
    curve = region_curve(scene.result.prepared, region.voxels)
    return None if curve is None else Target(region.name, region.colour, curve)
