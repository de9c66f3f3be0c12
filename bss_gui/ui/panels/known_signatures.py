"""The list of known signatures that the next separation holds fixed."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QMenu, QWidget

from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets import paths
from bss_gui.ui.widgets.controls import column, push_button, row, tool_button
from bss_gui.ui.widgets.section import emptied
from bss_gui.ui.widgets.text import one_line
from bss_gui.workflow.continuity import run_title
from bss_gui.workflow.signatures import KnownSignature, held_curves, known_signatures

TABLES = {"Tables": (".csv", ".tsv", ".txt", ".xlsx", ".npy")}


class KnownSignatures(QWidget):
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
        signatures = workspace.signatures if workspace else ()
        if signatures is self._shown:
            return
        self._shown = signatures
        emptied(self.listed)
        for index, signature in enumerate(signatures):
            name = one_line(signature.name or f"Signature {index + 1}")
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
        for old in self.menu.findChildren(QMenu):
            old.deleteLater()
        self.menu.addAction("From a file…", self._ask_for_files)
        if not workspace.data.is_signal:
            regions = [known_signatures(each)[0] for each in workspace.regions if each.voxels.any()]
            self._offer(self.menu.addMenu("From a region"), regions)
        runs = self.menu.addMenu("From a run")
        for run in workspace.runs:
            if run.result.fit.model.gives_amounts:
                title = _literal(run_title(run, workspace.runs))
                self._offer(runs.addMenu(title), known_signatures(run.result))
        runs.setEnabled(not runs.isEmpty())

    def _offer(self, menu: QMenu, signatures: Sequence[KnownSignature]) -> None:
        menu.setEnabled(bool(signatures))
        for signature in signatures:
            menu.addAction(_literal(signature.name), partial(self._hold, (signature,)))
        if len(signatures) > 1:
            menu.addSeparator()
            menu.addAction("All of them", partial(self._hold, signatures))

    def _ask_for_files(self) -> None:
        workspace = self._document.workspace
        files = paths.ask_files(self, "Signatures, each as a column with a row a channel", TABLES)
        if workspace is None or not files:
            return

        def read() -> tuple[KnownSignature, ...]:
            found = known_signatures(files)
            # Validate the file now, so that it does not fail at every run.
            if not workspace.keywords["leave_out"]:
                held_curves(found, workspace.data, workspace.data, ())
            return found

        self._document.worker.start("Reading the signatures", read, self._hold)

    def _hold(self, signatures: Sequence[KnownSignature]) -> None:
        self._document.update(signatures=(*self._shown, *signatures))

    def _remove(self, signature: KnownSignature) -> None:
        self._document.update(signatures=tuple(s for s in self._shown if s is not signature))


def _literal(name: str) -> str:
    """Escape ampersands, which would otherwise mark a mnemonic in a menu."""
    return name.replace("&", "&&")
