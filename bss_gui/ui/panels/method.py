"""The Method panel: the method, its settings, any known signatures, and the Separate button."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from bss_gui.core.prepared import Preparation
from bss_gui.core.settings import Setting, declared
from bss_gui.methods.registry import METHODS
from bss_gui.ui.panels.known_signatures import KnownSignatures
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets.controls import ComboBox, push_button
from bss_gui.ui.widgets.layout import Section, column, scroll_area
from bss_gui.ui.widgets.settings_form import SettingsForm
from bss_gui.ui.widgets.text import escape_html
from bss_gui.workflow.settings import General
from bss_gui.workflow.signatures import signatures_for

SEPARATE_BUTTON_STYLE = """
QPushButton { background: palette(highlight); color: white; font-weight: 600; padding: 6px;
              border: 1px solid palette(highlight); border-radius: 4px; }
QPushButton:hover, QPushButton:focus { border-color: palette(text); }
QPushButton:disabled { background: palette(mid); border-color: palette(mid); }
"""

# The tissue model standardises each channel, and smooths its maps itself.
UNUSED_BY_TISSUE_MAPS = {"denoise", "photon_noise", "equalise_gains"}


class MethodPanel(QWidget):
    refused = Signal(str)  # The reason why a typed setting is invalid.
    section_toggled = Signal(bool)  # Whether the clicked section is now expanded.

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.method = ComboBox("Method", {name: item.label for name, item in METHODS.items()}, 8)
        self.method.set_tooltips(method.help for method in METHODS.values())
        n_sources, seed, denoise = declared(General)
        self.general = self._form([n_sources])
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
        tip = "Find the sources (Ctrl+R)"
        self.separate = push_button("Separate", document.commands.separate, tip)
        self.separate.setStyleSheet(SEPARATE_BUTTON_STYLE)
        scroll = scroll_area(self.method, self.general, *self.sections)
        self.setLayout(column(scroll, self.separate, margin=6))

        self.method.activated.connect(lambda: document.update(method=self.method.currentData()))
        for section in self.sections:
            section.heading.clicked.connect(partial(self._collapse_others, section))
        document.settings_changed.connect(self._show_settings)
        document.worker.busy_changed.connect(self.separate.setDisabled)

    def _form(self, settings: list[Setting]) -> SettingsForm:
        form = SettingsForm(settings)
        form.changed.connect(self._document.set_setting)
        form.refused.connect(self.refused)
        return form

    def _collapse_others(self, clicked: Section, *_: object) -> None:
        """Collapse the other sections, because a small screen has room for only one."""
        for section in self.sections:
            if section is not clicked:
                section.heading.setChecked(False)
        self.section_toggled.emit(clicked.heading.isChecked())

    def _show_settings(self) -> None:
        if (workspace := self._document.workspace) is None:
            return
        method, advanced = METHODS[workspace.method], self.advanced[workspace.method]
        self.method.select(workspace.method)
        self.method.setToolTip(escape_html(method.help))
        for form in self.advanced.values():
            form.setVisible(form is advanced)
        unused = UNUSED_BY_TISSUE_MAPS if method.gives_memberships else set()
        for form in (self.general, self.preparation, advanced):
            form.show_values(
                {**workspace.settings, "denoise": workspace.complete_settings["denoise"]}
            )
            applicable = {
                name
                for name, setting in form.settings.items()
                if setting.applies(workspace.data.is_signal, method.gives_abundances)
            }
            # A setting that was changed stays visible, so that it can be changed back.
            form.show_only({*(applicable - unused), *form.changed_names()})
        preparation_section, signatures_section, advanced_section = self.sections
        preparation_section.show_count(len(self.preparation.changed_names()))
        signatures_section.show_count(len(signatures_for(workspace.signatures, "curves")))
        signatures_section.setVisible(method.gives_abundances)
        advanced_section.show_count(len(advanced.changed_names()))
