"""The Measure command, which keeps its dialog while the data is open so that entries are kept."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from bss_gui.core.errors import BssError
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets.messages import show_error

if TYPE_CHECKING:
    from bss_gui.ui.dialogs.measure.dialog import MeasureDialog


class Measuring:
    def __init__(self, window: QWidget, document: Document) -> None:
        self._window, self._document = window, document
        self._dialog: MeasureDialog | None = None
        document.data_changed.connect(self._delete_dialog)

    def ask(self) -> None:
        from bss_gui.methods.quantities.catalogue import models_for
        from bss_gui.ui.dialogs.measure.dialog import MeasureDialog
        from bss_gui.ui.views.numbers import NO_AXIS

        if not models_for(self._document.open_workspace.data.acquisition):
            show_error(self._window, "Measure", BssError(NO_AXIS))
            return
        self._dialog = self._dialog or MeasureDialog(self._document, self._window)
        self._dialog.refresh()
        self._dialog.open()

    def _delete_dialog(self) -> None:
        if self._dialog:
            self._dialog.deleteLater()
            self._dialog = None
