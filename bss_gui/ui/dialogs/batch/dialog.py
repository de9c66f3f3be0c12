"""The dialog that runs a separation or measurement on many datasets, with their status table."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QColor, QDragEnterEvent, QDropEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem, QWidget

from bss_gui.io.discovery.finding import natural_key
from bss_gui.io.formats.registry import READABLE
from bss_gui.ui.dialogs.base import Dialog, ProgressBar, resize_within_screen
from bss_gui.ui.dialogs.batch.form import BatchForm
from bss_gui.ui.widgets import messages, paths
from bss_gui.ui.widgets.controls import push_button
from bss_gui.ui.widgets.layout import column, row
from bss_gui.ui.widgets.text import caption, escape_html
from bss_gui.ui.widgets.theme import theme_of
from bss_gui.workflow.batch.inputs import BatchExists, Item, is_study, list_items
from bss_gui.workflow.workspace import Work, Workspace, as_workspace

if TYPE_CHECKING:
    from bss_gui.workflow.batch.manifest import Outcome


NAME, STATUS, DETAILS = range(3)  # The columns of the table.
EMPTY_MESSAGE = "Drop files or folders here, one for each data set."


class BatchTable(QTreeWidget):
    """The datasets of a batch, each with its status and any error message."""

    def __init__(self) -> None:
        super().__init__()
        self.items: list[Item] = []  # An `Item` is one dataset of the batch, and not a Qt item.
        # Row indices are stored by name instead of QTreeWidgetItems, because Qt deletes those.
        self._rows: dict[str, int] = {}
        self.setAccessibleName("Data sets")
        self.setHeaderLabels(["Data set", "Status", "Details"])
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setAlternatingRowColors(True)
        self.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        char_width = self.fontMetrics().averageCharWidth()
        self.setColumnWidth(NAME, 24 * char_width)
        self.setColumnWidth(STATUS, 32 * char_width)

    def show_items(self, items: Sequence[Item]) -> None:
        # Selection signals during `clear` would refer to partly deleted rows.
        with QSignalBlocker(self):
            self.clear()
        self.items, self._rows = list(items), {item.name: i for i, item in enumerate(items)}
        for item in items:
            row = QTreeWidgetItem(self, [item.name, "Waiting"])
            row.setToolTip(NAME, escape_html(str(item.path)))
            row.setSizeHint(NAME, QSize(0, round(1.5 * self.fontMetrics().height())))

    def show_outcome(self, outcome: Outcome) -> None:
        if (row := self.topLevelItem(self._rows.get(outcome.name, -1))) is None:
            return
        theme, running = theme_of(self), outcome.status == "running"
        colours = {"running": theme.accent, "done": theme.good, "failed": theme.warning}
        colour = theme.warning if outcome.flagged else colours.get(outcome.status, theme.foreground)
        font = self.font()
        font.setBold(outcome.status == "failed")
        row.setFont(STATUS, font)
        row.setForeground(STATUS, QColor(colour))
        row.setText(STATUS, f"Running, {outcome.fraction_done:.0%}" if running else outcome.label)
        row.setText(DETAILS, outcome.step if running else " ".join(outcome.message.split()))
        row.setToolTip(DETAILS, escape_html(outcome.message) if outcome.message else "")

    def selected_paths(self) -> list[Path]:
        return [self.items[index.row()].path for index in self.selectionModel().selectedRows()]

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.items:
            with QPainter(self.viewport()) as painter:
                painter.setPen(QColor(theme_of(self).muted))
                painter.drawText(
                    self.viewport().rect(), Qt.AlignmentFlag.AlignCenter, EMPTY_MESSAGE
                )


class BatchDialog(Dialog):
    study_requested = Signal(object)  # Carries the folder of results.
    # This passes an outcome from the worker thread to the GUI thread.
    _outcome_received = Signal(object)

    def __init__(self, work: Work | None, parent: QWidget | None = None) -> None:
        super().__init__("Batch", parent, "Start", "Close")
        self.setAcceptDrops(True)
        self._paths: list[Path] = []
        self._outcomes: dict[str, Outcome] = {}
        self.table, self.form = BatchTable(), BatchForm(as_workspace(work) if work else None)
        self.add_files = push_button("Add files…", self._ask_for_files, "Each file is a data set")
        self.add_folder = push_button("Add folder…", self._ask_for_folder, "It is one data set")
        tip = "Each folder within the chosen one is a data set"
        self.add_subfolders = push_button("Add subfolders…", self._ask_for_subfolders, tip)
        self.remove = push_button("Remove", self._remove_selected, "Remove the selected data sets")
        self.show_results, self.status = push_button("Show study", self._open_results), caption()
        self.status.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        header = row(self.add_files, self.add_folder, self.add_subfolders, None, self.remove)
        footer = row(self.show_results, self.buttons)
        parts = header, self.table, self.form, ProgressBar(self.worker), self.status, footer
        self.setLayout(column(*parts, margin=12, spacing=8, grow=self.table))
        resize_within_screen(self, 820, 610)
        self.form.changed.connect(self._on_edited)
        self.table.itemSelectionChanged.connect(self._on_selection_changed)
        self.worker.progressed.connect(lambda _, step: self.status.setText(step))
        self.worker.busy_changed.connect(self._on_busy_changed)
        self._outcome_received.connect(self._on_outcome)
        self._on_edited()

    def add(self, new_paths: Iterable[Path]) -> None:
        self._paths += new_paths
        self._on_edited()

    def done(self, result: int) -> None:
        """Stop a running batch before closing. Finished datasets are kept, so it can be resumed."""
        self.worker.cancel()
        self.worker.when_idle(partial(super().done, result))

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(event.mimeData().hasUrls() and not self.worker.busy)

    def dropEvent(self, event: QDropEvent) -> None:
        self.add(paths.dropped_paths(event))

    def _ask_for_files(self) -> None:
        self.add(paths.ask_files(self, "Add one file for each data set", READABLE))

    def _ask_for_folder(self) -> None:
        self.add(paths.ask_folder(self, "Add the folder of one data set"))

    def _ask_for_subfolders(self) -> None:
        for study in paths.ask_folder(self, "Choose the parent folder of the data sets"):
            folders = [path for path in study.glob("[!.]*") if path.is_dir()]
            self.add(sorted(folders, key=lambda folder: natural_key(folder.name)))
            if not folders:
                self.status.setText(f"{study.name} has no folders in it. Try Add files.")

    def _remove_selected(self) -> None:
        removed = set(self.table.selected_paths())
        self._paths = [path for path in self._paths if path.absolute() not in removed]
        self._on_edited()

    def _open_results(self) -> None:
        self.accept()
        self.study_requested.emit(self.form.out_folder)

    def _on_edited(self) -> None:
        self.table.show_items(list_items(self._paths, self.form.options, self.form.out_folder))
        self._outcomes = {}
        self._refresh()

    def _on_selection_changed(self) -> None:
        """Repeat the selected row's message in the status line, since the table elides it."""
        self._refresh()
        rows = self.table.selectedItems()
        if len(rows) == 1 and rows[0].text(DETAILS) and not self.worker.busy:
            self.status.setText(rows[0].text(DETAILS))

    def _refresh(self) -> None:
        busy, missing, out = self.worker.busy, self._missing_input_text(), self.form.out_folder
        for widget in (self.form, self.add_files, self.add_folder, self.add_subfolders):
            widget.setEnabled(not busy)
        self.remove.setEnabled(not busy and bool(self.table.selectedItems()))
        self.show_results.setEnabled(not busy and out is not None and is_study(out))
        has_unfinished = any(outcome.status != "done" for outcome in self._outcomes.values())
        self.accept_button.setText("Stop" if busy else "Resume" if has_unfinished else "Start")
        self.accept_button.setEnabled(not missing)
        finished = bool(self._outcomes) and not has_unfinished and not busy
        (self.show_results if finished else self.accept_button).setDefault(True)
        if not busy:
            self.status.setText(missing or self._summary_text() or self._notice_text())

    def _missing_input_text(self) -> str:
        if not self.table.items:
            return "Add the data sets."
        return "" if self.form.out_folder else "Choose a folder for the results."

    def _notice_text(self) -> str:
        source, options = self.form.recipe_source, self.form.options
        if isinstance(source, Workspace) and source.run and not options.reuse_masks:
            result = source.run.result
            pairs = (result.mask, options.mask), (result.fit_mask, options.fit_mask)
            if any(drawn is not None and not pattern for drawn, pattern in pairs):
                return "The masks drawn for this run will not be applied to other data sets."
        return "Data sets that were already finished in that folder are kept."

    def _summary_text(self) -> str:
        counts = Counter(outcome.status for outcome in self._outcomes.values())
        flagged = sum(outcome.flagged for outcome in self._outcomes.values())
        parts = {
            "done": counts["done"] - flagged,
            "done with warnings": flagged,
            "failed": counts["failed"],
            "still to do": counts["waiting"],
        }
        text = ", ".join(f"{count} {status}" for status, count in parts.items() if count)
        return f"{text}. “Show study” puts them side by side." if text else ""

    def submit(self) -> None:
        if self.worker.busy:
            self.worker.cancel()
        else:
            self._run(overwrite=False)

    def _run(self, *, overwrite: bool) -> None:
        source, out, options = self.form.recipe_source, self.form.out_folder, self.form.keywords
        inputs = [item.path for item in self.table.items]
        watch = self._outcome_received.emit
        assert out is not None

        def job() -> None:
            from bss_gui.workflow.batch.running import run_batch
            from bss_gui.workflow.recipe.file import record_plan

            recipe = record_plan(source) if isinstance(source, Workspace) else source
            run_batch(inputs, recipe, out, overwrite=overwrite, watch=watch, **options)

        self.worker.start("Starting", job, on_failure=self._on_failure)

    def _on_failure(self, error: Exception) -> None:
        if isinstance(error, BatchExists):
            answers = {"Replace them": lambda: self._run(overwrite=True)}
            messages.ask(self, "Replace the results?", error.finding, answers)
        else:
            messages.show_error(self, "Batch", error)

    def _on_outcome(self, outcome: Outcome) -> None:
        self._outcomes[outcome.name] = outcome
        self.table.show_outcome(outcome)

    def _on_busy_changed(self, busy: bool) -> None:
        for outcome in list(self._outcomes.values()):
            if outcome.status == "running":
                self._on_outcome(replace(outcome, status="waiting"))
        self._refresh()
