"""The commands that measure, compare and write results.

Each imports its dialog or writer on first use, to keep it out of the start-up time.
"""

from functools import partial
from typing import Any

from PySide6.QtWidgets import QWidget

import bss_gui
from bss_gui.core.errors import BssError
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets import paths
from bss_gui.ui.widgets.messages import show_error


class Outputs:
    def __init__(self, window: QWidget, document: Document) -> None:
        self._window, self._document = window, document

    def measure(self) -> None:
        from bss_gui.methods.quantities.catalogue import models_for
        from bss_gui.ui.dialogs.measure.dialog import MeasureDialog
        from bss_gui.ui.views.numbers import NO_AXIS

        if not models_for(self._document.loaded_workspace.data.acquisition):
            show_error(self._window, "Measure", BssError(NO_AXIS))
            return
        # The dialog lasts as long as the data, so that the values typed into it are kept.
        dialog = self._window.findChild(MeasureDialog) or MeasureDialog(
            self._document, self._window
        )
        dialog.refresh()
        dialog.open()

    def export(self) -> None:
        from bss_gui.ui.dialogs.export_dialog import ExportDialog

        workspace = self._document.workspace_with_display()
        dialog = ExportDialog(workspace, self._window)

        def start() -> None:
            folder, options = dialog.folder, dialog.options
            self._document.write_file(
                "Exporting", folder, lambda: bss_gui.export(workspace, folder, **options)
            )

        dialog.accepted.connect(start)
        dialog.open_once()

    def figure(self) -> None:
        from bss_gui.ui.dialogs.figure.dialog import FigureDialog

        FigureDialog(self._document, self._window).open_once()

    def report(self) -> None:
        workspace = self._document.workspace_with_display()
        if path := paths.ask_new_file(self._window, "Save report", "report", {"HTML": [".html"]}):
            self._document.write_file(
                "Writing the report", path, lambda: bss_gui.write_report(workspace, path)
            )

    def compare(self) -> None:
        from bss_gui.ui.dialogs.compare_dialog import CompareDialog

        CompareDialog(self._document, self._window).open_once()

    def remove_sources(self) -> None:
        from bss_gui.ui.dialogs.cleaning_dialog import CleaningDialog

        dialog = CleaningDialog(self._document, self._window)
        dialog.accepted.connect(lambda: self.save_cleaned())
        dialog.open_once()

    def save_cleaned(self) -> None:
        from bss_gui.workflow.cleaning import CLEANED, cleaned_suffixes, save_cleaned

        if (run := self._document.run) is None:
            return
        kinds = {label: [suffix] for label, suffix in cleaned_suffixes(run.result.data).items()}
        if path := paths.ask_new_file(self._window, "Save cleaned data", CLEANED, kinds):
            # The file dialog confirmed replacing this file only. If it is new, an existing events
            # or channels table must not be replaced.
            options: dict[str, Any] = {"keep_filters": True, "overwrite": path.exists()}
            job = partial(save_cleaned, run.result, run.removed, path, **options)
            self._document.write_file("Saving the cleaned data", path, job)
