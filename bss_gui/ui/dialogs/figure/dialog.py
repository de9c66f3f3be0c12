"""The dialog that lays out a publication figure, previewed by the code that draws the file."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtGui import QPixmap, QResizeEvent
from PySide6.QtWidgets import QLabel, QSizePolicy, QWidget

from bss_gui.core.errors import BssError
from bss_gui.ui.dialogs.base import Dialog, ProgressBar
from bss_gui.ui.dialogs.figure.form import FigureForm, PanelPicker
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets.controls import with_properties
from bss_gui.ui.widgets.layout import column, container, row
from bss_gui.ui.widgets.paths import ask_new_file
from bss_gui.ui.widgets.text import ElidedCaption
from bss_gui.ui.widgets.theme import Role
from bss_gui.workflow.figure.layout import FORMATS, FigureLayout
from bss_gui.workflow.figure.panels import available_panels, default_layout, drawable_layout
from bss_gui.workflow.workspace import Workspace

DEBOUNCE_MILLISECONDS = 120
PREVIEW_MARGIN = 16  # Pixels.
POINTS_PER_INCH = 72
MIN_PREVIEW_SCALE = 0.3  # Pixels per point.
SIDEBAR_CHARACTERS = 44  # The width of the controls, in widths of a digit.
COLOURS_NOTE = "To change limits, thresholds or colour maps, use the main window's Colours button."
FILE_KINDS = {"PDF": [".pdf"], "SVG": [".svg"], "PNG": [".png"], "TIFF": [".tif", ".tiff"]}


class FigureDialog(Dialog):
    def __init__(self, document: Document, parent: QWidget) -> None:
        workspace = document.workspace_with_display()
        initial_layout = drawable_layout(workspace) or default_layout(workspace)
        super().__init__("Figure", parent, "&Save…", "Close")
        self._document, self._workspace = document, workspace
        self.picker = PanelPicker(available_panels(workspace), initial_layout.panels)
        self.form = FigureForm(initial_layout, workspace)
        self._initial_layout = self.current_layout()
        self.preview, self.size_note = _preview_label(), ElidedCaption()
        self.timer = QTimer(self, singleShot=True, interval=DEBOUNCE_MILLISECONDS)
        sidebar = container(column(self.picker, self.form))
        sidebar.setFixedWidth(SIDEBAR_CHARACTERS * self.fontMetrics().horizontalAdvance("0"))
        body = row(sidebar, self.preview, spacing=12, grow=self.preview)
        footer = row(self.size_note, ProgressBar(self.worker), self.buttons, grow=self.size_note)
        self.setLayout(column(body, footer, margin=12, grow=body))
        self.resize((parent.size() * 0.92).boundedTo(QSize(1400, 900)))
        self.timer.timeout.connect(self._draw_preview)
        self.picker.changed.connect(self.timer.start)
        self.form.changed.connect(self.timer.start)

    def current_layout(self) -> FigureLayout:
        return self.form.layout_with_panels(self.picker.panels)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.timer.start()

    def done(self, result: int) -> None:
        self.timer.stop()
        # Edits are kept for the next time, even if the dialog is closed without saving a file.
        is_edited = self.picker.panels and self.current_layout() != self._initial_layout
        if is_edited and result == self.DialogCode.Rejected:
            self._document.update(figure=self.current_layout())
        super().done(result)

    def _draw_preview(self) -> None:
        self.worker.cancel()
        try:
            layout = self.current_layout()
        except BssError as error:
            self._show_problem(error)
            return
        workspace, pixel_ratio = self._workspace, self.devicePixelRatioF()
        available = (self.preview.size() - QSize(PREVIEW_MARGIN, PREVIEW_MARGIN) * 2) * pixel_ratio

        def render() -> tuple[bytes, float]:
            from bss_gui.workflow.figure.drawing import draw_figure

            with draw_figure(workspace, layout) as figure:
                scale = min(available.width() / figure.width, available.height() / figure.height)
                dpi = POINTS_PER_INCH * max(scale, MIN_PREVIEW_SCALE)
                return figure.encoded("png", dpi), figure.height / figure.width

        def show(drawing: tuple[bytes, float]) -> None:
            png, height_to_width = drawing
            picture = QPixmap()
            picture.loadFromData(png)
            picture.setDevicePixelRatio(pixel_ratio)
            self.preview.setPixmap(picture)
            size = f"{layout.width:g} × {layout.width * height_to_width:.0f} mm"
            self.size_note.setText(size if workspace.data.is_signal else f"{size}. {COLOURS_NOTE}")
            self.accept_button.setEnabled(True)

        self.worker.start("Drawing the figure", render, show, self._show_problem)

    def _show_problem(self, error: Exception) -> None:
        self.preview.setText(str(error))
        self.accept_button.setEnabled(False)
        if not isinstance(error, BssError):
            raise error

    def submit(self) -> None:
        def write(workspace: Workspace, layout: FigureLayout, path: Path) -> None:
            from bss_gui.workflow.figure.drawing import save_figure

            save_figure(workspace, layout, path)

        if self.picker.panels and (path := ask_new_file(self, "Save figure", "figure", FILE_KINDS)):
            layout = replace(self.current_layout(), format=_format_of(path))
            self._document.update(figure=layout)
            job = partial(write, self._workspace, layout, path)
            self._document.write_file("Saving the figure", path, job)
            self.accept()


def _format_of(path: Path) -> str:
    return next(name for name, suffix in FORMATS.items() if path.suffix.lower().startswith(suffix))


def _preview_label() -> QLabel:
    label = with_properties(QLabel("Drawing…"), autoFillBackground=True, accessibleName="Preview")
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setAlignment(Qt.AlignmentFlag.AlignCenter)
    label.setBackgroundRole(Role.Mid)
    label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
    return label
