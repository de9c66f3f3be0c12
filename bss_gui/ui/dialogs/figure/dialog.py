"""The dialog that lays out a publication figure, previewed by the code that draws the file."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QSize, Qt, QTimer, Signal
from PySide6.QtGui import QPixmap, QResizeEvent
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QLabel, QSizePolicy, QWidget

from bss_gui.core.errors import BssError
from bss_gui.ui.dialogs.figure.form import FigureForm, PanelPicker
from bss_gui.ui.state.worker import Worker
from bss_gui.ui.widgets.controls import column, row, with_properties
from bss_gui.ui.widgets.paths import ask_new_file
from bss_gui.ui.widgets.text import caption
from bss_gui.ui.widgets.theme import Role
from bss_gui.workflow.figure.layout import FORMATS, FigureLayout
from bss_gui.workflow.figure.panels import available_panels, default_layout, drawable_layout
from bss_gui.workflow.workspace import Workspace

DEBOUNCE_MILLISECONDS = 120
MARGIN = 16
SIDE_DIGITS = 44
COLOURS_NOTE = "Limits, thresholds and colour maps are set with Colours, under the maps."
FILE_KINDS = {"PDF": [".pdf"], "SVG": [".svg"], "PNG": [".png"], "TIFF": [".tif", ".tiff"]}


class FigureDialog(QDialog):
    laid_out = Signal(object)  # The layout to store in the workspace.
    save_requested = Signal(object, object)  # The layout and the path to save to.

    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        start = drawable_layout(workspace) or default_layout(workspace)
        super().__init__(parent)
        self.setWindowTitle("Figure")
        self._workspace = workspace
        self.picker = PanelPicker(available_panels(workspace), start.panels)
        self.form = FigureForm(start, workspace)
        self._start = self.chosen()
        self.preview, self.size_note = _preview_label(), caption(wrap=False)
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        self.save = self.buttons.addButton("&Save…", self.buttons.ButtonRole.AcceptRole)
        # The worker outlives the dialog, so that closing never has to wait for a job.
        self.worker = Worker(parent)
        self.timer = QTimer(self, singleShot=True, interval=DEBOUNCE_MILLISECONDS)
        side = QWidget()
        side.setFixedWidth(SIDE_DIGITS * self.fontMetrics().horizontalAdvance("0"))
        side.setLayout(column(self.picker, self.form))
        body, footer = row(side, self.preview, grow=self.preview), row(self.size_note, self.buttons)
        body.setSpacing(12)
        self.setLayout(column(body, footer, margin=12, grow=body))
        self.resize((parent.size() * 0.92).boundedTo(QSize(1400, 900)))
        self.timer.timeout.connect(self._draw)
        self.picker.changed.connect(self.timer.start)
        self.form.changed.connect(self.timer.start)
        self.buttons.accepted.connect(self._save)
        self.buttons.rejected.connect(self.reject)

    def chosen(self) -> FigureLayout:
        return self.form.layout_of(self.picker.panels)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.timer.start()

    def done(self, result: int) -> None:
        self.timer.stop()
        self.worker.cancel()
        self.worker.busy_changed.connect(self.worker.deleteLater)
        if not self.worker.busy:
            self.worker.deleteLater()
        if (
            result == self.DialogCode.Rejected
            and self.picker.panels
            and self.chosen() != self._start
        ):
            self.laid_out.emit(self.chosen())
        super().done(result)

    def _draw(self) -> None:
        self.worker.cancel()
        try:
            layout = self.chosen()
        except BssError as error:
            self._show_problem(error)
            return
        workspace, ratio = self._workspace, self.devicePixelRatioF()
        available = (self.preview.size() - QSize(2 * MARGIN, 2 * MARGIN)) * ratio

        def job() -> tuple[bytes, float]:
            from bss_gui.workflow.figure.drawing import draw_figure

            with draw_figure(workspace, layout) as sheet:
                scale = min(available.width() / sheet.width, available.height() / sheet.height)
                return sheet.encoded("png", 72 * max(scale, 0.3)), sheet.height / sheet.width

        def show(drawing: tuple[bytes, float]) -> None:
            picture = QPixmap()
            picture.loadFromData(drawing[0])
            picture.setDevicePixelRatio(ratio)
            self.preview.setPixmap(picture)
            size = f"{layout.width:g} × {layout.width * drawing[1]:.0f} mm"
            self.size_note.setText(size if workspace.data.is_signal else f"{size}. {COLOURS_NOTE}")
            self.save.setEnabled(True)

        self.worker.start("Drawing the figure", job, show, self._show_problem)

    def _show_problem(self, error: Exception) -> None:
        self.preview.setText(str(error))
        self.save.setEnabled(False)
        if not isinstance(error, BssError):
            raise error

    def _save(self) -> None:
        if self.picker.panels and (path := ask_new_file(self, "Save figure", "figure", FILE_KINDS)):
            layout = replace(self.chosen(), format=_format_of(path))
            self.laid_out.emit(layout)
            self.save_requested.emit(layout, path)
            self.accept()


def _format_of(path: Path) -> str:
    return next(name for name, end in FORMATS.items() if path.suffix.lower().startswith(end))


def _preview_label() -> QLabel:
    label = with_properties(QLabel("Drawing…"), autoFillBackground=True, accessibleName="Preview")
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setAlignment(Qt.AlignmentFlag.AlignCenter)
    label.setBackgroundRole(Role.Mid)
    label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
    return label
