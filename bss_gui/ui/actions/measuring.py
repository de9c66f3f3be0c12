"""Measure: asking what to measure, and doing it in the worker."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import QWidget

from bss_gui.core.errors import BssError, Cancelled
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets.messages import show_error

if TYPE_CHECKING:
    from bss_gui.ui.dialogs.measure_dialog import MeasureDialog
    from bss_gui.workflow.measure.measurement import Measurement
    from bss_gui.workflow.measure.request import MeasureRequest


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

    def start(self, request: MeasureRequest, separates: bool = False, **given: Any) -> None:
        document = self._document
        if separates:
            document.commands.separate()

        def job() -> Measurement:
            from bss_gui.workflow.measure.repeating import repeat

            workspace = document.workspace  # Only now, as the jobs before may have added a run.
            if workspace is None or (separates and workspace.run is None):
                raise Cancelled  # The separation has said why it failed.
            return repeat(request, workspace, **given)

        document.worker.start("Measuring", job, self._keep)

    def _accepted(self) -> None:
        if dialog := self._dialog:
            separates = dialog.uses_sources and self._document.run is None
            self.start(dialog.request, separates, **dialog.given)

    def _keep(self, measurement: Measurement) -> None:
        from bss_gui.workflow.measure.measurement import with_measurement

        workspace = self._document.workspace
        if workspace and workspace.data is measurement.data:
            self._document.update(
                measurements=with_measurement(workspace.measurements, measurement)
            )

    def _forget(self) -> None:
        if self._dialog:
            self._dialog.deleteLater()
            self._dialog = None
