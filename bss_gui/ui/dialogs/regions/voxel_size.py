"""A dialog for entering the voxel size, which volumes and margins are computed from."""

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QDoubleSpinBox, QFormLayout, QWidget

from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets.controls import column
from bss_gui.ui.widgets.text import caption
from bss_gui.workflow.regions.size import spacing_of

Button = QDialogButtonBox.StandardButton
AXES = ("Between columns", "Between rows", "Between slices")


class VoxelSizeDialog(QDialog):
    def __init__(self, document: Document, window: QWidget) -> None:
        super().__init__(window)
        assert document.workspace is not None
        self.setWindowTitle("Voxel size")
        self._document, data = document, document.workspace.data
        sizes = spacing_of(document.workspace) or (1.0,) * len(data.grid)
        form, self.fields = QFormLayout(), list[QDoubleSpinBox]()
        for label, size in zip(AXES, sizes[::-1], strict=False):
            field = QDoubleSpinBox(decimals=5, minimum=1e-5, maximum=1e6, suffix=" mm", value=size)
            form.addRow(label, field)
            self.fields.append(field)
        origin = (
            "This replaces the file's voxel size"
            if data.spacing
            else "The file gives no voxel size, so this one is used"
        )
        buttons = QDialogButtonBox(Button.Ok | Button.Cancel)
        if document.workspace.voxel_size and data.spacing:
            restore = buttons.addButton("Use the file's", QDialogButtonBox.ButtonRole.ResetRole)
            restore.clicked.connect(self._restore)
        self.setLayout(
            column(caption(f"{origin} for volumes and margins."), form, buttons, margin=10)
        )
        buttons.accepted.connect(self._apply)
        buttons.rejected.connect(self.reject)
        document.data_changed.connect(self.reject)
        self.fields[0].selectAll()

    def _apply(self) -> None:
        self._document.apply_edit(voxel_size=tuple(field.value() for field in self.fields[::-1]))
        self.accept()

    def _restore(self) -> None:
        self._document.apply_edit(voxel_size=None)
        self.accept()
