"""A dialog for entering the voxel size, which volumes and margins are computed from."""

from PySide6.QtWidgets import QDialogButtonBox, QDoubleSpinBox, QWidget

from bss_gui.ui.dialogs.base import Dialog
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets.controls import push_button
from bss_gui.ui.widgets.layout import column, form_layout
from bss_gui.ui.widgets.text import caption
from bss_gui.workflow.regions.size import spacing_of

AXES = ("Between columns", "Between rows", "Between slices")


class VoxelSizeDialog(Dialog):
    def __init__(self, document: Document, window: QWidget) -> None:
        super().__init__("Voxel size", window, "OK")
        self._document, workspace = document, document.loaded_workspace
        sizes = spacing_of(workspace) or (1.0,) * len(workspace.data.grid)
        self.fields = [
            QDoubleSpinBox(decimals=5, minimum=1e-5, maximum=1e6, suffix=" mm", value=size)
            for size in reversed(sizes)
        ]
        note = "The file gives no voxel size, so this one is used for volumes and margins."
        if workspace.data.spacing:
            note = "This replaces the file's voxel size for volumes and margins."
        if workspace.voxel_size and workspace.data.spacing:
            restore = push_button("Use the file's size", lambda: self._apply(None))
            self.buttons.addButton(restore, QDialogButtonBox.ButtonRole.ResetRole)
        form = form_layout(*zip(AXES, self.fields, strict=False))
        self.setLayout(column(caption(note), form, self.buttons, margin=10))
        document.data_changed.connect(self.reject)
        self.fields[0].selectAll()

    def submit(self) -> None:
        self._apply(tuple(field.value() for field in reversed(self.fields)))

    def _apply(self, voxel_size: tuple[float, ...] | None) -> None:
        self._document.apply_edit(voxel_size=voxel_size)
        self.accept()
