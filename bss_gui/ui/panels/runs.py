"""The panel that lists the runs, and edits the names, colours and visibility of their sources."""

from dataclasses import replace

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem, QWidget

from bss_gui.core.result import Result
from bss_gui.core.settings import declared
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets.controls import (
    check_state,
    stretch_first_column,
    tool_button,
    with_properties,
)
from bss_gui.ui.widgets.icons import swatch
from bss_gui.ui.widgets.keyboard import is_editing
from bss_gui.ui.widgets.layout import column, row
from bss_gui.ui.widgets.messages import ask, ask_colour
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import html_lines
from bss_gui.workflow.continuity import run_title
from bss_gui.workflow.settings import groups_of
from bss_gui.workflow.workspace import Run

# Each item stores its run's number and its source's index, which is -1 for the run's own item.
KEY_ROLE = Qt.ItemDataRole.UserRole


def _settings_tooltip(run: Run) -> str:
    result = run.result
    lines = [f"Verdict: {result.verdict}", result.fit.summary] + [
        f"{setting.label}: {setting.shown(result.settings[setting.name])}"
        for group in groups_of(result.method)
        for setting in declared(group)
    ]
    if result.mask is not None:
        lines.append("Within a mask")
    if result.fit_mask is not None:
        lines.append("Fitted on a part of the data")
    return html_lines(lines)


def _source_tooltip(result: Result, source: int) -> str:
    lines = [
        *result.fit.source_descriptions[source : source + 1],
        f"Verdict: {result.verdict.of_source(source)}",
        "Untick to hide. Double-click to rename.",
    ]
    return html_lines(lines)


class RunsPanel(QWidget):
    compare_requested = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self._selected_source = 0  # It is -1 while the run's own item is selected.
        self.tree = with_properties(
            QTreeWidget(columnCount=2), accessibleName="Runs", indentation=8
        )
        self.tree.setHeaderHidden(True)
        self.tree.setRootIsDecorated(False)
        self.tree.setExpandsOnDoubleClick(False)
        stretch_first_column(self.tree)
        self.rename = tool_button("rename", "Rename the source (or double-click it)", self._rename)
        self.colour = tool_button("colour", "Change the source's colour", self._recolour)
        self.restore = tool_button("undo", "Go back to this run's settings", self._restore_settings)
        self.delete = tool_button("delete", "Delete this run", self._delete)
        tip = "Compare two runs side by side"
        self.compare = tool_button("compare", tip, self.compare_requested.emit, "Compare")
        editing = self.rename, self.colour, self.restore, self.delete
        buttons = row(*editing, None, self.compare, spacing=0)
        self.setLayout(column(self.tree, buttons, margin=6))
        self.tree.currentItemChanged.connect(self._on_selected)
        self.tree.itemChanged.connect(self._on_edited)
        self._shown_fit: object = None
        refresher = Refresher(self, self._show_runs, document.runs_changed, document.run_changed)
        self.tree.itemDelegate().closeEditor.connect(refresher.request)
        document.data_changed.connect(self.tree.reset)  # Resetting closes any open editor.
        Refresher(self, self._show_scores, document.scores.changed)

    def _show_runs(self) -> None:
        workspace, current = self._document.workspace, self._document.run
        runs = workspace.runs if workspace else ()
        for button in (self.rename, self.colour, self.restore, self.delete):
            button.setEnabled(current is not None)
        self.compare.setEnabled(len(runs) > 1)
        if is_editing(self.tree):
            return
        with QSignalBlocker(self.tree):
            self.tree.clear()
            for run in runs:
                item = QTreeWidgetItem(self.tree, [run_title(run, runs, "\n    ")])
                item.setData(0, KEY_ROLE, (run.number, -1))
                item.setToolTip(0, _settings_tooltip(run))
                if run is current:
                    self._list_sources(item, run)
        self._show_scores()

    def _list_sources(self, parent: QTreeWidgetItem, run: Run) -> None:
        font = parent.font(0)
        font.setBold(True)
        parent.setFont(0, font)
        for source, name in enumerate(run.result.names):
            item = QTreeWidgetItem(parent, [name])
            item.setData(0, KEY_ROLE, (run.number, source))
            item.setIcon(0, swatch(run.result.colours[source]))
            item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
            item.setFirstColumnSpanned(True)
            item.setCheckState(0, check_state(source not in run.hidden))
            item.setToolTip(0, _source_tooltip(run.result, source))
        parent.setExpanded(True)
        if self._shown_fit is not run.result.fit:
            self._shown_fit, self._selected_source = run.result.fit, -1
        self.tree.scrollToItem(item)
        self.tree.setCurrentItem(parent.child(self._selected_source) or parent)

    def _show_scores(self) -> None:
        workspace = self._document.workspace
        with QSignalBlocker(self.tree):
            for index, run in enumerate(workspace.runs if workspace else ()):
                score = self._document.scores.of(run.result)
                if score is not None and (item := self.tree.topLevelItem(index)):
                    item.setText(1, f"{score:.3f}")
                    item.setToolTip(1, "Mean correlation with the true sources, where 1 is perfect")

    def _on_selected(self, item: QTreeWidgetItem | None) -> None:
        workspace = self._document.workspace
        if item and workspace:
            number, self._selected_source = item.data(0, KEY_ROLE)
            if number != workspace.current:
                self._document.update(current=number)

    def _on_edited(self, item: QTreeWidgetItem) -> None:
        number, source = item.data(0, KEY_ROLE)
        if source >= 0 and (run := self._document.find_run(number)):
            hidden = set(run.hidden) - {source}
            if item.checkState(0) == Qt.CheckState.Unchecked:
                hidden.add(source)
            run = replace(run, hidden=tuple(sorted(hidden)))
            self._document.relabel_source(run, source, name=item.text(0).strip())

    def _source_item(self) -> QTreeWidgetItem | None:
        """Return the selected source's item, first selecting a source if a run is selected."""
        item = self.tree.currentItem()
        if item and (first := item.child(0)):
            self.tree.setCurrentItem(first)
        return self.tree.currentItem()

    def _rename(self) -> None:
        if item := self._source_item():
            self.tree.editItem(item)

    def _recolour(self) -> None:
        run = self._document.run
        if run and self._source_item():
            source = self._selected_source

            def set_colour(colour: str) -> None:
                # A job that ended while the colour was being chosen may have replaced the run.
                if current := self._document.find_run(run.number):
                    self._document.relabel_source(current, source, colour=colour)

            ask_colour(self, run.result.colours[source], set_colour)

    def _restore_settings(self) -> None:
        if result := self._document.result:
            self._document.update(method=result.method, settings=dict(result.settings))

    def _delete(self) -> None:
        if run := self._document.run:
            answers = {"Delete": lambda: self._document.delete_run(run.number)}
            ask(self, "Delete run", f"Delete run {run.number}? This cannot be undone.", answers)
