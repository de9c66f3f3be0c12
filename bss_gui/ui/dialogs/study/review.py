"""Saves the decisions and groups that the user gives to the subjects of a study."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QInputDialog, QWidget

from bss_gui.core.errors import BssError
from bss_gui.ui.state.worker import Worker
from bss_gui.ui.widgets.messages import show_error
from bss_gui.workflow.batch.review import GroupColumnNeeded, read_groups, update_review


class Reviewer(QObject):
    saved = Signal(object)  # The study's updated review.

    def __init__(self, window: QWidget, folder: Path, worker: Worker) -> None:
        super().__init__(window)
        self._window, self._folder, self._worker = window, folder, worker
        self._is_refresh_queued = False  # One queued job covers all changes made before it starts.
        worker.became_idle.connect(self._allow_refresh)  # Cancelling empties the queue.

    def save(self, changes: Mapping[str, Mapping[str, Any]]) -> None:
        """Save new values by subject at once. The tables and report follow in the background."""
        try:
            self.saved.emit(update_review(self._folder, changes))
        except BssError as error:
            show_error(self._window, "Saving the review", error)
            return
        if not self._is_refresh_queued:
            self._is_refresh_queued = True
            self._worker.start("Updating the study's tables", self._refresh_outputs, writes=True)

    def read_groups(self, path: Path, subjects: list[str], column: str | None = None) -> None:
        try:
            groups = read_groups(path, subjects, column)
        except GroupColumnNeeded as error:
            dialog = QInputDialog(self._window)
            dialog.setWindowTitle("Read groups")
            dialog.setLabelText("Which column contains the groups?")
            dialog.setComboBoxItems(error.columns)
            dialog.textValueSelected.connect(partial(self.read_groups, path, subjects))
            dialog.finished.connect(dialog.deleteLater)
            dialog.open()
        except BssError as error:
            show_error(self._window, "Read groups", error)
        else:
            self.save({name: {"group": group} for name, group in groups.items()})

    def _refresh_outputs(self) -> None:
        from bss_gui.workflow.batch.report import refresh_outputs

        self._allow_refresh()
        refresh_outputs(self._folder)

    def _allow_refresh(self) -> None:
        self._is_refresh_queued = False
