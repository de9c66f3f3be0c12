"""The menu bar: each action with its shortcut and the conditions under which it is enabled."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QComboBox, QMainWindow, QMenu, QWidget

from bss_gui.ui.actions.cleaning import Cleaning
from bss_gui.ui.actions.masking import MaskActions
from bss_gui.ui.actions.measuring import Measuring
from bss_gui.ui.actions.opening import Opening
from bss_gui.ui.actions.outputs import Outputs
from bss_gui.ui.actions.saving import Saving
from bss_gui.ui.actions.study import Studies
from bss_gui.ui.actions.window import WindowActions
from bss_gui.ui.shell.action_registry import ActionRegistry
from bss_gui.ui.shell.toolbars import DrawingToolBar, Toolbars
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets import image_export, paths
from bss_gui.workflow.examples import EXAMPLES

VIEW_OPTIONS = {
    "crosshair": ("Crosshair", "Ctrl+1"),
    "outlines": ("Mask and region outlines", "Ctrl+2"),
    "foreground": ("Outline of the fitted pixels", "Ctrl+3"),
    "pure": ("Pure pixels of each source", "Ctrl+4"),
}


@dataclass(frozen=True)
class Actions:
    """The objects whose methods the menu actions call."""

    opening: Opening
    saving: Saving
    outputs: Outputs
    masking: MaskActions
    measuring: Measuring
    studies: Studies
    cleaning: Cleaning
    frame: WindowActions


class Menus(QObject):
    def __init__(self, window: QMainWindow, document: Document, handlers: Actions) -> None:
        super().__init__(window)
        self._window, self._document, self._handlers = window, document, handlers
        self._registry = ActionRegistry(document, self)
        self.actions, self._add = self._registry.by_name, self._registry.add
        self.drawing_bar = DrawingToolBar(self._document)
        for title, fill in (
            ("&File", self._fill_file),
            ("&Edit", self._fill_edit),
            ("&View", self._fill_view),
            ("&Analysis", self._fill_analysis),
            ("&Help", self._fill_help),
        ):
            fill(window.menuBar().addMenu(title))
        self._registry.refreshed.connect(
            Toolbars(window, self.drawing_bar, self.actions).update_for
        )
        self._registry.refreshed.connect(self._update_checked)
        self._registry.refresh()

    def add_source_modes(self, *boxes: QComboBox) -> None:
        """Mirror the entries of the combo boxes below the maps in the View menu."""
        for box in boxes:
            group = QActionGroup(self)
            for index in range(box.count()):
                number = len(self._modes.actions()) - boxes.index(box) + 1
                show, key = partial(box.setCurrentIndex, index), f"Alt+{number}" * (number < 10)
                action = self._add(self._modes, box.itemText(index), show, key, needs="images")
                action.setCheckable(True)
                action.setChecked(index == box.currentIndex())
                group.addAction(action)
            box.currentIndexChanged.connect(partial(_check_entry, group))
            self._modes.addSeparator()

    def _update_checked(self) -> None:
        for option, (label, _) in VIEW_OPTIONS.items():
            self.actions[label].setChecked(self._document.view.options[option])
        self.actions["Three planes"].setChecked(self._document.view.three_planes)

    def _fill_file(self, menu: QMenu) -> None:
        window, add = self._window, partial(self._add, menu)
        opening, saving, outputs = (
            self._handlers.opening,
            self._handlers.saving,
            self._handlers.outputs,
        )
        add("&Open files…", opening.choose_files, "Ctrl+O", "open", "idle")
        add("Open &folder…", opening.choose_folder, "Ctrl+Shift+O", "folder", "idle")
        add("Open s&tudy…", self._handlers.studies.choose, needs="idle")
        recent = menu.addMenu("Open &recent")
        recent.aboutToShow.connect(partial(self._fill_recent, recent))
        examples = menu.addMenu("Open e&xample")
        for name, example in EXAMPLES.items():
            self._add(examples, example.label, partial(opening.open_example, name), needs="idle")
        add("&Mix your own…", opening.mix_your_own, needs="idle")
        add("&Import options…", opening.change_import_options, "Ctrl+I", needs="files idle")
        menu.addSeparator()
        add("&Save project", saving.save, "Ctrl+S", "save", "data idle")
        add("Save project &as…", saving.save_as, "Ctrl+Shift+S", needs="data idle")
        menu.addSeparator()
        add("&Export…", outputs.export, "Ctrl+E", "export", "results idle")
        add("Fi&gure…", outputs.figure, "Ctrl+G", "figure", "data idle")
        add("Re&port…", outputs.report, "Ctrl+P", "report", "results idle")
        for text, callback in (
            ("Save a view as a picture", image_export.ask_to_save_view_image),
            ("Copy a view as a picture", image_export.copy_view_image),
        ):
            views = self._registry.submenu(menu, text, "data")
            views.aboutToShow.connect(partial(self._fill_views, views, callback))
        menu.addSeparator()
        add("&Close", self._handlers.opening.close_data, "Ctrl+W", needs="data idle")
        add("&Quit", window.close, "Ctrl+Q")

    def _fill_recent(self, menu: QMenu) -> None:
        menu.clear()
        for entry in paths.recent():
            action = menu.addAction(
                paths.menu_label(entry), partial(self._handlers.opening.open, entry)
            )
            action.setEnabled(not self._document.worker.busy)

    def _fill_views(self, menu: QMenu, callback: Callable[[QWidget], None]) -> None:
        menu.clear()
        for view in self._handlers.frame.workbench().figures():
            if view.isVisible():
                menu.addAction(view.accessibleName(), partial(callback, view))

    def _fill_edit(self, menu: QMenu) -> None:
        document, masking, add = self._document, self._handlers.masking, partial(self._add, menu)
        add("&Undo", document.undo, "Ctrl+Z", "undo", "undo")
        add("&Redo", document.redo, "Ctrl+Shift+Z; Ctrl+Y", "redo", "redo")
        menu.addSeparator()
        add("&New region", document.region_editor.add_region, "Ctrl+N", "add", "images")
        menu.addMenu("&Tools").addActions(list(self.drawing_bar.tools.values()))
        add("&Automatic mask", masking.automatic, "Ctrl+M", "automatic", "images idle")
        add("Region from a &map…", masking.threshold, "Ctrl+T", "threshold", "images")
        add("Re&fine or combine regions…", masking.refine, "", "refine", "images drawn")
        add("&Invert mask or region", masking.invert, needs="drawn")
        add("&Delete mask or region", document.region_editor.delete_target, "", "delete", "drawn")
        menu.addSeparator()
        add("&Voxel size…", masking.voxel_size, needs="images")
        add("&Load mask…", masking.load_mask, needs="data idle")
        add("Load re&gions…", masking.load_regions, needs="images idle")
        add("&Save mask or region…", masking.save, needs="drawn idle")

    def _fill_view(self, menu: QMenu) -> None:
        frame, view, add = self._handlers.frame, self._document.view, partial(self._add, menu)
        self._modes = self._registry.submenu(menu, "&Show", "images")
        add("&Three planes", view.toggle_three_planes, "Ctrl+5", needs="volume").setCheckable(True)
        menu.addSeparator()
        add("Next channel", lambda: view.set_channel(view.channel + 1), ".", needs="data")
        add("Previous channel", lambda: view.set_channel(view.channel - 1), ",", needs="data")
        add("Next slice", partial(view.step_slice, 1), "PgUp", needs="images")
        add("Previous slice", partial(view.step_slice, -1), "PgDown", needs="images")
        add("Play or pause", frame.toggle_cine, "K", "play", "images")
        menu.addSeparator()
        add("Zoom in", lambda: view.set_zoom(view.zoom * 1.5), "Ctrl++; Ctrl+=", needs="images")
        add("Zoom out", lambda: view.set_zoom(view.zoom / 1.5), "Ctrl+-", needs="images")
        add("Fit to the subject", partial(view.set_zoom, 1), "Ctrl+0", needs="images")
        add("Show the whole image", view.show_whole_image, needs="images")
        add(
            "&Limits and colours…",
            lambda: frame.workbench().edit_scale(),
            "Ctrl+L",
            needs="images",
        )
        add(
            "Reset &contrast",
            lambda: self._document.colour_scales.reset(),
            "",
            "contrast",
            "images",
        )
        menu.addSeparator()
        for option, (label, key) in VIEW_OPTIONS.items():
            add(label, partial(view.toggle_option, option), key, needs="images").setCheckable(True)
        menu.addSeparator()
        add("&Dark theme", frame.toggle_theme).setCheckable(True)
        panels = self._registry.submenu(menu, "&Panels", "data")
        panels.aboutToShow.connect(partial(self._fill_panels, panels))
        add("Reset &layout", lambda: frame.workbench().reset_layout(), needs="data")

    def _fill_panels(self, menu: QMenu) -> None:
        menu.addActions(
            [dock.toggleViewAction() for dock in self._handlers.frame.workbench().docks.values()]
        )

    def _fill_analysis(self, menu: QMenu) -> None:
        handlers, commands, add = self._handlers, self._document.commands, partial(self._add, menu)
        add("&Separate", commands.separate, "Ctrl+R; F5", "separate", "data idle")
        add("&Measure…", handlers.measuring.ask, "Ctrl+Shift+M", "measure", "images idle")
        tissues = self._document.tissue_editor
        add("Add a &tissue", tissues.add_tissue, "Ctrl+K", "classify", "images")
        add("Make a re&gion of the tissue", tissues.make_region, "Ctrl+Shift+K", needs="tissue")
        add("&Remove sources…", handlers.cleaning.open, "", "eraser", "run idle")
        add("&Cancel", self._document.worker.cancel, "Esc", needs="busy")
        menu.addSeparator()
        add("Com&pare runs…", handlers.outputs.compare, "Ctrl+D", "compare", "runs")
        add("&Load reference sources…", handlers.masking.load_reference, needs="data idle")
        menu.addSeparator()
        add("&Batch…", handlers.studies.batch, "Ctrl+B", "batch", "idle")

    def _fill_help(self, menu: QMenu) -> None:
        self._add(menu, "&Manual", self._handlers.frame.show_help, "F1", "help")
        self._add(menu, "&About", self._handlers.frame.show_about)


def _check_entry(group: QActionGroup, index: int) -> None:
    group.actions()[index].setChecked(True)
