"""Measure: asking what to measure, and doing it in the worker."""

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
        document.data_changed.connect(self._forget)

    def ask(self) -> None:
        """The dialog lasts as long as the data, so that nothing need be typed twice."""
        from bss_gui.methods.quantities.catalogue import models_for
        from bss_gui.ui.dialogs.measure_dialog import MeasureDialog
        from bss_gui.ui.views.numbers import NO_AXIS

        if (data := self._document.data) is None:
            return
        if not models_for(data.acquisition):
            table = " If a table has a curve in each column, choose its rows as the channels."
            show_error(self._window, "Measure", BssError(NO_AXIS + table * data.is_signal))
            return
        if self._dialog is None:
            self._dialog = MeasureDialog(self._document, self._window)
            self._dialog.accepted.connect(self._accepted)
        self._dialog.refresh()
        self._dialog.open()

    def _accepted(self) -> None:
        if dialog := self._dialog:
            self._document.commands.measure(dialog.request, **dialog.given)

    def _forget(self) -> None:
        if self._dialog:
            self._dialog.deleteLater()
            self._dialog = None
