"""The form of batch options: the recipe, the masks and the output."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QSpinBox, QWidget

from bss_gui.core.formatting import counted
from bss_gui.core.limits import MAX_SOURCES
from bss_gui.io.formats.outputs import OUTPUTS
from bss_gui.methods.registry import METHODS
from bss_gui.ui.widgets import paths
from bss_gui.ui.widgets.controls import push_button, row
from bss_gui.ui.widgets.text import escape_html
from bss_gui.workflow.batch.inputs import BatchOptions
from bss_gui.workflow.workspace import Workspace

SIGNATURE_MODES = {
    "joint": "Joint: fit one set of signatures to all subjects",
    "each": "Separate: fit each subject, and put its sources in the same order",
    "fixed": "Fixed: apply the recipe's signatures to all",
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
        self.recipe, self.signatures = QComboBox(), QComboBox()
        self.recipe.addItem("None: choose everything automatically")
        self.choose_recipe, self.choose_folder = push_button("Choose…"), push_button("Choose…")
        self.n_sources = QSpinBox(maximum=MAX_SOURCES)
        self.n_sources.setSpecialValueText("Automatic number")
        self.n_sources.setAccessibleName("Number of sources")
        self.mask_pattern = _pattern_field("None, or a pattern such as {name}_mask.nii.gz")
        self.fit_pattern = _pattern_field("Automatic, or a pattern such as lesion_mask.*")
        self.region_patterns = _pattern_field(
            "None, or patterns such as {name}_lesion.nii.gz; labels.*"
        )
        self.reuse_masks = QCheckBox("The data sets are aligned: use the recipe's masks on all")
        self.folder = QLineEdit(placeholderText="The folder for the results")
        self.format = QComboBox()
        self.format.addItem("Automatic format", None)
        for key, output in OUTPUTS.items():
            if workspace is None or output.suits(workspace.data):
                self.format.addItem(output.label, key)
        self.shares, self.report = QCheckBox("Maps as shares"), QCheckBox("A report for each")
        if workspace and (workspace.run or workspace.measurements):
            self.recipe.addItem(_description(workspace))
            self.recipe.setCurrentIndex(1)
        self._lay_out()
        self._update_for_recipe()
        self._connect()

    @property
    def source(self) -> Workspace | Path | None:
        """The workspace or file from which the recipe comes, or None if there is no recipe."""
        if path := self.recipe.currentData():
            return Path(path)
        return self._workspace if self.recipe.currentIndex() else None

    @property
    def out(self) -> Path | None:
        text = self.folder.text().strip()
        return Path.home() / Path(text).expanduser() if text else None

    @property
    def options(self) -> BatchOptions:
        patterns = self.region_patterns.text().split(";")
        return BatchOptions(
            joint=self.signatures.currentData() == "joint",
            regions=tuple(filter(None, map(str.strip, patterns))),
            mask=self.mask_pattern.text().strip(),
            fit_mask=self.fit_pattern.text().strip(),
            reuse_masks=self.reuse_masks.isChecked() and self.source is not None,
            format=self.format.currentData(),
            shares=self.shares.isChecked(),
            report=self.report.isChecked(),
        )

    @property
    def keywords(self) -> dict[str, Any]:
        """All the choices, as keywords of `run_batch`."""
        keywords = asdict(self.options) | {"fixed": self.signatures.currentData() == "fixed"}
        if self.source is None and (count := self.n_sources.value()):
            keywords["n_sources"] = count
        return keywords

    def _lay_out(self) -> None:
        form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        form.addRow("Recipe", row(self.recipe, self.choose_recipe, grow=self.recipe))
        form.addRow("Sources", row(self.signatures, self.n_sources, grow=self.signatures))
        form.addRow("Mask", self.mask_pattern)
        form.addRow("Fit on", self.fit_pattern)
        form.addRow("", self.reuse_masks)
        form.addRow("Regions", self.region_patterns)
        form.addRow("Results", row(self.folder, self.choose_folder, grow=self.folder))
        extras = row(self.format, self.shares, self.report, None)
        extras.setSpacing(14)
        form.addRow("", extras)

    def _update_for_recipe(self) -> None:
        source = self.source
        default_mode = "each"
        modes = dict(SIGNATURE_MODES)
        if source is None:
            del modes["fixed"]
            default_mode = "joint"
        elif isinstance(source, Workspace) and source.run is None:
            modes = {"each": "None: only measure", "joint": modes["joint"]}
        elif isinstance(source, Workspace) and source.run and source.run.result.adjusted:
            default_mode = "fixed"  # Fitting again would discard the manual adjustments.
        self.signatures.clear()
        for key, label in modes.items():
            self.signatures.addItem(label, key)
        self.signatures.setCurrentIndex(self.signatures.findData(default_mode))
        self.n_sources.setVisible(source is None)
        self.reuse_masks.setEnabled(source is not None)

    def _connect(self) -> None:
        self.recipe.currentIndexChanged.connect(self._update_for_recipe)
        line_edits = self.mask_pattern, self.fit_pattern, self.region_patterns, self.folder
        self.choose_recipe.clicked.connect(self._ask_for_recipe)
        self.choose_folder.clicked.connect(self._ask_for_folder)
        for signal in (
            *(box.currentIndexChanged for box in (self.recipe, self.signatures, self.format)),
            *(line.textChanged for line in line_edits),
            self.n_sources.valueChanged,
            *(box.toggled for box in (self.reuse_masks, self.shares, self.report)),
        ):
            signal.connect(self.changed)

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
        sources = counted(len(run.result.sources), "source")
        parts.insert(0, f"{METHODS[run.result.method].label}, {sources}")
    return f"Current analysis: {', '.join(parts)}"


def _pattern_field(hint: str) -> QLineEdit:
    field = QLineEdit(placeholderText=hint)
    field.setToolTip(escape_html(PATTERN_HELP))
    return field
