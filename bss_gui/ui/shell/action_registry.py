"""A registry of the window's QActions, which enables each only while its conditions hold."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu

from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets.icons import set_icon
from bss_gui.ui.widgets.keyboard import after_text_edit


def conditions_of(document: Document) -> set[str]:
    """Return the names of the conditions that now hold, out of those that an action can need."""
    workspace, data, result = document.workspace, document.data, document.result
    conditions = {
        "idle": not document.worker.busy,
        "busy": document.worker.busy,
        "data": data,
        "files": data and data.origin.paths,  # Generated data, such as an example, has none.
        "images": data and not data.is_signal,
        "signals": data and data.is_signal,
        "volume": document.view.is_volume,
        "run": result,
        "results": workspace
        and (result or workspace.measurements or workspace.regions or workspace.classes),
        "runs": workspace and len(workspace.runs) > 1,
        "selection": document.region_editor.voxels is not None,
        "tissue": document.tissue_editor.selected_class,
        "undo": document.history.can_undo,
        "redo": document.history.can_redo,
    }
    return {name for name, is_met in conditions.items() if is_met}


class ActionRegistry(QObject):
    refreshed = Signal(object)  # The set of conditions that now hold.

    def __init__(self, document: Document, parent: QObject) -> None:
        super().__init__(parent)
        self._document = document
        self.by_name: dict[str, QAction] = {}
        self._needs: dict[QAction, set[str]] = {}
        for signal in (
            document.changed,
            document.worker.busy_changed,
            document.worker.replacing_changed,
            document.region_editor.changed,
            document.view.options_changed,
        ):
            signal.connect(self.refresh)

    def add(
        self,
        menu: QMenu,
        text: str,
        callback: Callable[[], object],
        key: str = "",
        icon: str = "",
        needs: str = "",
    ) -> QAction:
        """Add an action that is enabled while the space-separated conditions in `needs` hold.

        `key` is its shortcut, or several that are separated by semicolons.
        """
        action = menu.addAction(text)

        action.triggered.connect(after_text_edit(callback))
        action.setShortcuts(QKeySequence.listFromString(key) if key else [])
        name = text.replace("&", "").rstrip("…")
        action.setToolTip(f"{name} ({action.shortcut().toString()})" if key else name)
        if icon:
            set_icon(action, icon)
        self.by_name[name], self._needs[action] = action, set(needs.split())
        return action

    def submenu(self, menu: QMenu, text: str, needs: str) -> QMenu:
        submenu = menu.addMenu(text)
        self._needs[submenu.menuAction()] = set(needs.split())
        return submenu

    def refresh(self) -> None:
        conditions = conditions_of(self._document)
        # While the workspace is being replaced, only Cancel and actions that need nothing remain.
        allowed = {"busy"} if self._document.worker.replacing_workspace else conditions
        for action, needs in self._needs.items():
            action.setEnabled(needs <= allowed)
        self.refreshed.emit(conditions)
