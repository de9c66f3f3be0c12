"""The Method panel's list of known signatures."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QMenu, QWidget

from bss_gui.io.inputs import reading_for
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets import paths
from bss_gui.ui.widgets.controls import clear_children, column, push_button, row, tool_button
from bss_gui.ui.widgets.text import single_line_caption
from bss_gui.workflow.continuity import run_title
from bss_gui.workflow.signatures import (
    KnownSignature,
    known_curves,
    known_signatures,
    signatures_for,
)

TABLES = {"Tables": (".csv", ".tsv", ".txt", ".xlsx", ".npy")}


class KnownSignatures(QWidget):
    """The known signatures, with a menu to add one from a file, a region or a run."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self._shown: tuple[KnownSignature, ...] = ()
        self.listed = QWidget()
        self._rows = column()
        self.listed.setLayout(self._rows)
        tip = "Hold a signature fixed, and find the other sources around it"
        self.add = push_button("Add a signature", tip)
        self.menu = QMenu(self.add)
        self.add.setMenu(self.menu)
        self.setLayout(column(self.listed, self.add))
        self.menu.aboutToShow.connect(self._fill_menu)
        document.settings_changed.connect(self._show_list)

    def _show_list(self) -> None:
        workspace = self._document.workspace
        signatures = signatures_for(workspace.signatures, "curves") if workspace else ()
        if signatures == self._shown:
            return
        self._shown = signatures
        clear_children(self.listed)
        for index, signature in enumerate(signatures):
            name = single_line_caption(signature.name or f"Signature {index + 1}")
            remove = tool_button(
                "delete", "Remove this signature", partial(self._remove, signature)
            )
            line = QWidget()
            line.setLayout(row(name, remove, grow=name))
            self._rows.addWidget(line)

    def _fill_menu(self) -> None:
        workspace = self._document.workspace
        assert workspace is not None
        self.menu.clear()
        for submenu in self.menu.findChildren(QMenu):
            submenu.deleteLater()
        self.menu.addAction("From a file…", self._ask_for_files)
        if not workspace.data.is_signal:
            regions = [
                known_signatures(region)[0] for region in workspace.regions if region.voxels.any()
            ]
            self._add_entries(self.menu.addMenu("From a region"), regions)
        runs = self.menu.addMenu("From a run")
        for run in workspace.runs:
            if run.result.fit.model.gives_abundances:
                title = _escape_ampersands(run_title(run, workspace.runs))
                self._add_entries(runs.addMenu(title), known_signatures(run.result))
        runs.setEnabled(not runs.isEmpty())

    def _add_entries(self, menu: QMenu, signatures: Sequence[KnownSignature]) -> None:
        menu.setEnabled(bool(signatures))
        for signature in signatures:
            menu.addAction(
                _escape_ampersands(signature.name), partial(self._add_signatures, (signature,))
            )
        if len(signatures) > 1:
            menu.addSeparator()
            menu.addAction("All of them", partial(self._add_signatures, signatures))

    def _ask_for_files(self) -> None:
        workspace = self._document.workspace
        files = paths.ask_files(
            self, "Signatures, one in each column, with a row for each channel", TABLES
        )
        if workspace is None or not files:
            return

        def read() -> tuple[KnownSignature, ...]:
            with reading_for(workspace.data):
                signatures = known_signatures(files)
            # Validate the file now, so that it does not fail at every run.
            if not workspace.complete_settings["leave_out"]:
                known_curves(signatures, workspace.data, workspace.data, ())
            return signatures

        self._document.worker.start("Reading the signatures", read, self._add_signatures)

    def _add_signatures(self, signatures: Sequence[KnownSignature]) -> None:
        if workspace := self._document.workspace:
            self._document.apply_edit(signatures=(*workspace.signatures, *signatures))

    def _remove(self, signature: KnownSignature) -> None:
        if workspace := self._document.workspace:
            kept = tuple(other for other in workspace.signatures if other is not signature)
            self._document.apply_edit(signatures=kept)


def _escape_ampersands(name: str) -> str:
    """Escape ampersands, which would otherwise mark a mnemonic in a menu."""
    return name.replace("&", "&&")
