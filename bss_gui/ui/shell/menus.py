"""The menu bar: each action with its shortcut and the conditions under which it is enabled."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QComboBox, QMainWindow, QMenu, QMessageBox, QWidget

from bss_gui import __version__
from bss_gui.ui.actions.masking import MaskActions
from bss_gui.ui.actions.opening import Opening
from bss_gui.ui.actions.outputs import Outputs
from bss_gui.ui.actions.saving import Saving
from bss_gui.ui.actions.study import Studies
from bss_gui.ui.shell.action_registry import ActionRegistry
from bss_gui.ui.shell.toolbars import DrawingToolBar, Toolbars
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets import image_export, paths
from bss_gui.ui.widgets.controls import fill_on_show, with_properties
from bss_gui.ui.widgets.messages import log_path, message_box
from bss_gui.ui.widgets.text import escape_mnemonics
from bss_gui.ui.widgets.theme import preferred_theme, switch_theme
from bss_gui.workflow.examples import EXAMPLES

if TYPE_CHECKING:
    from bss_gui.ui.shell.workbench import Workbench

# The label and shortcut of each key of `ViewState.options`.
VIEW_OPTIONS = {
    "crosshair": ("Crosshair", "Ctrl+1"),
    "outlines": ("Mask and region outlines", "Ctrl+2"),
    "foreground": ("Outline of the foreground", "Ctrl+3"),
    "pure": ("Pure pixels of each source", "Ctrl+4"),
}
ZOOM_STEP = 1.5
ABOUT = (
    f"BSS GUI {__version__}\nBlind source separation by CAMNS and kernel MCCA.\n\n"
    "For research use. This is not a medical device.\nMIT licence. It uses Qt under the LGPL."
)


class Menus(QObject):
    """Fills the menu bar. `workbench` is a function, as it is built only after the first paint.

    The positional arguments of each `add` are the text, callback, shortcut, icon and conditions.
    """

    def __init__(
        self,
        window: QMainWindow,
        document: Document,
        workbench: Callable[[], "Workbench"],
        opening: Opening,
        saving: Saving,
        studies: Studies,
    ) -> None:
        super().__init__(window)
        self._window, self._document, self._workbench = window, document, workbench
        self._opening, self._saving, self._studies = opening, saving, studies
        self._outputs, self._masking = Outputs(window, document), MaskActions(window, document)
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
        toolbars = Toolbars(window, self.drawing_bar, self.actions)
        self._registry.refreshed.connect(toolbars.update_for)
        self._registry.refreshed.connect(self._update_checked)
        self._registry.refresh()

    def add_source_modes(self, *boxes: QComboBox) -> None:
        """Mirror the entries of the combo boxes below the maps in the View menu."""
        shortcuts = (f"Alt+{digit}" for digit in range(1, 10))
        for box in boxes:
            group = QActionGroup(self)
            for index in range(box.count()):
                select, key = partial(box.setCurrentIndex, index), next(shortcuts, "")
                action = self._add(self._modes, box.itemText(index), select, key, needs="images")
                action.setCheckable(True)
                action.setChecked(index == box.currentIndex())
                group.addAction(action)
            box.currentIndexChanged.connect(lambda i, g=group: g.actions()[i].setChecked(True))
            self._modes.addSeparator()

    def _update_checked(self) -> None:
        for option, (label, _) in VIEW_OPTIONS.items():
            self.actions[label].setChecked(self._document.view.options[option])
        self.actions["Three planes"].setChecked(self._document.view.three_planes)

    def _fill_file(self, menu: QMenu) -> None:
        window, add = self._window, partial(self._add, menu)
        opening, saving, outputs = self._opening, self._saving, self._outputs
        add("&Open files…", opening.choose_files, "Ctrl+O", "open", "idle")
        add("Open &folder…", opening.choose_folder, "Ctrl+Shift+O", "folder", "idle")
        add("Open &batch results…", self._studies.choose, needs="idle")
        fill_on_show(self._registry.submenu(menu, "Open &recent", "idle"), self._fill_recent)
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
            fill_on_show(
                self._registry.submenu(menu, text, "data"), partial(self._fill_views, callback)
            )
        menu.addSeparator()
        add("&Close", opening.close_data, "Ctrl+W", needs="data idle")
        add("&Quit", window.close, "Ctrl+Q")

    def _fill_recent(self, menu: QMenu) -> None:
        for entry in paths.recent():
            label = escape_mnemonics(paths.short_label(entry))
            menu.addAction(label, partial(self._opening.open, entry))

    def _fill_views(self, callback: Callable[[QWidget], None], menu: QMenu) -> None:
        for view in self._workbench().figures():
            if view.isVisible():
                menu.addAction(view.accessibleName(), partial(callback, view))

    def _fill_edit(self, menu: QMenu) -> None:
        document, masking, add = self._document, self._masking, partial(self._add, menu)
        add("&Undo", document.undo, "Ctrl+Z", "undo", "undo")
        add("&Redo", document.redo, "Ctrl+Shift+Z; Ctrl+Y", "redo", "redo")
        menu.addSeparator()
        add("&New region", document.region_editor.add_region, "Ctrl+N", "add", "images")
        menu.addMenu("&Tools").addActions(list(self.drawing_bar.tools.values()))
        add("&Automatic mask", masking.automatic, "Ctrl+M", "automatic", "images idle")
        add("Region from a &map…", masking.open_region_dialog, "Ctrl+T", "threshold", "images")
        refine = partial(masking.open_region_dialog, refining=True)
        add("Re&fine or combine regions…", refine, icon="refine", needs="images selection")
        add("&Invert mask or region", masking.invert, needs="selection")
        delete = document.region_editor.delete_selection
        add("&Delete mask or region", delete, icon="delete", needs="selection")
        menu.addSeparator()
        add("&Voxel size…", masking.voxel_size, needs="images")
        add("&Load mask…", masking.load_mask, needs="data idle")
        add("Load re&gions…", masking.load_regions, needs="images idle")
        add("&Save mask or region…", masking.save, needs="selection idle")

    def _fill_view(self, menu: QMenu) -> None:
        view, add = self._document.view, partial(self._add, menu)
        self._modes = self._registry.submenu(menu, "&Show", "images")
        add("&Three planes", view.toggle_three_planes, "Ctrl+5", needs="volume").setCheckable(True)
        menu.addSeparator()
        add("Next channel", lambda: view.set_channel(view.channel + 1), ".", needs="data")
        add("Previous channel", lambda: view.set_channel(view.channel - 1), ",", needs="data")
        add("Next slice", partial(view.step_slice, 1), "PgUp", needs="images")
        add("Previous slice", partial(view.step_slice, -1), "PgDown", needs="images")
        add("Play or pause", self._toggle_cine, "K", needs="images")
        menu.addSeparator()
        add("Zoom in", partial(view.zoom_by, ZOOM_STEP), "Ctrl++; Ctrl+=", needs="images")
        add("Zoom out", partial(view.zoom_by, 1 / ZOOM_STEP), "Ctrl+-", needs="images")
        add("Fit to the subject", partial(view.set_zoom, 1), "Ctrl+0", needs="images")
        add("Show the whole image", view.show_whole_image, needs="images")
        add(
            "&Limits and colours…", lambda: self._workbench().edit_scale(), "Ctrl+L", needs="images"
        )
        add("Reset &contrast", lambda: self._document.colour_scales.reset(), needs="images")
        menu.addSeparator()
        for option, (label, key) in VIEW_OPTIONS.items():
            add(label, partial(view.toggle_option, option), key, needs="images").setCheckable(True)
        menu.addSeparator()
        dark = add("&Dark theme", self._toggle_theme)
        with_properties(dark, checkable=True, checked=preferred_theme() == "dark")
        fill_on_show(self._registry.submenu(menu, "&Panels", "data"), self._fill_panels)
        add("Reset &layout", lambda: self._workbench().layouts.reset(), needs="data")

    def _fill_panels(self, menu: QMenu) -> None:
        menu.addActions([dock.toggleViewAction() for dock in self._workbench().docks.values()])

    def _toggle_cine(self) -> None:
        self._workbench().mixture_images.toggle_cine()

    def _toggle_theme(self) -> None:
        switch_theme(self._window, "light" if preferred_theme() == "dark" else "dark")

    def _fill_analysis(self, menu: QMenu) -> None:
        commands, add = self._document.commands, partial(self._add, menu)
        add("&Separate", commands.separate, "Ctrl+R; F5", "separate", "data idle")
        add("&Measure…", self._outputs.measure, "Ctrl+Shift+M", "measure", "images idle")
        tissues = self._document.tissue_editor
        add("Add a &tissue", tissues.add_tissue, "Ctrl+K", "classify", "images")
        add("Make a re&gion of the tissue", tissues.make_region, "Ctrl+Shift+K", needs="tissue")
        add("&Remove sources…", self._outputs.remove_sources, icon="eraser", needs="run idle")
        add("&Cancel", self._document.worker.cancel, "Esc", needs="busy")
        menu.addSeparator()
        add("Com&pare runs…", self._outputs.compare, "Ctrl+D", "compare", "runs")
        add("&Load reference sources…", self._masking.load_reference, needs="data idle")
        menu.addSeparator()
        add("&Batch…", self._studies.batch, "Ctrl+B", "batch", "idle")

    def _fill_help(self, menu: QMenu) -> None:
        self._add(menu, "&Manual", self._show_manual, "F1", "help")
        self._add(menu, "&About", self._show_about)

    def _show_manual(self) -> None:
        from bss_gui.ui.dialogs.help_dialog import HelpDialog

        dialog = self._window.findChild(HelpDialog) or HelpDialog(self._window)
        if self._document.data:
            dialog.show_page(self._workbench().help_page())
        dialog.show()
        dialog.raise_()
        dialog.activateWindow()

    def _show_about(self) -> None:
        text = f"{ABOUT}\n\nLog: {log_path()}"
        box = message_box(self._window, QMessageBox.Icon.NoIcon, "About BSS GUI", text)
        box.setIconPixmap(self._window.windowIcon().pixmap(64))
        box.open()
