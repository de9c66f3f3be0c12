"""The window's commands to export results, save a figure or a report, and compare runs."""

from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

import bss_gui
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets import paths
from bss_gui.ui.widgets.controls import open_dialog
from bss_gui.workflow.figure.layout import FigureLayout


class Outputs(QObject):
    """Opens each command's dialog, and writes on the worker thread.

    `status_message` carries text for the status bar.
    """

    status_message = Signal(str)

    def __init__(self, window: QWidget, document: Document) -> None:
        super().__init__(window)
        self._window, self._document = window, document

    def export(self) -> None:
        from bss_gui.ui.dialogs.export_dialog import ExportDialog

        workspace = self._document.workspace_with_display()
        dialog = ExportDialog(workspace, self._window)

        def start() -> None:
            folder, options = dialog.folder, dialog.options
            self._document.worker.start(
                "Exporting",
                lambda: bss_gui.export(workspace, folder, **options),
                lambda files: self.status_message.emit(f"Exported {len(files)} files to {folder}"),
                writes=True,
            )

        dialog.accepted.connect(start)
        open_dialog(dialog)

    def figure(self) -> None:
        from bss_gui.ui.dialogs.figure.dialog import FigureDialog

        workspace = self._document.workspace_with_display()

        def save(layout: FigureLayout, path: Path) -> None:
            def write() -> None:
                from bss_gui.workflow.figure.drawing import save_figure

                save_figure(workspace, layout, path)

            self._document.worker.start(
                "Saving the figure",
                write,
                lambda _: self.status_message.emit(f"Saved {path}"),
                writes=True,
            )

        dialog = FigureDialog(workspace, self._window)
        dialog.layout_edited.connect(lambda layout: self._document.update(figure=layout))
        dialog.save_requested.connect(save)
        open_dialog(dialog)

    def report(self) -> None:
        workspace = self._document.workspace_with_display()
        path = paths.ask_new_file(self._window, "Save report", "report", {"Web page": [".html"]})
        if path:

            def write() -> None:
                from bss_gui.workflow.report.page import write_report

                write_report(workspace, path)

            self._document.worker.start(
                "Writing the report",
                write,
                lambda _: self.status_message.emit(f"Saved the report {path}"),
                writes=True,
            )

    def compare(self) -> None:
        from bss_gui.ui.dialogs.compare_dialog import CompareDialog

        open_dialog(CompareDialog(self._document, self._window))
