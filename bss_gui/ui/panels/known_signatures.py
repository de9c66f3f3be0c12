"""The Method panel's list of known signatures: source curves that a separation holds fixed."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QMenu, QPushButton, QWidget

from bss_gui.io.inputs import reading_for
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets import paths
from bss_gui.ui.widgets.controls import fill_on_show, tool_button
from bss_gui.ui.widgets.layout import WidgetList, column, container, row
from bss_gui.ui.widgets.text import ElidedCaption, escape_mnemonics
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
        self.listed, self.add = WidgetList(column()), QPushButton("Add a signature")
        self.add.setToolTip("Hold a signature fixed, and find the other sources around it")
        self.menu = fill_on_show(QMenu(self.add), self._fill_menu)
        self.add.setMenu(self.menu)
        self.setLayout(column(self.listed, self.add))
        document.settings_changed.connect(self._show_list)

    def _show_list(self) -> None:
        workspace = self._document.workspace
        signatures = signatures_for(workspace.signatures, "curves") if workspace else ()
        if signatures != self._shown:
            self._shown = signatures
            self.listed.set_widgets(self._row(*entry) for entry in enumerate(signatures, 1))

    def _row(self, number: int, signature: KnownSignature) -> QWidget:
        name = ElidedCaption(signature.name or f"Signature {number}")
        remove = tool_button("delete", "Remove this signature", partial(self._remove, signature))
        return container(row(name, remove, grow=name))

    def _fill_menu(self, menu: QMenu) -> None:
        workspace = self._document.loaded_workspace
        menu.addAction("From a file…", self._ask_for_files)
        if not workspace.data.is_signal:
            regions = [region for region in workspace.regions if region.voxels.any()]
            signatures = [known_signatures(region)[0] for region in regions]
            self._add_entries(menu.addMenu("From a region"), signatures)
        runs = menu.addMenu("From a run")
        for run in workspace.runs:
            if run.result.fit.model.gives_abundances:
                title = escape_mnemonics(run_title(run, workspace.runs))
                self._add_entries(runs.addMenu(title), known_signatures(run.result))
        runs.setEnabled(not runs.isEmpty())

    def _add_entries(self, menu: QMenu, signatures: Sequence[KnownSignature]) -> None:
        menu.setEnabled(bool(signatures))
        for signature in signatures:
            menu.addAction(escape_mnemonics(signature.name), partial(self._add, (signature,)))
        if len(signatures) > 1:
            menu.addSeparator()
            menu.addAction("All of them", partial(self._add, signatures))

    def _ask_for_files(self) -> None:
        workspace = self._document.workspace
        files = paths.ask_files(self, "Signatures: a column each, and a row per channel", TABLES)
        if workspace is None or not files:
            return

        def read() -> tuple[KnownSignature, ...]:
            with reading_for(workspace.data):
                signatures = known_signatures(files)
            # Validate the file now, so that it does not fail at every run.
            if not workspace.complete_settings["leave_out"]:
                known_curves(signatures, workspace.data, workspace.data, ())
            return signatures

        self._document.worker.start("Reading the signatures", read, self._add)

    def _add(self, signatures: Sequence[KnownSignature]) -> None:
        if workspace := self._document.workspace:
            self._document.apply_edit(signatures=(*workspace.signatures, *signatures))

    def _remove(self, signature: KnownSignature) -> None:
        if workspace := self._document.workspace:
            kept = tuple(other for other in workspace.signatures if other is not signature)
            self._document.apply_edit(signatures=kept)
