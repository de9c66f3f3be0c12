"""The window's commands to select the sources to remove, and to save the cleaned data."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets import paths
from bss_gui.ui.widgets.controls import open_dialog


class Cleaning(QObject):
    """Keeps the selection in the current run. `status_message` is for the status bar."""

    status_message = Signal(str)

    def __init__(self, window: QWidget, document: Document) -> None:
        super().__init__(window)
        self._window, self._document = window, document

    def open(self) -> None:
        from bss_gui.ui.dialogs.cleaning_dialog import CleaningDialog

        dialog = CleaningDialog(self._document, self._window)
        dialog.toggled.connect(self.toggle)
        dialog.accepted.connect(self.save)
        open_dialog(dialog)

    def toggle(self, source: int) -> None:
        """Add the source to those that are removed, or restore it if it already is."""
        if (run := self._document.run) and run.result.mixing is not None:
            removed = tuple(sorted(set(run.removed) ^ {source}))
            self._document.replace_run(replace(run, removed=removed))

    def save(self) -> None:
        from bss_gui.workflow.cleaning import CLEANED, cleaned_suffixes, save_cleaned

        run = self._document.run
        if run is None:
            return
        kinds = {label: [suffix] for label, suffix in cleaned_suffixes(run.result.data).items()}
        path = paths.ask_new_file(self._window, "Save cleaned data", CLEANED, kinds)
        if path is None:
            return
        # The file dialog confirmed replacing this file only. If it is new, an existing events or
        # channels table must not be replaced.
        may_overwrite = path.exists()

        def write() -> list[Path]:
            return save_cleaned(
                run.result, run.removed, path, keep_filters=True, overwrite=may_overwrite
            )

        self._document.worker.start(
            "Saving the cleaned data",
            write,
            lambda _: self.status_message.emit(f"Saved {path}"),
            writes=True,
        )
