"""The Method panel: the method, its settings, any known signatures, and the Separate button."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QMenu, QPushButton, QWidget

from bss_gui.core.prepared import Preparation
from bss_gui.core.settings import Setting, declared
from bss_gui.io.inputs import reading_for
from bss_gui.methods.registry import METHODS
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets import paths
from bss_gui.ui.widgets.controls import (
    Section,
    clear_children,
    column,
    push_button,
    row,
    scroll_area,
    tool_button,
    with_properties,
)
from bss_gui.ui.widgets.keyboard import commit_text_edit
from bss_gui.ui.widgets.settings_form import SettingsForm
from bss_gui.ui.widgets.text import escape_html, single_line_caption
from bss_gui.workflow.continuity import run_title
from bss_gui.workflow.settings import General
from bss_gui.workflow.signatures import KnownSignature, known_curves, known_signatures

PRIMARY_STYLE = """
QPushButton { background: palette(highlight); color: white; font-weight: 600; padding: 6px;
              border: 1px solid palette(highlight); border-radius: 4px; }
QPushButton:hover, QPushButton:focus { border-color: palette(text); }
QPushButton:disabled { background: palette(mid); border-color: palette(mid); }
"""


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
        signatures = workspace.signatures if workspace else ()
        if signatures is self._shown:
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
        for old in self.menu.findChildren(QMenu):
            old.deleteLater()
        self.menu.addAction("From a file…", self._ask_for_files)
        if not workspace.data.is_signal:
            regions = [known_signatures(each)[0] for each in workspace.regions if each.voxels.any()]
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
                found = known_signatures(files)
            # Validate the file now, so that it does not fail at every run.
            if not workspace.keywords["leave_out"]:
                known_curves(found, workspace.data, workspace.data, ())
            return found

        self._document.worker.start("Reading the signatures", read, self._add_signatures)

    def _add_signatures(self, signatures: Sequence[KnownSignature]) -> None:
        self._document.update(signatures=(*self._shown, *signatures))

    def _remove(self, signature: KnownSignature) -> None:
        self._document.update(signatures=tuple(s for s in self._shown if s is not signature))


def _escape_ampersands(name: str) -> str:
    """Escape ampersands, which would otherwise mark a mnemonic in a menu."""
    return name.replace("&", "&&")


class MethodPanel(QWidget):
    refused = Signal(str)
    section_toggled = Signal(bool)

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.method = with_properties(QComboBox(), accessibleName="Method")
        for index, (name, method) in enumerate(METHODS.items()):
            self.method.addItem(method.label, name)
            self.method.setItemData(index, escape_html(method.help), Qt.ItemDataRole.ToolTipRole)
        count, seed, denoise = declared(General)
        self.general = self._form([count])
        # `leave_out` has no field here, because the Data panel's check boxes set it.
        self.preparation = self._form(
            [*(s for s in declared(Preparation) if s.name != "leave_out"), denoise]
        )
        self.advanced = {
            name: self._form([*declared(method.settings), seed]) for name, method in METHODS.items()
        }
        self.signatures = KnownSignatures(document)
        self.sections = (
            Section("Preparation", self.preparation),
            Section("Known signatures", self.signatures),
            Section("Advanced", *self.advanced.values()),
        )
        self.separate = with_properties(
            QPushButton("Separate"), toolTip="Find the sources (Ctrl+R)"
        )
        self.separate.setStyleSheet(PRIMARY_STYLE)
        scroll = scroll_area(self.method, self.general, *self.sections)
        self.setLayout(column(scroll, self.separate, margin=6))

        self.method.activated.connect(lambda: document.update(method=self.method.currentData()))
        self.separate.clicked.connect(self._separate)
        for section in self.sections:
            section.heading.clicked.connect(partial(self._collapse_others, section))
        document.settings_changed.connect(self._show_settings)
        document.worker.busy_changed.connect(self.separate.setDisabled)

    def _form(self, settings: list[Setting]) -> SettingsForm:
        form = SettingsForm(settings)
        form.changed.connect(self._document.set_setting)
        form.refused.connect(self.refused)
        return form

    def _separate(self) -> None:
        if commit_text_edit():
            self._document.commands.separate()

    def _collapse_others(self, clicked: Section, *_: object) -> None:
        """Collapse the other sections, because a small screen has room for only one."""
        for section in self.sections:
            if section is not clicked:
                section.heading.setChecked(False)
        self.section_toggled.emit(clicked.heading.isChecked())

    def _show_settings(self) -> None:
        workspace = self._document.workspace
        if workspace is None:
            return
        self.method.setCurrentIndex(self.method.findData(workspace.method))
        self.method.setToolTip(escape_html(METHODS[workspace.method].help))
        for name, form in self.advanced.items():
            form.setVisible(name == workspace.method)
        is_non_negative, is_signal = (
            METHODS[workspace.method].gives_abundances,
            workspace.data.is_signal,
        )
        advanced = self.advanced[workspace.method]
        for form in (self.general, self.preparation, advanced):
            form.show_values(workspace.settings)
            form.hide_inapplicable(is_signal, is_non_negative)
        counts = (
            self.preparation.count_changed(),
            len(workspace.signatures),
            advanced.count_changed(),
        )
        for section, count in zip(self.sections, counts, strict=True):
            section.show_count(count)
        self.sections[1].setVisible(is_non_negative)
