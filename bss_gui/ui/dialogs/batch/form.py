"""The choices of a batch: the recipe, the masks and the results."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QWidget

from bss_gui.core.result import Result
from bss_gui.io.formats.outputs import OUTPUTS
from bss_gui.methods.registry import METHODS
from bss_gui.ui.widgets import paths
from bss_gui.ui.widgets.controls import push_button, row
from bss_gui.ui.widgets.text import plain
from bss_gui.workflow.batch.plan import BatchOptions

PATTERN_HELP = (
    "A file inside each data set's folder, or beside its file. {name} stands for the data set's "
    "name, and * for any text."
)


class BatchForm(QWidget):
    changed = Signal()

    def __init__(self, result: Result | None) -> None:
        super().__init__()
        self._result = result
        self.recipe = QComboBox(placeholderText="Choose the recipe.json of an exported run")
        self.choose_recipe, self.choose_folder = push_button("Choose…"), push_button("Choose…")
        self.signatures = QComboBox()
        self.signatures.addItem("Refit to each data set, and match to the recipe's", False)
        self.signatures.addItem("Keep the recipe's fixed", True)
        self.mask_pattern = _pattern_field("None, or such as {name}_mask.nii.gz")
        self.fit_pattern = _pattern_field("Automatic, or such as lesion_mask.*")
        self.reuse_masks = QCheckBox("The data sets are aligned: use the recipe's masks on all")
        self.folder = QLineEdit(placeholderText="The folder for the results")
        self.format = QComboBox()
        self.format.addItem("Automatic format", None)
        for key, output in OUTPUTS.items():
            if result is None or output.suits(result.data):
                self.format.addItem(output.label, key)
        self.shares, self.report = QCheckBox("Maps as shares"), QCheckBox("A report for each")
        if result is not None:
            label = METHODS[result.method].label
            self.recipe.addItem(f"The run on show: {label}, {len(result.sources)} sources")
            self.recipe.setCurrentIndex(0)
            self.signatures.setCurrentIndex(int(result.adjusted))  # A refit would undo the edits.
        self._lay_out()
        self._connect()

    @property
    def source(self) -> Result | Path | None:
        """What the recipe comes from."""
        return Path(path) if (path := self.recipe.currentData()) else self._result

    @property
    def out(self) -> Path | None:
        text = self.folder.text().strip()
        return Path.home() / Path(text).expanduser() if text else None

    @property
    def options(self) -> BatchOptions:
        return BatchOptions(
            fixed=self.signatures.currentData(),
            mask=self.mask_pattern.text().strip(),
            fit_mask=self.fit_pattern.text().strip(),
            reuse_masks=self.reuse_masks.isChecked(),
            format=self.format.currentData(),
            shares=self.shares.isChecked(),
            report=self.report.isChecked(),
        )

    def _lay_out(self) -> None:
        form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        form.addRow("Recipe", row(self.recipe, self.choose_recipe, grow=self.recipe))
        form.addRow("Signatures", self.signatures)
        form.addRow("Mask", self.mask_pattern)
        form.addRow("Fit on", self.fit_pattern)
        form.addRow("", self.reuse_masks)
        form.addRow("Results", row(self.folder, self.choose_folder, grow=self.folder))
        extras = row(self.format, self.shares, self.report, None)
        extras.setSpacing(14)
        form.addRow("", extras)

    def _connect(self) -> None:
        self.choose_recipe.clicked.connect(self._ask_for_recipe)
        self.choose_folder.clicked.connect(self._ask_for_folder)
        for signal in (
            *(box.currentIndexChanged for box in (self.recipe, self.signatures, self.format)),
            *(line.textChanged for line in (self.mask_pattern, self.fit_pattern, self.folder)),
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


def _pattern_field(hint: str) -> QLineEdit:
    field = QLineEdit(placeholderText=hint)
    field.setToolTip(plain(PATTERN_HELP))
    return field
