"""The Method panel: the method, its settings, any known signatures, and the Separate button."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QFormLayout, QPushButton, QWidget

from bss_gui.core.prepared import Preparation
from bss_gui.core.settings import Setting, declared
from bss_gui.methods.registry import METHODS
from bss_gui.ui.panels.known_signatures import KnownSignatures
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets.controls import Section, column, scroll_area, with_properties
from bss_gui.ui.widgets.keyboard import commit_text_edit
from bss_gui.ui.widgets.settings_form import SettingsForm
from bss_gui.ui.widgets.text import escape_html
from bss_gui.workflow.settings import General
from bss_gui.workflow.signatures import signatures_for

PRIMARY_STYLE = """
QPushButton { background: palette(highlight); color: white; font-weight: 600; padding: 6px;
              border: 1px solid palette(highlight); border-radius: 4px; }
QPushButton:hover, QPushButton:focus { border-color: palette(text); }
QPushButton:disabled { background: palette(mid); border-color: palette(mid); }
"""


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
        is_non_negative = METHODS[workspace.method].gives_abundances
        is_signal = workspace.data.is_signal
        advanced = self.advanced[workspace.method]
        for form in (self.general, self.preparation, advanced):
            form.show_values(
                {**workspace.settings, "denoise": workspace.complete_settings["denoise"]}
            )
            form.hide_inapplicable(is_signal, is_non_negative)
        if METHODS[workspace.method].gives_memberships:
            self._hide_settings_unused_by_tissue_maps()
        counts = (
            self.preparation.count_changed(),
            len(signatures_for(workspace.signatures, "curves")),
            advanced.count_changed(),
        )
        for section, count in zip(self.sections, counts, strict=True):
            section.show_count(count)
        self.sections[1].setVisible(is_non_negative)

    def _hide_settings_unused_by_tissue_maps(self) -> None:
        """The tissue model standardises each channel, and smooths its maps itself."""
        form, layout = self.preparation, self.preparation.layout()
        assert isinstance(layout, QFormLayout)
        for name in ("denoise", "photon_noise", "equalise_gains"):
            if not form.values[name]:
                layout.setRowVisible(form.editors[name], False)
