"""The dialog in which the user chooses the sources, format and folder of an export."""

import os
import re
from itertools import chain, count
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QFileDialog, QLineEdit, QRadioButton, QWidget

from bss_gui.core.errors import BssError
from bss_gui.core.formatting import truncated_list
from bss_gui.core.result import Result
from bss_gui.io.export_folder import MIXING_NAME, RECIPE_NAME, REPORT_NAME, results_in
from bss_gui.io.formats.outputs import OUTPUTS, output_for, outputs_for
from bss_gui.io.inputs import refuse_inputs
from bss_gui.ui.dialogs.base import Dialog
from bss_gui.ui.widgets.controls import CheckList, ComboBox, push_button, with_properties
from bss_gui.ui.widgets.icons import swatch
from bss_gui.ui.widgets.layout import column, form_layout, row
from bss_gui.ui.widgets.messages import ask, show_error
from bss_gui.ui.widgets.text import caption, show_note
from bss_gui.workflow.workspace import Workspace, as_workspace

_FOLDER_KEY = "export/folder"
_DEFAULT_NAME = "BSS results"
_MAX_VISIBLE_SOURCES = 8
_PATIENT_WARNING = "DICOM files carry the patient's name, ID and dates, copied from the input."
_NO_PATIENT_DETAILS = "No patient details are copied from the input."


