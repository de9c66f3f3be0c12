"""The Measure action, which opens its dialog and starts the measurement in the worker."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from bss_gui.core.errors import BssError
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets.messages import show_error

if TYPE_CHECKING:
    from bss_gui.ui.dialogs.measure_dialog import MeasureDialog


class Measuring:
    def __init__(self, window: QWidget, document: Document) -> None:
        self._window, self._document = window, document
        self._dialog: MeasureDialog | None = None
        document.data_changed.connect(self._delete_dialog)

    def ask(self) -> None:
        """Open the dialog. It is reused while the data is open, so that its entries are kept."""
        from bss_gui.methods.quantities.catalogue import models_for
        from bss_gui.ui.dialogs.measure_dialog import MeasureDialog
        from bss_gui.ui.views.numbers import NO_AXIS

        if (data := self._document.data) is None:
            return
        if not models_for(data.acquisition):
            hint = " If a table has a curve in each column, choose its rows as the channels."
            message = NO_AXIS + hint if data.is_signal else NO_AXIS
            show_error(self._window, "Measure", BssError(message))
            return
        if self._dialog is None:
            self._dialog = MeasureDialog(self._document, self._window)
            self._dialog.accepted.connect(self._on_accepted)
        self._dialog.refresh()
        self._dialog.open()

    def _on_accepted(self) -> None:
        if dialog := self._dialog:
            self._document.commands.measure(dialog.request, **dialog.given)

    def _delete_dialog(self) -> None:
        if self._dialog:
            self._dialog.deleteLater()
            self._dialog = None
