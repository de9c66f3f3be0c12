"""The form of batch options: the recipe (a saved analysis), each subject's files and the output."""

import os
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QMenu, QSpinBox, QWidget

from bss_gui.core.formatting import counted
from bss_gui.core.limits import MAX_SOURCES
from bss_gui.io.formats.outputs import OUTPUTS
from bss_gui.methods.registry import METHODS
from bss_gui.ui.widgets import paths
from bss_gui.ui.widgets.controls import (
    ComboBox,
    check_box,
    forward_edits,
    menu_button,
    push_button,
    with_properties,
)
from bss_gui.ui.widgets.layout import form_layout, row
from bss_gui.workflow.batch.inputs import BatchOptions
from bss_gui.workflow.workspace import Workspace

SIGNATURE_MODES = {
    "joint": "Joint: fit one set of signatures to all subjects",
    "each": "Separate: fit each subject, and put its sources in the same order",
    "fixed": "Fixed: apply the recipe's signatures to all",
}
# The files that each subject can have: the keyword of `run_batch`, a label and an example pattern.
SUBJECT_FILES = {
    "mask": ("Mask", "{name}_mask.nii.gz"),
    "fit_mask": ("Mask to fit on", "lesion_mask.*"),
    "regions": ("Regions", "{name}_lesion.nii.gz; labels.*"),
    "t10": ("T1 map", "{name}_T1map.nii.gz"),
    "b1": ("B1 map", "{name}_B1map.nii.gz"),
    "artery": ("Artery mask or AIF", "{name}_aorta.nii.gz"),
}
PATTERN_HELP = (
    "A file inside each data set's folder, or beside its file. {name} stands for the data set's "
    "name, and * for any text."
)


class BatchForm(QWidget):
    changed = Signal()

    def __init__(self, workspace: Workspace | None) -> None:
        super().__init__()
        self._workspace = workspace
        self.recipe = ComboBox(
            entries={None: "None: choose everything automatically"}, min_characters=20
        )
        if workspace and (workspace.run or workspace.measurements):
            self.recipe.addItem(_description(workspace))
            self.recipe.setCurrentIndex(1)
        self.choose_recipe = push_button("Choose…", self._ask_for_recipe)
        self.signatures = ComboBox()
        self.n_sources = QSpinBox(maximum=MAX_SOURCES)
        self.n_sources.setSpecialValueText("Automatic number")
        self.n_sources.setAccessibleName("Number of sources")
        self.patterns = {
            keyword: with_properties(
                QLineEdit(), placeholderText=f"A pattern, such as {example}", toolTip=PATTERN_HELP
            )
            for keyword, (_, example) in SUBJECT_FILES.items()
        }
        tip = "Name a file that each data set has, such as its mask, regions or T1 map"
        self.add_pattern = menu_button("Add a file for each data set", tip, self._offer_patterns)
        self.add_pattern.setAutoRaise(False)
        self.reuse_masks = check_box("The data sets are aligned: use the recipe's masks on all")
        self.folder = QLineEdit(placeholderText="The folder for the results")
        formats = {
            key: output.label
            for key, output in OUTPUTS.items()
            if not workspace or output.suits(workspace.data)
        }
        self.format = ComboBox("Format of the maps", {None: "Automatic format"} | formats)
        self.shares, self.report = check_box("Maps as shares"), check_box("A report for each")
        self._rows = form_layout(
            ("Recipe", row(self.recipe, self.choose_recipe, grow=self.recipe)),
            ("Sources", row(self.signatures, self.n_sources, grow=self.signatures)),
            *((SUBJECT_FILES[keyword][0], field) for keyword, field in self.patterns.items()),
            ("", row(self.add_pattern, self.reuse_masks, None, spacing=14)),
            ("Results", row(self.folder, push_button("Choose…", self._ask_for_folder))),
            ("", row(self.format, self.shares, self.report, None, spacing=14)),
        )
        self.setLayout(self._rows)
        for field in self.patterns.values():
            self._rows.setRowVisible(field, False)
        self._update_for_recipe()
        self.recipe.currentIndexChanged.connect(self._update_for_recipe)
        forward_edits(self, self.changed)

    @property
    def recipe_source(self) -> Workspace | Path | None:
        """The workspace or file from which the recipe comes, or None if there is no recipe."""
        if path := self.recipe.currentData():
            return Path(path)
        return self._workspace if self.recipe.currentIndex() else None

    @property
    def out_folder(self) -> Path | None:
        text = self.folder.text().strip()
        # Path.expanduser raises for a name such as "~results", which is no user's home folder.
        return Path.home() / os.path.expanduser(text) if text else None  # noqa: PTH111

    @property
    def options(self) -> BatchOptions:
        patterns: dict[str, Any] = {key: edit.text().strip() for key, edit in self.patterns.items()}
        patterns["regions"] = tuple(filter(None, map(str.strip, patterns["regions"].split(";"))))
        return BatchOptions(
            **patterns,
            joint=self.signatures.currentData() == "joint",
            reuse_masks=self.reuse_masks.isChecked() and self.recipe_source is not None,
            format=self.format.currentData(),
            shares=self.shares.isChecked(),
            report=self.report.isChecked(),
        )

    @property
    def keywords(self) -> dict[str, Any]:
        """All the choices, as keywords of `run_batch`."""
        keywords = asdict(self.options) | {"fixed": self.signatures.currentData() == "fixed"}
        if self.recipe_source is None and (count := self.n_sources.value()):
            keywords["n_sources"] = count
        return keywords

    def _offer_patterns(self, menu: QMenu) -> None:
        for keyword, (label, _) in SUBJECT_FILES.items():
            menu.addAction(label, partial(self._show_pattern, self.patterns[keyword]))

    def _show_pattern(self, field: QLineEdit) -> None:
        self._rows.setRowVisible(field, True)
        field.setFocus()

    def _update_for_recipe(self) -> None:
        source = self.recipe_source
        default_mode = "each"
        modes = dict(SIGNATURE_MODES)
        if source is None:
            del modes["fixed"]
            default_mode = "joint"
        elif isinstance(source, Workspace) and source.run is None:
            modes = {"each": "None: only measure", "joint": modes["joint"]}
        elif isinstance(source, Workspace) and source.run and source.run.result.adjusted:
            default_mode = "fixed"  # Fitting again would discard the manual adjustments.
        self.signatures.set_entries(modes, default_mode)
        self.n_sources.setVisible(source is None)
        self.reuse_masks.setEnabled(source is not None)

    def _ask_for_recipe(self) -> None:
        for path in paths.ask_files(self, "Choose a recipe", {"Recipes": [".json"]})[:1]:
            self.recipe.addItem(f"{path.parent.name}/{path.name}", str(path))
            self.recipe.setCurrentIndex(self.recipe.count() - 1)

    def _ask_for_folder(self) -> None:
        for path in paths.ask_folder(self, "Choose a folder for the results"):
            self.folder.setText(str(path))


def _description(workspace: Workspace) -> str:
    parts = [measurement.label for measurement in workspace.measurements]
    if run := workspace.run:
        noun = "tissue" if run.result.fit.model.gives_memberships else "source"
        sources = counted(len(run.result.sources), noun)
        parts.insert(0, f"{METHODS[run.result.method].label}, {sources}")
    return f"Current analysis: {', '.join(parts)}"