class ExportDialog(Dialog):
    """Once it is accepted, `export(work, dialog.folder, **dialog.options)` does the work."""

    def __init__(self, work: Workspace | Result, parent: QWidget | None = None) -> None:
        super().__init__("Export results", parent, "Export")
        self._workspace = workspace = as_workspace(work)
        self._result = result = workspace.run.result if workspace.run else None
        self._overwrite = False
        self.source_list = _source_list(result)
        formats = {item.key: f"{item.label} ({item.suffix})" for item in outputs_for(work.data)}
        self.format_box = ComboBox(entries=formats)
        self.format_box.select(output_for(work.data).key)
        as_separated = with_properties(QRadioButton("As &separated"), checked=True)
        self.shares_button = QRadioButton("S&hares of the signal, from 0 to 1")
        self.folder_edit = QLineEdit(str(_suggested_folder()))
        self.description, self.privacy, self.summary = (caption(wrap=False) for _ in range(3))
        folder_row = row(self.folder_edit, push_button("&Browse…", self._browse))
        form = form_layout(
            ("Sources", self.source_list),
            ("Values", row(as_separated, self.shares_button, None)),
            ("Format", column(self.format_box, self.description, self.privacy)),
            ("Folder", column(folder_row, self.summary)),
        )
        form.setSpacing(12)
        self.setLayout(column(form, None, self.buttons, margin=14, spacing=16))
        form.setRowVisible(0, result is not None)
        form.setRowVisible(1, result is not None and not result.fit.model.gives_memberships)
        self.setMinimumWidth(self.fontMetrics().horizontalAdvance(_PATIENT_WARNING) + 150)
        self.source_list.itemChanged.connect(self._refresh)
        self.format_box.currentIndexChanged.connect(self._refresh)
        self.shares_button.toggled.connect(self._refresh)
        self.folder_edit.textChanged.connect(self._refresh)
        self._refresh()

    @property
    def folder(self) -> Path:
        """The chosen folder. A relative path is taken to start in the home folder."""
        parts = Path(self.folder_edit.text().strip()).parts
        if parts[:1] == ("~",):
            parts = parts[1:]
        return Path.home().joinpath(*parts)

    @property
    def options(self) -> dict[str, Any]:
        return {
            "format": self.format_box.currentData(),
            "sources": [index + 1 for index in self.source_list.checked_rows()],
            "shares": self.shares_button.isChecked(),
            "overwrite": self._overwrite,
        }

    def _refresh(self) -> None:
        options, error_text = self.options, self._validation_error()
        output = OUTPUTS[options["format"]]
        self.description.setText(output.description)
        is_dicom = output.key == "dicom"
        privacy = _PATIENT_WARNING if is_dicom else _NO_PATIENT_DETAILS
        show_note(self.privacy, privacy, is_warning=is_dicom)
        self.accept_button.setEnabled(not error_text)
        stem = "shares" if options["shares"] else "sources"
        work, result = self._workspace, self._result
        files = {
            f"{stem}{'_*' if output.many_files else ''}{output.suffix}": result,
            MIXING_NAME: result and result.mixing is not None,
            "the cleaned data": work.run and work.run.removed,
            "the measured maps": work.measurements,
            "the regions": work.regions or work.classes,
            "the figure": work.figure,
        }
        names = ", ".join(name for name, is_present in files.items() if is_present)
        summary = f"Writes {names} and {RECIPE_NAME}."
        show_note(self.summary, error_text or summary, is_warning=bool(error_text))

    def _validation_error(self) -> str:
        """Return why the export cannot start with the current choices, or "" if it can."""
        if self._result and not self.options["sources"]:
            return "Tick at least one source."
        if not self.folder_edit.text().strip():
            return "Choose a folder."
        if os.path.isfile(self.folder):  # noqa: PTH113 (Path.is_file raises on odd names)
            return "That is a file. Choose a folder."
        if self.options["format"] == "wav" and not self._workspace.data.sample_rate:
            return "WAV needs a sampling rate. Type one above the traces, or choose CSV."
        return ""

    def _browse(self) -> None:
        start_folder = next(filter(os.path.isdir, (self.folder, *self.folder.parents)), Path.home())
        if name := QFileDialog.getExistingDirectory(self, "Export to", str(start_folder)):
            self.folder_edit.setText(str(Path(name)))

    def submit(self) -> None:
        """Accept the dialog, after asking what to do with any results that are in the folder."""
        existing = results_in(self.folder)
        if not existing:
            self._accept()
            return
        report = [REPORT_NAME] if os.path.lexists(self.folder / REPORT_NAME) else []
        names = truncated_list([*report, *(file.name for file in existing)], 8)
        new_folder = _unused_name(self.folder)
        question = (
            f"“{self.folder.name}” already contains results: {names}.\n\n"
            f"Replace them, or keep both by exporting to the new folder “{new_folder.name}”?"
        )
        answers = {"Keep both": lambda: self._export_to(new_folder), "Replace": self._replace}
        ask(self, "Replace the results?", question, answers)

    def _export_to(self, folder: Path) -> None:
        self.folder_edit.setText(str(folder))
        self._accept()

    def _replace(self) -> None:
        try:
            refuse_inputs(results_in(self.folder), self._workspace.data.origin.files)
        except BssError as error:
            show_error(self, "Cannot export there", error)
            return
        self._overwrite = True
        self._accept()

    def _accept(self) -> None:
        QSettings().setValue(_FOLDER_KEY, str(self.folder))
        self.accept()


def _suggested_folder() -> Path:
    """The last folder that was used or, if its name ends in "results", a new one beside it.

    The data's name is not used, because files and folders are often named after the patient.
    """
    last_folder = Path(str(QSettings().value(_FOLDER_KEY, str(Path.home() / _DEFAULT_NAME))))
    ends_in_results = re.search(r" results( \d+)?$", last_folder.name)
    return _unused_name(last_folder.parent / _DEFAULT_NAME) if ends_in_results else last_folder


def _unused_name(folder: Path) -> Path:
    """The path itself if nothing is there, and otherwise the first free one of "NAME 2" onwards."""
    candidates = chain([folder], (Path(f"{folder} {number}") for number in count(2)))
    return next(path for path in candidates if not os.path.lexists(path))


def _source_list(result: Result | None) -> CheckList:
    sources = CheckList("Sources to export")
    for name, colour in zip(result.names, result.colours, strict=True) if result else ():
        sources.add(name, swatch(colour), checked=True)
    rows = min(sources.count(), _MAX_VISIBLE_SOURCES)
    sources.setFixedHeight(rows * sources.sizeHintForRow(0) + 2 * sources.frameWidth() + 2)
    return sources
